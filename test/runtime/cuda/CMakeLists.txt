find_package(CUDAToolkit REQUIRED)

adtool_add_doctest(cuda_caches_test SOURCES block_cache_test.cpp plan_cache_test.cpp LIBRARIES ad::runtime)
target_include_directories(cuda_caches_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")

adtool_add_doctest(cuda_test
                   SOURCES against_cpu.cpp attention_test.cpp index_test.cpp large_test.cpp map_test.cpp
                           product_test.cpp rows_test.cpp stream_test.cpp
                   LIBRARIES ad::runtime CUDA::cudart_static LABELS cuda)
target_include_directories(cuda_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
target_compile_definitions(cuda_test PRIVATE HAS_FUSED_ATTENTION=$<BOOL:${ADTOOL_FUSED_ATTENTION}>)
