adtool_add_doctest(optim_test SOURCES optim_test.cpp LIBRARIES ad::runtime)

adtool_add_test_program(run_optimizers SOURCES run_optimizers.cpp LIBRARIES ad::runtime)
adtool_add_python_test(optim_against_pytorch against_pytorch.py $<TARGET_FILE:run_optimizers>)
if(ADTOOL_CUDA)
  adtool_add_python_test(optim_on_cuda against_pytorch.py $<TARGET_FILE:run_optimizers>)
  set_property(TEST optim_on_cuda APPEND PROPERTY ENVIRONMENT AD_TEST_DEVICE=cuda)
  set_property(TEST optim_on_cuda APPEND PROPERTY LABELS cuda)
endif()
