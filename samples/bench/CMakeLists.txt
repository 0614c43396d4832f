add_executable(bench_step step.cpp ../gpt2/workload.cpp ../llama/workload.cpp ../lstm/workload.cpp
                          ../mlp/workload.cpp)
target_include_directories(bench_step PRIVATE ..)
target_link_libraries(bench_step PRIVATE gpt2_model llama_model lstm_model mlp_model)

# run.py builds each kernel with its own flags. This one puts their driver before the warnings and the linter.
adtool_add_library(kernel_model MODEL kernels/logsumexp/model.h OPTIONS --function f --const p)
add_library(kernel_driver OBJECT kernels/compare.cpp)
target_link_libraries(kernel_driver PRIVATE kernel_model)

# Likewise for run_mutants.py, which has `adtool verify` build this driver.
add_library(mutant_driver OBJECT mutants/driver.cpp)
target_compile_definitions(mutant_driver PRIVATE MODEL=lstm MODEL_HEADER="lstm.ad.h")
target_compile_options(mutant_driver PRIVATE -O0)
target_link_libraries(mutant_driver PRIVATE lstm_model)
