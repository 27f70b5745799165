find_package(nlohmann_json 3.12 REQUIRED)

plumb_library(plumb_conformance STATIC
  . cases generators generators/operators judge model runner shrink suites)
plumb_tables(plumb_conformance
  conformance/generators/generator.h plumb Generator generators/operators)
target_link_libraries(plumb_conformance
  PUBLIC plumb_ir plumb_reference plumb_host plumb_reports PRIVATE nlohmann_json::nlohmann_json)

# Without builtins, or the compiler could turn its functions into calls of themselves.
plumb_library(plumb_checked_heap SHARED runner/checked_heap)
target_compile_options(plumb_checked_heap PRIVATE -fno-builtin)
add_dependencies(product plumb_checked_heap)

plumb_tests(conformance_test plumb_conformance)
if(BUILD_TESTING)
  set_source_files_properties(generators/completeness_test.cpp PROPERTIES
    COMPILE_DEFINITIONS PLUMB_SOURCE="${PROJECT_SOURCE_DIR}")
endif()
