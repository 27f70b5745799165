find_package(CLI11 2.7 REQUIRED)
find_package(nlohmann_json 3.12 REQUIRED)

# The parser is most of this program's build time and none of its run time.
add_library(plumb_arguments STATIC conformance/arguments.cpp)
target_compile_options(plumb_arguments PRIVATE -O0)
target_link_libraries(plumb_arguments PRIVATE CLI11::CLI11)

file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
list(FILTER sources EXCLUDE REGEX "(_test|/arguments)\\.cpp$")
add_executable(conformance ${sources})
plumb_build_cold_sources_small(${sources})
# The linker keeps the first copy of each template, so every optimised library precedes the parser.
target_link_libraries(conformance PRIVATE plumb_conformance plumb_reference plumb_host plumb_common
  plumb_reports plumb_ir plumb_models plumb_arguments)
set_property(TARGET conformance plumb_arguments APPEND PROPERTY
  COMPILE_DEFINITIONS PLUMB_VERSION="${PROJECT_VERSION}")
add_dependencies(product conformance)

foreach(file gtest/plumbline_gtest.h ci/github-nightly.yml ci/slurm-submit.sh ci/slurm-shard.sh
    ci/slurm-merge.sh)
  configure_file(${file} ${PROJECT_BINARY_DIR}/share/plumbline/ COPYONLY)
endforeach()

if(BUILD_TESTING)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_subdirectory(conformance/test_devices)
  plumb_tests(program_test plumb_models nlohmann_json::nlohmann_json)
  add_dependencies(program_test test_devices)
  target_compile_definitions(program_test PRIVATE
    PLUMB_PYTHON="${Python3_EXECUTABLE}"
    PLUMB_ONNX_TESTS="${Python3_SITEARCH}/onnx/backend/test/data")

  set_source_files_properties(conformance/outside_test.cpp conformance/extension_test.cpp
    PROPERTIES COMPILE_DEFINITIONS
    "PLUMB_RUNTIMES=\"${PLUMB_RUNTIMES}\";PLUMB_SOURCES=\"${PROJECT_SOURCE_DIR}\"")

  add_executable(gtest_example gtest/example.cpp)
  target_link_libraries(gtest_example PRIVATE GTest::gtest)
  target_compile_definitions(gtest_example PRIVATE PLUMB_CONFORMANCE="$<TARGET_FILE:conformance>")
  set_target_properties(gtest_example PROPERTIES CXX_STANDARD 17 COMPILE_OPTIONS -O0)
  add_dependencies(gtest_example product)
  add_dependencies(program_test gtest_example)
  set(example_run --device CPU --filter Relu --type f32 --level smoke)
  gtest_discover_tests(gtest_example DISCOVERY_MODE PRE_TEST
    EXTRA_ARGS ${example_run} DISCOVERY_EXTRA_ARGS ${example_run})

  find_package(benchmark REQUIRED)
  add_executable(family_benchmarks benchmarks/families.cpp)
  target_link_libraries(family_benchmarks PRIVATE plumb_conformance benchmark::benchmark)
  target_compile_definitions(family_benchmarks PRIVATE
    PLUMB_FAMILIES="${CMAKE_CURRENT_SOURCE_DIR}/benchmarks/families.txt")
  add_executable(benchmarks benchmarks/benchmarks.cpp)
  target_link_libraries(benchmarks PRIVATE plumb_conformance benchmark::benchmark)
endif()
