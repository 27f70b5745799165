# A project of its own, for clang: the fuzzers, and only the code that they reach.
cmake_minimum_required(VERSION 3.29)
project(PlumblineFuzzers LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include_directories(${root})

add_compile_options(-O1 -gline-tables-only -fno-sanitize-recover=all
  -fsanitize=fuzzer-no-link,address,undefined)
# Abseil's tables must keep the layout that they have in the library of Protocol Buffers.
add_compile_definitions(NDEBUG NDEBUG_SANITIZER _GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined)

include(${root}/cmake/targets.cmake)
add_subdirectory(${root}/models models EXCLUDE_FROM_ALL)
add_subdirectory(${root}/reports reports EXCLUDE_FROM_ALL)
target_compile_options(plumb_ir PRIVATE -O1)

find_package(pugixml REQUIRED)
plumb_library(layer_contract STATIC ${root}/plugins/gpu/custom/contract)
target_link_libraries(layer_contract PUBLIC plumb_ir PRIVATE pugixml::pugixml)

add_library(shared STATIC ../target.cpp ../layers.cpp ../ids.cpp
  ${root}/conformance/cases/notation.cpp ${root}/conformance/cases/spec.cpp)
target_link_libraries(shared PUBLIC layer_contract plumb_reports)

foreach(name onnx ir text reports)
  add_executable(${name}_fuzzer main.cpp ../${name}.cpp)
  target_compile_definitions(${name}_fuzzer PRIVATE PLUMB_TARGET=${name}_target)
  target_link_libraries(${name}_fuzzer PRIVATE shared)
endforeach()
