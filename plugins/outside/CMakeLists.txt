# Devices for other people's runtimes. A native one is built if its header is there, and loads
# its runtime's library only when it is opened.
find_package(ONNX 1.22 REQUIRED)

set(PLUMB_RUNTIMES ${PROJECT_SOURCE_DIR}/.env/runtimes CACHE PATH
  "An environment made from plugins/outside/environment.yml")

plumb_library(plumb_outside STATIC .)
target_link_libraries(plumb_outside PUBLIC plumb_sdk ONNX::onnx_proto protobuf::libprotobuf)

plumb_device(python plumb_outside)

# runtime_device(NAME INCLUDE LIBRARY): the last two are globs below PLUMB_RUNTIMES.
function(runtime_device name include library)
  file(GLOB include CONFIGURE_DEPENDS ${PLUMB_RUNTIMES}/${include})
  file(GLOB library CONFIGURE_DEPENDS ${PLUMB_RUNTIMES}/${library})
  if(NOT include OR NOT library)
    return()
  endif()
  # A link, which is not installed, keeps this machine's paths out of the device.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plumbline/runtimes)
  file(CREATE_LINK ${library} ${PROJECT_BINARY_DIR}/lib/plumbline/runtimes/${name} SYMBOLIC)
  plumb_device(${name} plumb_outside)
  target_include_directories(${name}_objects SYSTEM PRIVATE ${include})
endfunction()

set(packages lib/python3.12/site-packages)
runtime_device(onnxruntime include/onnxruntime/core/session ${packages}/onnxruntime/capi/libonnxruntime.so.*)
runtime_device(openvino ${packages}/openvino/include ${packages}/openvino/libs/libopenvino_c.so.*)
