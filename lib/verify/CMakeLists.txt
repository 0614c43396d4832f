include(link_line.cmake)
adtool_link_line(plain_libraries ad_verify)
adtool_link_line(tensor_libraries ad_verify_tensors)
separate_arguments(check_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
if(ADTOOL_SANITIZE)
  list(APPEND check_flags "-fsanitize=${ADTOOL_SANITIZE}" -fno-sanitize-recover=all)
endif()
configure_file(build_settings.h.in build_settings.h.in @ONLY)
file(GENERATE OUTPUT "$<CONFIG>/build_settings.h" INPUT "${CMAKE_CURRENT_BINARY_DIR}/build_settings.h.in")

add_library(adtool_verify STATIC
  check_plan.cpp
  check_source.cpp
  files.cpp
  process.cpp
  program_folder.cpp
  scalar_tape.cpp
  toolchain.cpp
  verify.cpp)
target_include_directories(adtool_verify PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/$<CONFIG>")
target_link_libraries(adtool_verify PUBLIC adtool_driver PRIVATE adtool_clang)
target_compile_options(adtool_verify PRIVATE $<$<CONFIG:Release>:-O1>)
# A check links these, so whatever builds the tool builds them.
add_dependencies(adtool_verify ad_verify_tensors)
