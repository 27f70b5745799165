# A project outside Plumbline's tree. It is installed with the examples' sources beside it.
cmake_minimum_required(VERSION 3.20)
project(Mine C CXX)
set(CMAKE_SHARED_MODULE_PREFIX "")

find_package(Plumbline 0.1 REQUIRED)

add_library(relu MODULE relu.c)
target_link_libraries(relu PRIVATE Plumbline::plugin)

add_library(kernels MODULE kernels.cpp)
target_link_libraries(kernels PRIVATE Plumbline::sdk)

add_library(extension MODULE extension.cpp)
target_link_libraries(extension PRIVATE Plumbline::extension)

enable_testing()
find_package(GTest REQUIRED)
add_executable(kernels_test test_main.cpp)
target_link_libraries(kernels_test PRIVATE Plumbline::gtest GTest::gtest)
set(conformance $<TARGET_FILE:Plumbline::conformance>)
target_compile_definitions(kernels_test PRIVATE PLUMB_CONFORMANCE="${conformance}")

add_test(NAME relu COMMAND
  ${conformance} --plugin $<TARGET_FILE:relu> --device RELU --filter Relu --level smoke)
add_test(NAME kernels COMMAND kernels_test
  --plugin $<TARGET_FILE:kernels> --device KERNELS --filter Softmax --level smoke)
add_test(NAME extension COMMAND
  ${conformance} --extension $<TARGET_FILE:extension> --device CPU --filter AddConstant --level smoke)
