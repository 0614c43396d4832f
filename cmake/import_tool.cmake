# Defines adtool::adtool for a program that this build does not make.

# Takes ADTOOL_EXECUTABLE, or else the PACKAGED program, or else, if MAY_SEARCH, one of this machine's.
function(adtool_detail_import_tool version packaged may_search)
  if(TARGET adtool::adtool)
    return()
  endif()
  if(NOT ADTOOL_EXECUTABLE AND NOT EXISTS "${packaged}" AND may_search)
    find_program(ADTOOL_EXECUTABLE adtool NO_CMAKE_FIND_ROOT_PATH DOC "An adtool that runs on this machine")
  endif()
  if(ADTOOL_EXECUTABLE)
    find_program(adtool_detail_program "${ADTOOL_EXECUTABLE}" NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
    if(NOT adtool_detail_program)
      message(FATAL_ERROR "ADTOOL_EXECUTABLE is '${ADTOOL_EXECUTABLE}', which is no program")
    endif()
    set(program "${adtool_detail_program}")
  elseif(EXISTS "${packaged}")
    set(program "${packaged}")
  else()
    return()
  endif()

  # Generated code is written for the headers of its own version.
  execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE answer ERROR_VARIABLE answer)
  string(FIND "${answer}" "adtool version ${version}\n" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "'${program}' does not run as adtool ${version}; set ADTOOL_EXECUTABLE to one that does. "
                        "It says:\n${answer}")
  endif()
  add_executable(adtool::adtool IMPORTED GLOBAL)
  set_target_properties(adtool::adtool PROPERTIES IMPORTED_LOCATION "${program}")
endfunction()
