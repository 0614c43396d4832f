# The tensor runtime, ad::runtime. It needs no LLVM, and also builds as a project of its own.
cmake_minimum_required(VERSION 3.22)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(ad_runtime LANGUAGES CXX)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  include(../cmake/cuda.cmake)
endif()

# Shared libraries link it too, such as those of `adtool bind`.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU,Clang>:-fno-semantic-interposition>")

add_library(ad_runtime STATIC)
add_library(ad::runtime ALIAS ad_runtime)
target_compile_features(ad_runtime PUBLIC cxx_std_20)
target_include_directories(ad_runtime PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
                                      PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")

foreach(folder tensor ops kernel fused graph cpu tape io optim debug distributed verify binding)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()
if(ADTOOL_CUDA AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/cuda/CMakeLists.txt")
  target_compile_definitions(ad_runtime PRIVATE AD_WITH_CUDA)
  add_subdirectory(cuda)
endif()
