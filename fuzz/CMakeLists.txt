# The fuzzers' targets as an ordinary test. libfuzzer/ builds the fuzzers themselves.
plumb_tests(fuzz_test plumb_conformance gpu_layer_contract)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(fuzz_test PRIVATE ${sources})

# Only so that the compiler and the linter see it.
add_library(fuzz_main OBJECT libfuzzer/main.cpp)
target_compile_definitions(fuzz_main PRIVATE PLUMB_TARGET=onnx_target)
