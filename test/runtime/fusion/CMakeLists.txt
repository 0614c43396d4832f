adtool_add_test_program(fusion_test SOURCES hook_test.cpp kernels_test.cpp large_test.cpp
                        LIBRARIES adtool_test_main ad::verify_tensors)
target_include_directories(fusion_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
# Its loop runs over billions of elements.
set_source_files_properties(large_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
adtool_add_test(fusion_test COMMAND fusion_test --test-suite-exclude=long)
# Under the sanitizers, that many elements take minutes.
if(NOT ADTOOL_SANITIZE)
  adtool_add_test(fusion_long COMMAND fusion_test --test-suite=long)
  adtool_mark_long(fusion_long)
endif()

if(ADTOOL_CUDA)
  adtool_add_doctest(fusion_cuda_test SOURCES cuda_test.cu LIBRARIES ad::verify_tensors LABELS cuda)
  target_include_directories(fusion_cuda_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
endif()
