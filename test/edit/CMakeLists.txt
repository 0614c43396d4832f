find_package(Python3 REQUIRED COMPONENTS Interpreter)

# adtool_add_edit_test(NAME argument...) runs NAME_test.py.
function(adtool_add_edit_test name)
  adtool_add_test(edit.${name} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py" ${ARGN})
  set_property(TEST edit.${name} PROPERTY ENVIRONMENT
    "ADTOOL=$<TARGET_FILE:adtool>" "CXX=${CMAKE_CXX_COMPILER}" "CMAKE=${CMAKE_COMMAND}")
endfunction()

adtool_add_doctest(edit.merge SOURCES merge_test.cpp LIBRARIES adtool_merge)
adtool_add_edit_test(commands)
adtool_add_edit_test(build_step)
adtool_add_edit_test(formats)
adtool_add_edit_test(crashes)
adtool_add_edit_test(pairs 3 1)
adtool_add_edit_test(story)
adtool_add_edit_test(tutorial)
adtool_mark_long(edit.pairs edit.story edit.tutorial)
adtool_mark_exhaustive(edit.build_step edit.crashes)
