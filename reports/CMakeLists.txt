find_package(nlohmann_json 3.12 REQUIRED)

plumb_library(plumb_reports STATIC .)
target_link_libraries(plumb_reports PRIVATE plumb_models nlohmann_json::nlohmann_json)
configure_file(report.schema.json ${PROJECT_BINARY_DIR}/share/plumbline/report.schema.json COPYONLY)

plumb_tests(reports_test plumb_reports)
