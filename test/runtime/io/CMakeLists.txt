adtool_add_doctest(io_test SOURCES safetensors_test.cpp state_dict_test.cpp LIBRARIES ad::runtime)

adtool_add_test_program(copy_safetensors SOURCES copy_safetensors.cpp LIBRARIES ad::runtime)
adtool_add_python_test(safetensors_against_reference against_reference.py $<TARGET_FILE:copy_safetensors>)
