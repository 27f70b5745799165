find_package(CLI11 2.7 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
add_executable(conformance ${sources})
target_link_libraries(conformance PRIVATE plumb_conformance CLI11::CLI11)
target_compile_definitions(conformance PRIVATE PLUMB_VERSION="${PROJECT_VERSION}")
# The parser is most of this program's build time and none of its run time.
set_source_files_properties(conformance/arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(product conformance)
