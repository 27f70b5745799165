find_package(Eigen3 5 REQUIRED NO_MODULE)
find_package(re2 REQUIRED CONFIG)
find_package(utf8proc REQUIRED CONFIG)
find_library(LEPTONICA_LIBRARY leptonica REQUIRED)

# Eigen fixes its instruction set at compile time, and the best is four times the baseline's
# speed. So the product is built once for each level, and glibc's loader picks one at run time.
function(plumb_gemm target folder)
  add_library(${target} SHARED gemm/gemm.cpp)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  # Fusing changes no sum of f32 or narrower data, whose products are exact in fp64.
  target_compile_options(${target} PRIVATE -ffp-contract=fast ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME plumb_gemm LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
endfunction()

plumb_gemm(plumb_gemm lib)
foreach(level x86-64-v3 x86-64-v4)
  plumb_gemm(plumb_gemm_${level} lib/glibc-hwcaps/${level} -march=${level})
  add_dependencies(plumb_gemm plumb_gemm_${level})
endforeach()

plumb_library(plumb_reference STATIC . operators)
plumb_tables(plumb_reference reference/operator.h plumb::reference Operator operators)
target_link_libraries(plumb_reference
  PUBLIC plumb_models PRIVATE plumb_gemm re2::re2 utf8proc::utf8proc ${LEPTONICA_LIBRARY})
# None of these changes a result. The first five let loops with conditions and roots be vectorised,
# tails included. The last two spare small cases the stalls of paired loads and of `rep stos`.
target_compile_options(plumb_reference PRIVATE
  -fvect-cost-model=dynamic -fno-trapping-math -fno-math-errno -fno-thread-jumps
  --param=vect-partial-vector-usage=1 -fno-tree-slp-vectorize -mstringop-strategy=libcall)

plumb_tests(reference_test plumb_reference)
