add_library(fused_compare STATIC compare.cpp)
target_link_libraries(fused_compare PUBLIC ad::runtime adtool_test_main)
target_include_directories(fused_compare PUBLIC "${PROJECT_SOURCE_DIR}/runtime" "${PROJECT_SOURCE_DIR}/test")
target_compile_options(fused_compare PRIVATE -O0)

adtool_add_doctest(fused_operators_test SOURCES graph_test.cpp products_test.cpp LIBRARIES fused_compare)
adtool_repeat_on_cuda(fused_operators_test)
