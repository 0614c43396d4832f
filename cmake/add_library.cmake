# adtool_add_library(NAME MODEL model.h [OPTIONS argument...])
#
# Runs `adtool generate` at build time and compiles its output into the static library NAME. Whatever
# links to NAME can include "model.h" and "model.ad.h". OPTIONS go to `adtool generate`. The output lies
# in NAME.ad/ under the current build folder, which the target property ADTOOL_OUTPUT_DIR names.
function(adtool_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL" "OPTIONS")
  if(NOT arg_MODEL OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: adtool_add_library(NAME MODEL model.h [OPTIONS argument...])")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL NORMALIZE OUTPUT_VARIABLE model)
  cmake_path(GET model PARENT_PATH model_dir)
  cmake_path(GET model STEM LAST_ONLY stem)
  set(output_dir "${CMAKE_CURRENT_BINARY_DIR}/${name}.ad")
  set(header "${output_dir}/${stem}.ad.h")
  set(source "${output_dir}/${stem}.ad.cpp")
  set(depfile "${output_dir}/${stem}.d")

  # The flags after `--` decide what the model includes.
  set(flags "")
  if("--" IN_LIST arg_OPTIONS)
    list(FIND arg_OPTIONS "--" separator)
    list(SUBLIST arg_OPTIONS ${separator} -1 flags)
    list(POP_FRONT flags)
  endif()
  set(includes "$<TARGET_PROPERTY:ad::runtime,INTERFACE_INCLUDE_DIRECTORIES>")

  # An edit to any header that the model includes can change its derivative, so the compiler lists them.
  add_custom_command(
    OUTPUT "${header}" "${source}"
    COMMAND adtool generate "${model}" -o "${output_dir}" ${arg_OPTIONS}
    COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -D__ADTOOL__ "-I$<JOIN:${includes},;-I>" ${flags} -x c++ -w -MM
            -MQ "${header}" -MF "${depfile}" "${model}"
    DEPENDS adtool "${model}"
    DEPFILE "${depfile}"
    COMMENT "Generating the derivatives of ${arg_MODEL}"
    COMMAND_EXPAND_LISTS VERBATIM)

  add_library(${name} STATIC "${source}" "${header}")
  target_include_directories(${name} PUBLIC "${model_dir}" "${output_dir}")
  target_link_libraries(${name} PUBLIC ad::runtime)
  set_target_properties(${name} PROPERTIES ADTOOL_OUTPUT_DIR "${output_dir}")
endfunction()
