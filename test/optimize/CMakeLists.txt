adtool_add_library(optimized_chains MODEL chains.h OPTIMIZE)
adtool_add_doctest(chains_test SOURCES chains_test.cpp LIBRARIES fused_compare optimized_chains)
adtool_repeat_on_cuda(chains_test)

foreach(script commands_test random_models_optimized_test)
  adtool_add_test(optimize_${script} COMMAND ${CMAKE_COMMAND} -E env "ADTOOL=$<TARGET_FILE:adtool>"
                  "PYTHONPATH=${PROJECT_SOURCE_DIR}/test/verify" "${ADTOOL_PYTHON}" -B
                  "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py")
  adtool_mark_long(optimize_${script})
endforeach()
