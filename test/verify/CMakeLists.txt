foreach(script command_test fusion_marks_test implementations_test random_models_test rewrites_test)
  adtool_add_test(verify_${script} COMMAND ${CMAKE_COMMAND} -E env "ADTOOL=$<TARGET_FILE:adtool>"
                  "ADTOOL_CUDA=$<BOOL:${ADTOOL_CUDA}>" "CMAKE=${CMAKE_COMMAND}" "${ADTOOL_PYTHON}" -B
                  "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
  adtool_mark_long(verify_${script})
endforeach()

# One edit of each kind to each model. It fails if the verifier passes a wrong one.
adtool_add_test(verify_mutants_test COMMAND "${ADTOOL_PYTHON}" -B "${PROJECT_SOURCE_DIR}/samples/bench/run_mutants.py"
                --adtool $<TARGET_FILE:adtool> --count 14 --jobs 1)
adtool_mark_long(verify_mutants_test)
