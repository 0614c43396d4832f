find_package(CUDAToolkit REQUIRED)

add_library(ad_cuda OBJECT block_cache.cpp capture.cpp context.cpp contiguous.cu cublas_lt.cpp cuda_backend.cpp
                           device_memory.cpp generated.cpp index.cu launch.cu loss.cu map.cu map_packed.cu
                           map_transposed.cu nccl.cpp norm.cu product.cpp product_library.cpp product_padded.cu
                           product_small.cu race.cpp reduce.cu softmax.cu window.cu)
target_compile_features(ad_cuda PRIVATE cxx_std_20)
target_include_directories(ad_cuda PRIVATE .. ../include)
target_link_libraries(ad_cuda PRIVATE CUDA::toolkit)
target_compile_options(ad_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xcompiler=-Wall,-Wextra>")
# A formula must give the same bits whichever kernel its layout leads to.
set_source_files_properties(map.cu map_packed.cu PROPERTIES COMPILE_OPTIONS --fmad=false)
target_sources(ad_runtime PRIVATE $<TARGET_OBJECTS:ad_cuda>)
target_link_libraries(ad_runtime PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
get_target_property(cublas_lt CUDA::cublasLt IMPORTED_LOCATION)
cmake_path(GET cublas_lt PARENT_PATH cublas_lt_folder)
set_source_files_properties(cublas_lt.cpp nccl.cpp PROPERTIES COMPILE_DEFINITIONS "AD_CUBLAS_LT_FOLDER=\"${cublas_lt_folder}\"")

find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDNN_ROOT} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDNN_ROOT} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib)
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h
          HINTS ${CUDNN_FRONTEND_ROOT} "${CMAKE_BINARY_DIR}/deps/cudnn-frontend" PATH_SUFFIXES include)
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY AND CUDNN_FRONTEND_INCLUDE_DIR)
  target_sources(ad_cuda PRIVATE attention.cpp attention_mask.cu)
  target_include_directories(ad_cuda SYSTEM PRIVATE "${CUDNN_INCLUDE_DIR}" "${CUDNN_FRONTEND_INCLUDE_DIR}")
  # The frontend only describes work, and optimising it would triple the time that it takes to compile.
  set_source_files_properties(attention.cpp PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS
                              CUDNN_FRONTEND_SKIP_JSON_LIB)
  target_link_libraries(ad_runtime PRIVATE "${CUDNN_LIBRARY}")
  set(ADTOOL_FUSED_ATTENTION ON CACHE INTERNAL "")
else()
  message(STATUS "cuDNN or cudnn-frontend not found: attention on CUDA will not be fused (see docs/cuda.md)")
  target_sources(ad_cuda PRIVATE attention_absent.cpp)
  set(ADTOOL_FUSED_ATTENTION OFF CACHE INTERNAL "")
endif()

find_path(CUTLASS_INCLUDE_DIR cutlass/cutlass.h NO_DEFAULT_PATH
          HINTS ${CUTLASS_ROOT} "${CMAKE_BINARY_DIR}/deps/cutlass/cutlass_library/source" PATH_SUFFIXES include)
if(CUTLASS_INCLUDE_DIR AND CMAKE_CUDA_ARCHITECTURES MATCHES "90")
  add_library(ad_cuda_hopper OBJECT product_gelu.cu)
  set_target_properties(ad_cuda_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
  target_include_directories(ad_cuda_hopper PRIVATE .. ../include)
  target_include_directories(ad_cuda_hopper SYSTEM PRIVATE "${CUTLASS_INCLUDE_DIR}")
  # With its assertions, ptxas would run the products one after another. The last lets a kernel start early.
  target_compile_definitions(ad_cuda_hopper PRIVATE NDEBUG CUTLASS_ENABLE_GDC_FOR_SM90)
  target_compile_options(ad_cuda_hopper PRIVATE --expt-relaxed-constexpr -gencode=arch=compute_90a,code=sm_90a)
  target_sources(ad_runtime PRIVATE $<TARGET_OBJECTS:ad_cuda_hopper>)
  set(ADTOOL_CUTLASS ON CACHE INTERNAL "")
else()
  target_sources(ad_cuda PRIVATE product_gelu_absent.cpp)
  set(ADTOOL_CUTLASS OFF CACHE INTERNAL "")
endif()
