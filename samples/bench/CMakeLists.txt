add_executable(bench_step step.cpp ../gpt2/workload.cpp ../llama/workload.cpp ../lstm/workload.cpp
                          ../mlp/workload.cpp)
target_include_directories(bench_step PRIVATE ..)
target_link_libraries(bench_step PRIVATE gpt2_model llama_model lstm_model mlp_model)
