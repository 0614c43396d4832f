add_library(gpt2_kernels STATIC add_norm.cu cross_entropy.cu)
target_link_libraries(gpt2_kernels PUBLIC ad::runtime)

add_library(gpt2_fused STATIC gpt2.ad.cpp)
target_link_libraries(gpt2_fused PUBLIC gpt2_kernels)
# So that a program can link the generated code beside the edited copy.
foreach(name gpt2_ad loss_forward loss_backward loss_vjp loss_grad)
  target_compile_definitions(gpt2_fused PRIVATE ${name}=edited_${name})
endforeach()

add_executable(bench_fused bench.cpp)
target_link_libraries(bench_fused PRIVATE gpt2_fused gpt2_model)
