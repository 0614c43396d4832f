foreach(script command_test random_models_test)
  adtool_add_test(verify_${script} COMMAND ${CMAKE_COMMAND} -E env "ADTOOL=$<TARGET_FILE:adtool>"
                  "CMAKE=${CMAKE_COMMAND}" "${ADTOOL_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
endforeach()

adtool_mark_long(verify_command_test verify_random_models_test)
