# Places the runtime's archives. A build with CUDA also makes them without it, from the same objects, for a machine
# that lacks the toolkit.

# adtool_add_cpu_twin(TARGET CUDA_SOURCE CPU_SOURCE) makes TARGET_cpu, with the one source in place of the other.
function(adtool_add_cpu_twin target cuda_source cpu_source)
  get_target_property(parts ${target} SOURCES)
  list(FILTER parts INCLUDE REGEX "TARGET_OBJECTS")
  list(REMOVE_ITEM parts "$<TARGET_OBJECTS:ad_cuda>" "$<TARGET_OBJECTS:ad_cuda_hopper>")
  add_library(${target}_cpu STATIC "runtime/${cpu_source}" ${parts}
              "$<FILTER:$<TARGET_OBJECTS:${target}>,EXCLUDE,/${cuda_source}\\.o$|\\.[gp]ch$>")
  target_include_directories(${target}_cpu PRIVATE runtime runtime/include)
  set_property(TARGET ${target}_cpu PROPERTY POSITION_INDEPENDENT_CODE ON)
  add_dependencies(${target}_cpu ${target})
endfunction()

set(adtool_runtime_archives ad_runtime)
set(adtool_check_archives ad_verify ad_verify_tensors)
if(ADTOOL_CUDA)
  find_package(CUDAToolkit REQUIRED)
  set_property(TARGET ad_runtime PROPERTY ADTOOL_DETAIL_HAS_CUDA ON)
  adtool_add_cpu_twin(ad_runtime tensor/device.cpp tensor/device.cpp)
  adtool_add_cpu_twin(ad_verify_tensors fusion/device_faults.cpp verify/fusion/device_faults_absent.cpp)
  list(APPEND adtool_runtime_archives ad_runtime_cpu)
  list(APPEND adtool_check_archives ad_verify_tensors_cpu)
endif()
if(ADTOOL_BUILD_TOOL)
  list(APPEND adtool_check_archives ad_binding)
endif()
adtool_place(runtime lib/adtool ${adtool_runtime_archives})
if(ADTOOL_BUILD_TOOL)
  adtool_place(tool lib/adtool ${adtool_check_archives})
elseif(NOT ADTOOL_BUILD_TESTS)
  set_target_properties(${adtool_check_archives} ad_verify_structure ad_verify_proofs PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# What the archives need of the system.
get_target_property(adtool_cpu_libraries ad_runtime AD_CPU_LIBRARIES)
set(adtool_cudnn_library "")
if(ADTOOL_CUDA AND ADTOOL_FUSED_ATTENTION)
  set(adtool_cudnn_library "${CUDNN_LIBRARY}")
endif()
