adtool_add_doctest(verifier_test SOURCES numbers_test.cpp tensors_test.cpp training_faults_test.cpp LIBRARIES ad::verify_tensors)
target_include_directories(verifier_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
