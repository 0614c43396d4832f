target_sources(ad_verify_tensors PRIVATE
  awkward_cases.cpp
  check_fusions.cpp
  derivative.cpp
  expectation.cpp
  hook.cpp
  inputs.cpp
  kernel_test.cpp
  large_case.cpp
  parts.cpp
  run.cpp
  size_plan.cpp
  variants.cpp)

if(ADTOOL_CUDA)
  # ad::runtime links the library.
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(ad_verify_tensors SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_sources(ad_verify_tensors PRIVATE device_faults.cpp)
else()
  target_sources(ad_verify_tensors PRIVATE device_faults_absent.cpp)
endif()
