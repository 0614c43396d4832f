option(ADTOOL_TEST_FETCHED_TOOL "Test a project that builds all of adtool through FetchContent" OFF)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(ADTOOL_CLANG NAMES clang++-19 clang++)

# adtool_add_package_test(NAME script argument...)
function(adtool_add_package_test name script)
  adtool_add_test(package.${name} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_property(TEST package.${name} PROPERTY ENVIRONMENT
    "ADTOOL=$<TARGET_FILE:adtool>" "ADTOOL_BUILD=${PROJECT_BINARY_DIR}" "ADTOOL_CUDA=$<BOOL:${ADTOOL_CUDA}>"
    "CMAKE=${CMAKE_COMMAND}" "CLANG=${ADTOOL_CLANG}")
endfunction()

# The same, for a test of what make_packages.py leaves.
function(adtool_add_test_of_packages name)
  adtool_add_package_test(${ARGV})
  set_property(TEST package.${name} PROPERTY FIXTURES_REQUIRED packages)
  adtool_mark_long(package.${name})
endfunction()

adtool_add_package_test(flags test_flags.py)

# A sanitized archive links only into a sanitized program.
if(NOT PROJECT_IS_TOP_LEVEL OR NOT ADTOOL_INSTALL OR ADTOOL_SANITIZE)
  return()
endif()
adtool_add_package_test(make make_packages.py $<CONFIG>)
set_property(TEST package.make PROPERTY FIXTURES_SETUP packages)
adtool_mark_long(package.make)

adtool_add_test_of_packages(deb test_matrix.py Deb)
adtool_add_test_of_packages(archive test_matrix.py Archive)
adtool_add_test_of_packages(git test_matrix.py Git)
foreach(suite ejected installed library)
  adtool_add_test_of_packages(${suite} test_${suite}.py)
endforeach()
if(ADTOOL_TEST_FETCHED_TOOL)
  adtool_add_test_of_packages(fetched_tool test_fetched_tool.py)
  set_property(TEST package.fetched_tool PROPERTY TIMEOUT 3600)
endif()
