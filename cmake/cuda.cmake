# Decides whether to build for CUDA. CMake wants a language enabled above every target that links to it.
# So a subproject follows its parent, and leaves nothing of CUDA's in the parent's cache.
if(NOT DEFINED ADTOOL_CUDA AND PROJECT_IS_TOP_LEVEL)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(CMAKE_CUDA_COMPILER)
  option(ADTOOL_CUDA "Build the CUDA backend" ON)
else()
  option(ADTOOL_CUDA "Build the CUDA backend" OFF)
endif()

if(ADTOOL_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # The cards in this machine, or else the H100. Each further architecture compiles every kernel again.
    execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                    OUTPUT_VARIABLE capabilities RESULT_VARIABLE status ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" capabilities "${capabilities}")
    if(NOT status EQUAL 0 OR NOT capabilities)
      set(capabilities 9.0)
    endif()
    string(REPLACE "." "" capabilities "${capabilities}")
    list(REMOVE_DUPLICATES capabilities)
    set(CMAKE_CUDA_ARCHITECTURES "${capabilities}" CACHE STRING "The GPU architectures to compile for")
  endif()
  enable_language(CUDA)
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    # CMake learnt this flag in 3.25.2, and Debian 12 has 3.25.1.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
endif()
