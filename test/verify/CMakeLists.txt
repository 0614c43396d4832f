foreach(script command_test fusion_marks_test implementations_test random_models_test)
  adtool_add_test(verify_${script} COMMAND ${CMAKE_COMMAND} -E env "ADTOOL=$<TARGET_FILE:adtool>"
                  "ADTOOL_CUDA=$<BOOL:${ADTOOL_CUDA}>" "CMAKE=${CMAKE_COMMAND}" "${ADTOOL_PYTHON}" -B
                  "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
  adtool_mark_long(verify_${script})
endforeach()
