# The installed tree. Its components are `program`, `sdk`, and one for each device, by its name.

option(PLUMB_COPY_LIBRARIES "Install the third-party libraries too, for a tree that stands alone" ON)
find_program(PATCHELF patchelf REQUIRED)

set(CMAKE_INSTALL_MESSAGE NEVER)
install(SCRIPT cmake/finish_binary.cmake ALL_COMPONENTS)

# install_binary(TARGET FOLDER COMPONENT)
function(install_binary target folder component)
  install(PROGRAMS $<TARGET_FILE:${target}> DESTINATION ${folder} COMPONENT ${component})
  if(PLUMB_COPY_LIBRARIES)
    install(CODE "copy_libraries([[$<TARGET_FILE:${target}>]] [[${CMAKE_PREFIX_PATH}]] [[${CMAKE_STRIP}]])"
      COMPONENT ${component})
  endif()
  install(CODE "finish_binary(${folder}/$<TARGET_FILE_NAME:${target}> [[${PATCHELF}]] [[${CMAKE_STRIP}]])"
    COMPONENT ${component})
endfunction()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install_binary(conformance bin program)
install_binary(plumb_sample_extension lib program)
install_binary(plumb_checked_heap lib program)
install_binary(plumb_gemm lib program)
foreach(level x86-64-v3 x86-64-v4)
  install_binary(plumb_gemm_${level} lib/glibc-hwcaps/${level} program)
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/share/plumbline DESTINATION share USE_SOURCE_PERMISSIONS)
install(FILES plugins/api/plumb_plugin.h DESTINATION include)
install(FILES LICENSE DESTINATION share/doc/plumbline)
install(FILES tools/completion/conformance.bash
  DESTINATION share/bash-completion/completions RENAME conformance)
install(FILES tools/completion/conformance.zsh DESTINATION share/zsh/site-functions RENAME _conformance)
install(FILES tools/completion/conformance.fish DESTINATION share/fish/vendor_completions.d)

get_property(devices GLOBAL PROPERTY PLUMB_DEVICES)
foreach(device IN LISTS devices)
  install_binary(${device}_device lib/plumbline ${device})
endforeach()

# PoCL by name alone: the loader finds it in the same conda environment, or in the system.
set(vendors lib/plumbline/opencl-vendors)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${vendors}/ DESTINATION ${vendors} COMPONENT gpu
  PATTERN pocl.icd EXCLUDE)
file(WRITE ${PROJECT_BINARY_DIR}/pocl.icd "libpocl.so.2\n")
install(FILES ${PROJECT_BINARY_DIR}/pocl.icd DESTINATION ${vendors} COMPONENT gpu)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sdk)
install(TARGETS plumb_outside plumb_sdk plumb_host plumb_common plumb_ir plumb_models
  DESTINATION lib/plumbline/sdk)
foreach(folder models plugins/api plugins/common plugins/host plugins/sdk)
  install(DIRECTORY ${folder}/ DESTINATION include/plumbline/${folder}
    FILES_MATCHING PATTERN *.h PATTERN *testing.h EXCLUDE PATTERN layers EXCLUDE)
endforeach()
install(FILES plugins/outside/runtime.h DESTINATION include/plumbline/plugins/outside)
install(DIRECTORY plugins/examples/ DESTINATION share/plumbline/examples
  PATTERN CMakeLists.txt EXCLUDE PATTERN project EXCLUDE)
install(DIRECTORY plugins/examples/project/ kernels/samples DESTINATION share/plumbline/examples)
install(FILES tools/gtest/example.cpp DESTINATION share/plumbline/examples RENAME test_main.cpp)
install(DIRECTORY docs DESTINATION share/doc/plumbline)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/plumbline)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(PlumblineConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/PlumblineConfig.cmake ${PROJECT_BINARY_DIR}/PlumblineConfigVersion.cmake
  DESTINATION lib/cmake/Plumbline)

# An outside project could not link what a sanitizer has built.
if(BUILD_TESTING AND PLUMB_COPY_LIBRARIES AND CMAKE_BUILD_TYPE STREQUAL Release)
  add_test(NAME Install.TheTreeMovesAndServesAnOutsideProject
    COMMAND ${PROJECT_SOURCE_DIR}/tools/dev/install-test.sh ${PROJECT_BINARY_DIR} ${CMAKE_PREFIX_PATH})
  set_tests_properties(Install.TheTreeMovesAndServesAnOutsideProject PROPERTIES
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}" TIMEOUT 900)
endif()
