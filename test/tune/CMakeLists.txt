adtool_add_doctest(tune_unit_test SOURCES race_test.cpp supervisor_test.cpp LIBRARIES adtool_tune)
target_include_directories(tune_unit_test PRIVATE "${PROJECT_SOURCE_DIR}/lib")

foreach(script usage_test bench_test gate_test files_test tensors_test)
  adtool_add_test(tune_${script} COMMAND ${CMAKE_COMMAND} -E env "ADTOOL=$<TARGET_FILE:adtool>"
                  "CMAKE=${CMAKE_COMMAND}" "${ADTOOL_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
endforeach()
adtool_mark_long(tune_tensors_test)
adtool_mark_exhaustive(tune_bench_test tune_gate_test tune_files_test)
