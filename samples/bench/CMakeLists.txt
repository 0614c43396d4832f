add_library(bench_main OBJECT products.cpp step.cpp)
target_include_directories(bench_main PUBLIC .. PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(bench_main PUBLIC ad::runtime)

add_executable(bench_step)
add_executable(bench_optimized)
foreach(model gpt2 llama lstm mlp moe ssm)
  target_sources(bench_step PRIVATE ../${model}/workload.cpp)
  target_link_libraries(bench_step PRIVATE bench_main ${model}_model)
  target_sources(bench_optimized PRIVATE ../${model}/workload.cpp)
  target_link_libraries(bench_optimized PRIVATE bench_main ${model}_optimized)
endforeach()

if(ADTOOL_CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_executable(bench_tuned ../gpt2/workload.cpp)
  target_link_libraries(bench_tuned PRIVATE bench_main gpt2_tuned)
  add_executable(bench_curve curve.cpp)
  target_link_libraries(bench_curve PRIVATE gpt2_optimized CUDA::cudart_static)
endif()

# run.py builds each kernel with its own flags. This one puts their driver before the warnings and the linter.
adtool_add_library(kernel_model MODEL kernels/logsumexp/model.h OPTIONS --function f --const p)
add_library(kernel_driver OBJECT kernels/compare.cpp)
target_link_libraries(kernel_driver PRIVATE kernel_model)

# Likewise for run_mutants.py, which has `adtool verify` build this driver.
add_library(mutant_driver OBJECT mutants/driver.cpp)
target_compile_definitions(mutant_driver PRIVATE MODEL=lstm MODEL_HEADER="lstm.ad.h")
target_compile_options(mutant_driver PRIVATE -O0)
target_link_libraries(mutant_driver PRIVATE lstm_model)
