cmake_minimum_required(VERSION 3.29)
project(Plumbline VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build tree has the layout of an installed one, and its parts find each other by relative path.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH "$ORIGIN/../lib" "$ORIGIN/..")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Contraction is off so that a seed gives the same data on every processor.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
include_directories(${PROJECT_SOURCE_DIR})

include(CTest)
include(cmake/targets.cmake)

add_subdirectory(models)
add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(plugins)
add_subdirectory(reports)
add_subdirectory(conformance)
add_subdirectory(tools)
if(BUILD_TESTING)
  add_subdirectory(fuzz)
endif()

include(cmake/install.cmake)
