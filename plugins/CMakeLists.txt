find_package(dnnl 3.13 REQUIRED CONFIG)
find_package(OpenCL REQUIRED)
find_package(pugixml REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

plumb_library(plumb_common STATIC common)
target_link_libraries(plumb_common PUBLIC plumb_models)

plumb_library(plumb_host STATIC host)
target_link_libraries(plumb_host PUBLIC plumb_common plumb_ir ${CMAKE_DL_LIBS} Threads::Threads)

plumb_library(plumb_sdk STATIC sdk sdk/operators)
target_link_libraries(plumb_sdk PUBLIC plumb_common Threads::Threads)

plumb_device(reference plumb_reference)
plumb_device(faulty plumb_reference)
set_property(SOURCE faulty/arithmetic.cpp faulty/kernels.cpp APPEND PROPERTY COMPILE_OPTIONS -O2)
plumb_device(cpu DNNL::dnnl OpenMP::OpenMP_CXX)
target_compile_options(cpu_objects PRIVATE -fvect-cost-model=dynamic -fno-math-errno -fno-trapping-math)
set_property(SOURCE cpu/blocks.cpp cpu/direct_algebra.cpp APPEND PROPERTY COMPILE_OPTIONS -ffp-contract=fast)
plumb_library(gpu_layer_contract STATIC gpu/custom/contract)
target_link_libraries(gpu_layer_contract PUBLIC plumb_ir PRIVATE pugixml::pugixml)
plumb_device(gpu plumb_kernels gpu_layer_contract OpenCL::OpenCL)
file(GLOB custom_layers CONFIGURE_DEPENDS gpu/custom/*.cpp)
target_sources(gpu_objects PRIVATE ${custom_layers})
plumb_build_cold_sources_small(${custom_layers})
add_subdirectory(outside)
add_subdirectory(examples)

# The GPU device's own vendor folder: the machine's drivers, NVIDIA's library, which containers
# often mount without its vendor file, and the PoCL that was installed with the toolchain.
set(vendors ${PROJECT_BINARY_DIR}/lib/plumbline/opencl-vendors)
file(WRITE ${vendors}/nvidia.icd "libnvidia-opencl.so.1\n")
file(CREATE_LINK /etc/OpenCL/vendors ${vendors}/system SYMBOLIC)
find_library(POCL_LIBRARY pocl)
if(POCL_LIBRARY)
  file(WRITE ${vendors}/pocl.icd "${POCL_LIBRARY}\n")
endif()

add_library(gpu_selection STATIC gpu/selection.cpp)
plumb_tests(plugins_test plumb_host gpu_layer_contract gpu_selection plumb_models)
