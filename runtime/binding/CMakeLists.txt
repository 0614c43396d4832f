# What the libraries of `adtool bind` and the checks of `adtool verify --against` link.
if(NOT ADTOOL_BUILD_TOOL)
  return()
endif()
find_package(nlohmann_json 3.9 REQUIRED)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

add_library(ad_binding STATIC against_record.cpp dlpack.cpp exports.cpp record.cpp source.cpp)
target_include_directories(ad_binding PRIVATE ..)
target_include_directories(ad_binding SYSTEM PRIVATE "${DLPACK_INCLUDE_DIR}")
target_link_libraries(ad_binding PRIVATE ad_verify ad_runtime nlohmann_json::nlohmann_json)
target_compile_options(ad_binding PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
