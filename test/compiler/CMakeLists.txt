find_package(Python3 REQUIRED COMPONENTS Interpreter)

# adtool_add_compiler_test(NAME script argument...)
function(adtool_add_compiler_test name script)
  adtool_add_test(compiler.${name} COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_property(TEST compiler.${name} PROPERTY ENVIRONMENT
    "ADTOOL=$<TARGET_FILE:adtool>" "CXX=${CMAKE_CXX_COMPILER}" PYTHONDONTWRITEBYTECODE=1
    "PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
endfunction()

file(GLOB groups CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/cases" cases/*)
foreach(group IN LISTS groups)
  adtool_add_compiler_test(cases.${group} run_cases.py ${group})
endforeach()
foreach(suite command_line explain golden limits modes refusals)
  adtool_add_compiler_test(${suite} test_${suite}.py)
endforeach()

adtool_add_compiler_test(random random_programs.py 0 60 --sanitize)

adtool_add_library(interface_model MODEL interface.h)
target_compile_options(interface_model PRIVATE -O0)
adtool_add_doctest(compiler.interface SOURCES interface_test.cpp core_test.cpp LIBRARIES interface_model)

adtool_add_compiler_test(twice run_twice.py calls/recursion classes/private_state control/nested_exits)

# The sanitizers have their own operator new.
if(NOT ADTOOL_SANITIZE)
  adtool_add_library(footprints_model MODEL footprints.h)
  target_compile_options(footprints_model PRIVATE -O0)
  adtool_add_doctest(compiler.footprints SOURCES footprints_test.cpp LIBRARIES footprints_model)
endif()

add_subdirectory(modes)

adtool_mark_long(compiler.limits compiler.modes compiler.random compiler.twice)
