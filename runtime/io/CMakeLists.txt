find_package(nlohmann_json 3.9 REQUIRED)

target_sources(ad_runtime PRIVATE file.cpp header.cpp safetensors.cpp state_dict.cpp)
get_target_property(json_includes nlohmann_json::nlohmann_json INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(ad_runtime SYSTEM PRIVATE ${json_includes})
