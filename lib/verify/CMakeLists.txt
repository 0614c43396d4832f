include(link_line.cmake)
adtool_link_line(plain_libraries ad_verify)
adtool_link_line(tensor_libraries ad_verify_tensors)
if(ADTOOL_CUDA)
  find_package(CUDAToolkit REQUIRED)
  adtool_link_line(cuda_libraries CUDA::cudart_static)
  list(PREPEND cuda_libraries "-L${CUDAToolkit_LIBRARY_DIR}" "-Wl,-rpath,${CUDAToolkit_LIBRARY_DIR}")
  set(cuda_compiler "${CMAKE_CUDA_COMPILER}")
  foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
    if(architecture MATCHES "^([0-9]+[a-z]?)(-.*)?$")
      list(APPEND cuda_flags "-gencode=arch=compute_${CMAKE_MATCH_1},code=[compute_${CMAKE_MATCH_1},sm_${CMAKE_MATCH_1}]")
    elseif(architecture)
      list(APPEND cuda_flags "-arch=${architecture}")
    endif()
  endforeach()
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND cuda_flags "-ccbin=${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH cuda_toolkit)
endif()
separate_arguments(check_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
if(ADTOOL_SANITIZE)
  list(APPEND check_flags "-fsanitize=${ADTOOL_SANITIZE}" -fno-sanitize-recover=all)
endif()
configure_file(build_settings.h.in build_settings.h.in @ONLY)
file(GENERATE OUTPUT "$<CONFIG>/build_settings.h" INPUT "${CMAKE_CURRENT_BINARY_DIR}/build_settings.h.in")

add_library(adtool_verify STATIC
  check_plan.cpp
  check_source.cpp
  edits.cpp
  files.cpp
  given_files.cpp
  implementation.cpp
  mirror.cpp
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
