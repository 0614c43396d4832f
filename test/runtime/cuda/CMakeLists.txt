find_package(CUDAToolkit REQUIRED)

adtool_add_doctest(cuda_caches_test SOURCES block_cache_test.cpp plan_cache_test.cpp LIBRARIES ad::runtime)
target_include_directories(cuda_caches_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")

adtool_add_doctest(cuda_test
                   SOURCES against_cpu.cpp attention_test.cpp index_test.cpp large_test.cpp map_test.cpp
                           product_test.cpp rows_test.cpp stream_test.cpp
                   LIBRARIES ad::runtime CUDA::cudart_static LABELS cuda)
target_include_directories(cuda_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(cuda_test PRIVATE HAS_FUSED_ATTENTION=$<BOOL:${ADTOOL_FUSED_ATTENTION}>)

# The operators' own cases, again on the GPU.
adtool_add_test(cuda_rules COMMAND ops_test --source-file=*rules_test* LABELS cuda)
adtool_add_python_test(cuda_pytorch ../ops/check_pytorch.py $<TARGET_FILE:export_op_cases> float64 float32 bfloat16
                       float16)
set_property(TEST cuda_rules cuda_pytorch APPEND PROPERTY ENVIRONMENT AD_TEST_DEVICE=cuda)
set_property(TEST cuda_pytorch APPEND PROPERTY LABELS cuda)
