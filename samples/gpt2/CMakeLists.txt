add_sample_model(gpt2)
if(ADTOOL_BUILD_OPTIMIZED AND ADTOOL_CUDA)
  adtool_add_library(gpt2_tuned MODEL gpt2.h EJECTED tuned)
  target_link_libraries(gpt2_tuned PUBLIC gpt2_kernels)
endif()

find_package(CURL REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(PCRE2_INCLUDE_DIR pcre2.h REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)

add_library(gpt2_files STATIC checkpoint.cpp folder.cpp text.cpp tokenizer.cpp)
target_include_directories(gpt2_files SYSTEM PRIVATE "${PCRE2_INCLUDE_DIR}")
target_link_libraries(gpt2_files PUBLIC gpt2_model PRIVATE nlohmann_json::nlohmann_json "${PCRE2_LIBRARY}")

add_executable(train_gpt2 download.cpp options.cpp train.cpp)
target_link_libraries(train_gpt2 PRIVATE gpt2_files CURL::libcurl)
