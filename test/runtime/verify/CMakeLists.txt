adtool_add_doctest(verifier_test SOURCES numbers_test.cpp stale_sources_test.cpp tensors_test.cpp
                   training_faults_test.cpp LIBRARIES ad::verify_tensors)
target_include_directories(verifier_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
# The sanitizers make the verifier some twenty times slower, and more seeds show them no other code.
if(NOT ADTOOL_SANITIZE)
  adtool_add_test(verifier_on_many_seeds_test COMMAND ${CMAKE_COMMAND} -E env MANY_SEEDS=1 $<TARGET_FILE:verifier_test>)
  adtool_mark_exhaustive(verifier_on_many_seeds_test)
endif()
add_subdirectory(structure)
