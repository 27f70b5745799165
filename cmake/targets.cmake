# Sources are found by folder, so that a new operator or test needs no edit here.

# A dependency asks for this flag later. Were it new to the second configuration, all would rebuild.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

# The program and every device: all that a user's run needs.
add_custom_target(product)

# No run spends its time in these folders, and optimised for size they compile a third faster.
function(plumb_build_cold_sources_small)
  set(folders generators/operators shrink suites sdk/operators faulty host custom outside tools/conformance)
  list(JOIN folders "|" pattern)
  foreach(source IN LISTS ARGN)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    if(path MATCHES "(^|/)(${pattern})/")
      set_property(SOURCE ${source} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
    endif()
  endforeach()
endfunction()

# plumb_library(NAME KIND FOLDERS...): every source in the folders but the tests.
function(plumb_library name kind)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  add_library(${name} ${kind} ${sources})
  plumb_build_cold_sources_small(${sources})
endfunction()

# plumb_module(NAME FOLDER LIBRARIES...): a device library, FOLDER/NAME.so in the build tree.
function(plumb_module name folder)
  add_library(${name}_device MODULE)
  target_link_libraries(${name}_device PRIVATE ${ARGN})
  target_link_options(${name}_device PRIVATE LINKER:--no-undefined)
  set_target_properties(${name}_device PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

# plumb_device(NAME LIBRARIES...): a device that ships, from the sources in the folder NAME.
function(plumb_device name)
  plumb_library(${name}_objects OBJECT ${name})
  target_link_libraries(${name}_objects PUBLIC plumb_sdk ${ARGN})
  plumb_module(${name} lib/plumbline ${name}_objects)
  add_dependencies(product ${name}_device)
  set_property(GLOBAL APPEND PROPERTY PLUMB_DEVICES ${name})
endfunction()

# plumb_tests(NAME LIBRARIES...): one program from every *_test.cpp below this folder.
function(plumb_tests name)
  if(NOT BUILD_TESTING)
    return()
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Tests spend their time in the code under test, and compile twice as fast like this.
  target_compile_options(${name} PRIVATE -O0)
  add_dependencies(${name} product)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 900)
endfunction()

# plumb_tables(TARGET HEADER NAMESPACE ROW FOLDER): defines row_rows(), which joins the tables that
# the files of the folder define. For ROW Operator, FOLDER/NAME.cpp defines NAME_operators().
function(plumb_tables target header namespace row folder)
  string(TOLOWER ${row} kind)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER files EXCLUDE REGEX "_test\\.cpp$")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    string(APPEND declarations "std::span<const ${row}> ${name}_${kind}s();\n")
    string(APPEND appends "  rows.append_range(${name}_${kind}s());\n")
  endforeach()
  configure_file(${PROJECT_SOURCE_DIR}/cmake/tables.cpp.in ${kind}_rows.cpp @ONLY)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${kind}_rows.cpp)
endfunction()
