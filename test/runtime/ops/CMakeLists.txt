add_library(op_cases STATIC elementwise_cases.cpp network_cases.cpp shape_cases.cpp variants.cpp)
target_link_libraries(op_cases PUBLIC ad::runtime)
target_compile_options(op_cases PUBLIC -O0)

adtool_add_doctest(ops_test SOURCES adjoints_test.cpp kernels_test.cpp rules_test.cpp LIBRARIES op_cases)

# The tests above use the widest instruction set that the processor has.
foreach(set baseline avx2)
  adtool_add_test(ops_${set} COMMAND ops_test --source-file=*kernels_test*)
  set_property(TEST ops_${set} APPEND PROPERTY ENVIRONMENT AD_CPU_KERNELS=${set})
endforeach()

add_executable(export_op_cases export_cases.cpp)
target_link_libraries(export_op_cases PRIVATE op_cases)
set_target_properties(export_op_cases PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/bin")
adtool_add_python_test(ops_pytorch check_pytorch.py $<TARGET_FILE:export_op_cases> float64 float32 bfloat16 float16)

adtool_mark_long(ops_pytorch)
