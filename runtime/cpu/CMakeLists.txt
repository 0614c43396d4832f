find_package(BLAS REQUIRED)
find_package(OpenMP COMPONENTS CXX)
target_link_libraries(ad_runtime PRIVATE ${BLAS_LIBRARIES} ${OpenMP_CXX_LIBRARIES})
# For whatever links the archive without this target.
set_property(TARGET ad_runtime PROPERTY AD_CPU_LIBRARIES ${BLAS_LIBRARIES} ${OpenMP_CXX_LIBRARIES})

# A part of the backend, with flags of its own.
function(ad_add_cpu_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_include_directories(${name} PRIVATE .. ../include)
  # Integer tensors wrap around on overflow, as PyTorch's do. No kernel reads errno or the exception flags.
  target_compile_options(${name} PRIVATE -fwrapv -fno-math-errno -fno-trapping-math)
  target_sources(ad_runtime PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()

ad_add_cpu_objects(ad_cpu
  allocator.cpp attention.cpp backend.cpp elements.cpp index.cpp kernels.cpp map.cpp norm.cpp parallel.cpp
  product.cpp program.cpp random.cpp reduce.cpp softmax.cpp transpose.cpp update.cpp window.cpp)
if(OpenMP_CXX_FOUND)
  target_link_libraries(ad_cpu PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "OpenMP was not found, so CPU kernels will use one thread")
endif()

# Optimised in every build type: see vector/lanes.h for what a call that is not inlined could do.
function(ad_add_kernel_set name table)
  ad_add_cpu_objects(ad_cpu_${name} vector/kernel_set.cpp)
  target_compile_definitions(ad_cpu_${name} PRIVATE AD_KERNEL_NAMESPACE=${name} AD_KERNEL_SET=${table})
  target_compile_options(ad_cpu_${name} PRIVATE -O3 -fopenmp-simd -ffp-contract=fast ${ARGN}
                         "$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
endfunction()

ad_add_kernel_set(baseline kBaselineKernels)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  target_compile_definitions(ad_cpu PRIVATE AD_WITH_X86_KERNELS)
  ad_add_kernel_set(avx2 kAvx2Kernels -mavx2 -mfma)
  ad_add_kernel_set(avx512 kAvx512Kernels -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512)
endif()
