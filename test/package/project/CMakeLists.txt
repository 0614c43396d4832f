# A user's project. The tests replace targets.cmake to try other things.
cmake_minimum_required(VERSION 3.22)
project(springs LANGUAGES CXX)
enable_testing()

if(DEFINED URL)
  include(FetchContent)
  FetchContent_Declare(adtool GIT_REPOSITORY "${URL}" GIT_TAG main)
  FetchContent_MakeAvailable(adtool)
else()
  find_package(adtool 0.1 REQUIRED ${COMPONENTS})
endif()

add_library(settings INTERFACE)
target_include_directories(settings INTERFACE include)
target_compile_definitions(settings INTERFACE "STIFFNESS=$<IF:$<CONFIG:Debug>,2,5>")

include(targets.cmake)
