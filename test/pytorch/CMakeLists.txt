foreach(suite import bad_archives operators)
  adtool_add_python_test(pytorch.${suite} test_${suite}.py)
  set_property(TEST pytorch.${suite} APPEND PROPERTY ENVIRONMENT
    "ADTOOL=$<TARGET_FILE:adtool>" "CXX=${CMAKE_CXX_COMPILER}" PYTHONDONTWRITEBYTECODE=1
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/python:${PROJECT_SOURCE_DIR}/test/compiler")
endforeach()
adtool_mark_long(pytorch.import pytorch.operators)
