# Builds all C++ code with the sanitizers named in ADTOOL_SANITIZE.
set(ADTOOL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(ADTOOL_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${ADTOOL_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options("-fsanitize=${ADTOOL_SANITIZE}")
endif()
