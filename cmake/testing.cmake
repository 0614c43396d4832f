# Registers tests with CTest. A test that exits with 77 is reported as skipped.
find_program(ADTOOL_PYTHON NAMES python3 DOC "The Python that has PyTorch; without PyTorch its tests are skipped")

# adtool_add_test(NAME COMMAND program argument... [LABELS label...])
function(adtool_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;LABELS")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 LABELS "${arg_LABELS}")
endfunction()

# adtool_mark_long(NAME...), for tests that tools/test.sh runs only with --long.
function(adtool_mark_long)
  set_property(TEST ${ARGN} APPEND PROPERTY LABELS long)
endfunction()

# adtool_mark_exhaustive(NAME...), for tests that tools/test.sh runs only with --all.
function(adtool_mark_exhaustive)
  set_property(TEST ${ARGN} APPEND PROPERTY LABELS long exhaustive)
endfunction()

# adtool_add_test_program(NAME SOURCES file... [LIBRARIES target...]), a program that a test runs.
function(adtool_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  # Tests spend their time in the libraries, so optimising their own code would only slow the build.
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O0>")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/bin")
endfunction()

# adtool_add_doctest(NAME SOURCES file... [LIBRARIES target...] [LABELS label...])
function(adtool_add_doctest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;LABELS")
  adtool_add_test_program(${name} SOURCES ${arg_SOURCES} LIBRARIES adtool_test_main ${arg_LIBRARIES})
  adtool_add_test(${name} COMMAND ${name} LABELS ${arg_LABELS})
endfunction()

# adtool_repeat_on_cuda(NAME), for a test program that reads AD_TEST_DEVICE.
function(adtool_repeat_on_cuda name)
  if(ADTOOL_CUDA)
    adtool_add_test(${name}_on_cuda COMMAND ${name} LABELS cuda)
    set_property(TEST ${name}_on_cuda APPEND PROPERTY ENVIRONMENT AD_TEST_DEVICE=cuda)
  endif()
endfunction()

# adtool_add_python_test(NAME script argument...), for a script that exits with 77 if it lacks PyTorch.
function(adtool_add_python_test name script)
  cmake_path(ABSOLUTE_PATH script)
  if(ADTOOL_PYTHON)
    adtool_add_test(${name} COMMAND "${ADTOOL_PYTHON}" "${script}" ${ARGN} LABELS pytorch)
  else()
    adtool_add_test(${name} COMMAND sh -c "exit 77" LABELS pytorch)
  endif()
endfunction()

# A test program that calls the compiler looks for its files as the tool does, above its own folder.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/test")
foreach(folder lib share)
  file(CREATE_LINK ../${folder} "${PROJECT_BINARY_DIR}/test/${folder}" SYMBOLIC)
endforeach()
