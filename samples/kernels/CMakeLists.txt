adtool_add_library(gated_model MODEL gated.cuh)
adtool_add_library(shapes_kernels MODEL shapes.cu PLAIN)

if(ADTOOL_BUILD_OPTIMIZED)
  find_package(CUDAToolkit REQUIRED)
  add_executable(bench_kernels by_hand.cu compare.cpp)
  target_link_libraries(bench_kernels PRIVATE shapes_kernels CUDA::cudart_static)
endif()
