adtool_add_doctest(structure_test SOURCES capture_test.cpp edits_test.cpp indexing_test.cpp proofs_test.cpp verdicts_test.cpp
                   LIBRARIES ad::verify_tensors op_cases)
target_include_directories(structure_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime" ../..)
target_compile_options(structure_test PRIVATE -g1)
