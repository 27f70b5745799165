# find_package(Plumbline) defines these targets. It needs no other package.
#
#   Plumbline::conformance  the program
#   Plumbline::plugin       the C header of a device
#   Plumbline::gtest        the GoogleTest adapter's header; link your own GoogleTest beside it
#   Plumbline::extension    the header of an operator library
#   Plumbline::sdk          a device in C++
#   Plumbline::runtime      a device around a runtime that takes whole ONNX models
#   Plumbline::host         Core, to run models; Plumbline_DEVICES is the folder of the devices

get_filename_component(Plumbline_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(Plumbline_DEVICES "${Plumbline_PREFIX}/lib/plumbline")
if(TARGET Plumbline::conformance)
  return()
endif()

function(_plumbline_targets prefix)
  add_executable(Plumbline::conformance IMPORTED)
  set_property(TARGET Plumbline::conformance PROPERTY IMPORTED_LOCATION "${prefix}/bin/conformance")
  foreach(name plugin gtest extension sdk runtime host)
    add_library(Plumbline::${name} INTERFACE IMPORTED)
  endforeach()
  target_include_directories(Plumbline::plugin INTERFACE "${prefix}/include/plumbline/plugins/api")
  target_include_directories(Plumbline::gtest INTERFACE "${prefix}/share/plumbline")
  target_compile_features(Plumbline::gtest INTERFACE cxx_std_17)
  target_include_directories(Plumbline::extension INTERFACE "${prefix}/include/plumbline")
  target_compile_features(Plumbline::extension INTERFACE cxx_std_23)

  # The very libraries that the program loads, since a process can hold only one protobuf.
  set(folder "${prefix}/lib/plumbline/third-party")
  if(NOT EXISTS "${folder}")
    set(folder "${prefix}/lib")
  endif()
  file(GLOB third_party "${folder}/libonnx.so" "${folder}/libonnx_proto.so"
    "${folder}/libprotobuf.so.*" "${folder}/libabsl_*.so.*" "${folder}/libutf8_validity.so.*"
    "${folder}/libpugixml.so.*")
  set(own "${prefix}/lib/plumbline/sdk/libplumb")
  set(base Plumbline::extension "${own}_common.a" "${own}_ir.a" "${own}_models.a"
    -Wl,--push-state,--as-needed ${third_party} -Wl,--pop-state ${CMAKE_DL_LIBS} -pthread)
  target_link_libraries(Plumbline::sdk INTERFACE "${own}_sdk.a" ${base})
  target_link_libraries(Plumbline::runtime INTERFACE "${own}_outside.a" "${own}_sdk.a" ${base})
  target_link_libraries(Plumbline::host INTERFACE "${own}_host.a" ${base})
endfunction()

_plumbline_targets("${Plumbline_PREFIX}")
