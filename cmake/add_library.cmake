# adtool_add_library(NAME MODEL model.h [PLAIN] [OPTIMIZE] [EJECTED folder] [SOURCES file...]
#                    [VERIFY [argument...]] [OPTIONS argument...])
#
# Runs `adtool generate` at build time and compiles its output into the static library NAME. See docs/cmake.md.
# The functions named adtool_detail_* are its steps, and read its variables.
include("${CMAKE_CURRENT_LIST_DIR}/target_flags.cmake")

function(adtool_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PLAIN;OPTIMIZE" "MODEL;EJECTED" "SOURCES;VERIFY;OPTIONS")
  if(NOT arg_MODEL OR DEFINED arg_UNPARSED_ARGUMENTS OR "EJECTED" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: adtool_add_library(NAME MODEL model.h [PLAIN] [OPTIMIZE] [EJECTED folder] "
                        "[SOURCES file...] [VERIFY [argument...]] [OPTIONS argument...])")
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL NORMALIZE OUTPUT_VARIABLE model)
  cmake_path(GET model PARENT_PATH model_dir)
  cmake_path(GET model STEM LAST_ONLY stem)
  set(sources "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(APPEND sources "${source}")
  endforeach()
  adtool_detail_split_at_dashes(options compiler_flags "${arg_OPTIONS}")
  if("--optimize" IN_LIST options)
    set(arg_OPTIMIZE ON)
  elseif(arg_OPTIMIZE)
    list(APPEND options --optimize)
  endif()

  add_library(${name} STATIC ${sources})
  if(model MATCHES "\\.(cc|cpp|cxx|c\\+\\+|C|cu)$")
    target_sources(${name} PRIVATE "${model}")
  endif()
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${model_dir}>")
  adtool_detail_link_runtime()
  set(ejected "")
  if(DEFINED arg_EJECTED)
    cmake_path(ABSOLUTE_PATH arg_EJECTED NORMALIZE OUTPUT_VARIABLE ejected)
    adtool_detail_add_ejected_code()
  endif()

  if(TARGET adtool::adtool)
    adtool_detail_choose_output_dir()
    set(flags_file "${output_dir}/flags.txt")
    adtool_detail_write_flags(${name} "${flags_file}")
    adtool_detail_link_arguments(libraries ${name})
    adtool_detail_add_generation()
    if(ejected)
      adtool_detail_add_sync()
    endif()
  elseif(ejected)
    message(STATUS "There is no adtool, so ${arg_EJECTED} is built as it is, and not checked against ${arg_MODEL}")
  else()
    message(FATAL_ERROR "${name} needs the adtool program. Install it, set ADTOOL_EXECUTABLE, or commit the "
                        "generated code and name its folder with EJECTED")
  endif()
  if(DEFINED arg_VERIFY OR "VERIFY" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    adtool_detail_add_test()
  endif()
endfunction()

function(adtool_detail_split_at_dashes before after words)
  set(rest "")
  list(FIND words "--" dashes)
  if(NOT dashes EQUAL -1)
    list(SUBLIST words ${dashes} -1 rest)
    list(POP_FRONT rest)
    list(SUBLIST words 0 ${dashes} words)
  endif()
  set(${before} "${words}" PARENT_SCOPE)
  set(${after} "${rest}" PARENT_SCOPE)
endfunction()

function(adtool_detail_link_runtime)
  if(TARGET ad::runtime AND NOT arg_PLAIN)
    target_link_libraries(${name} PUBLIC ad::runtime)
    return()
  endif()
  target_link_libraries(${name} PUBLIC ad::core)
  if(NOT arg_PLAIN)
    get_property(reason GLOBAL PROPERTY ADTOOL_WHY_NO_RUNTIME)
    message(WARNING "There is no ad::runtime, because ${reason}. ${name} will link only if ${arg_MODEL} has no "
                    "tensors; if so, say PLAIN")
  endif()
endfunction()

# The user's files are sources, never outputs, so that no `clean` deletes them.
function(adtool_detail_add_ejected_code)
  if(NOT EXISTS "${ejected}/${stem}.ad.cpp")
    message(FATAL_ERROR "There is no ${stem}.ad.cpp in '${ejected}'. Run: adtool eject \"${model}\" -o \"${ejected}\"")
  endif()
  target_sources(${name} PRIVATE "${ejected}/${stem}.ad.cpp")
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${ejected}>")
  if(EXISTS "${ejected}/${stem}.ad.json")
    file(STRINGS "${ejected}/${stem}.ad.json" recorded REGEX "\"optimize\": *true")
    if(recorded)
      set(arg_OPTIMIZE ON)
    endif()
  endif()
  if(NOT arg_OPTIMIZE)
    return()
  elseif(NOT EXISTS "${ejected}/${stem}.ad.cu")
    message(FATAL_ERROR "There is no ${stem}.ad.cu in '${ejected}'. "
                        "Run: adtool eject \"${model}\" -o \"${ejected}\" --optimize")
  endif()
  adtool_detail_add_kernels("${ejected}/${stem}.ad.cu")
endfunction()

# Without this file, optimised code is still right on CUDA, but runs each fusion's plain form there.
function(adtool_detail_add_kernels file)
  if(arg_PLAIN OR NOT TARGET ad::runtime)
    return()
  endif()
  get_target_property(has_cuda ad::runtime ADTOOL_DETAIL_HAS_CUDA)
  if(NOT has_cuda)
    return()
  elseif(NOT CMAKE_CUDA_COMPILER_LOADED)
    message(STATUS "${name} gets fused kernels only for the CPU. For CUDA too, call enable_language(CUDA) first")
    return()
  endif()
  if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
    # CMake learnt this flag in 3.25.2.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20 CACHE INTERNAL "")
  endif()
  target_sources(${name} PRIVATE "${file}")
  set_target_properties(${name} PROPERTIES CUDA_STANDARD 20)
  target_compile_definitions(${name} PRIVATE AD_CUDA_KERNELS)
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--expt-relaxed-constexpr>")
endfunction()

function(adtool_detail_choose_output_dir)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.ad")
  if(EXISTS "${folder}/${stem}.ad.json")
    message(FATAL_ERROR "'${folder}' holds ejected code, but the build writes there. Move it, and name it with EJECTED")
  endif()
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    string(APPEND folder "/$<CONFIG>")
  endif()
  target_include_directories(${name} PUBLIC "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${name} PROPERTIES ADTOOL_OUTPUT_DIR "${folder}")
  set(output_dir "${folder}" PARENT_SCOPE)
endfunction()

# Unchanged output keeps its date, so only a stamp can tell Make that the command has run.
function(adtool_detail_add_generation)
  set(base "${output_dir}/${stem}")
  set(outputs "${base}.ad.h" "${base}.ad.cpp")
  set(kernels "")
  set(comment "Generating the derivatives of ${arg_MODEL}")
  if(ejected)
    set(outputs "${base}.built.h" "${base}.built.inc")
    set(comment "Checking ${arg_EJECTED} against ${arg_MODEL}")
    list(APPEND options --ejected "${ejected}")
  elseif(arg_OPTIMIZE)
    set(kernels "${base}.ad.cu")
    adtool_detail_add_kernels("${kernels}")
  endif()
  set(forget "")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    # CMake adds each depfile to the earlier ones in this file, so a deleted header would be out of date forever.
    set(forget COMMAND "${CMAKE_COMMAND}" -E rm -f "CMakeFiles/${name}.dir/compiler_depend.internal")
  endif()
  # Some may be generated themselves.
  set(headers ${sources})
  list(FILTER headers INCLUDE REGEX "\\.(h|hh|hpp|hxx)$")

  add_custom_command(
    OUTPUT "${base}.stamp"
    BYPRODUCTS ${outputs} ${kernels}
    COMMAND "$<TARGET_FILE:adtool::adtool>" generate "${model}" -o "${output_dir}" -p "${flags_file}"
            --depfile "${base}.d" --stamp "${base}.stamp" ${options} -- ${compiler_flags}
    ${forget}
    DEPENDS "$<TARGET_FILE:adtool::adtool>" "${model}" "${flags_file}" ${headers}
    DEPFILE "${base}.d"
    COMMENT "${comment}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${name} PRIVATE "${base}.stamp" ${outputs})
endfunction()

function(adtool_detail_implementation result)
  list(TRANSFORM ARGN PREPEND --impl= OUTPUT_VARIABLE arguments)
  list(FILTER arguments INCLUDE REGEX "\\.(h|hh|hpp|hxx|cuh|cc|cpp|cxx|c\\+\\+|C|cu)$")
  set(${result} "${arguments}" PARENT_SCOPE)
endfunction()

function(adtool_detail_add_sync)
  adtool_detail_implementation(implementation ${sources})
  add_custom_target(${name}_sync
    COMMAND "$<TARGET_FILE:adtool::adtool>" sync "${model}" -o "${ejected}" -p "${flags_file}" ${implementation}
            ${options} -- ${compiler_flags} ${libraries}
    COMMENT "Merging the changes of ${arg_MODEL} into ${arg_EJECTED}"
    USES_TERMINAL COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

function(adtool_detail_add_test)
  if(NOT TARGET adtool::adtool OR CMAKE_CROSSCOMPILING)
    add_test(NAME ${name}_verify COMMAND adtool verify "${model}")
    set_tests_properties(${name}_verify PROPERTIES DISABLED ON)
    return()
  endif()
  if(ejected)
    list(PREPEND sources "${ejected}/${stem}.ad.cpp")
  endif()
  adtool_detail_implementation(implementation ${sources})
  adtool_detail_split_at_dashes(own_options own_flags "${arg_VERIFY}")
  adtool_detail_options_of_model(model_options ${options})
  add_test(NAME ${name}_verify
           COMMAND "$<TARGET_FILE:adtool::adtool>" verify "${model}" -p "${flags_file}" ${implementation}
                   ${model_options} ${own_options} -- ${compiler_flags} ${libraries} ${own_flags}
           COMMAND_EXPAND_LISTS)
endfunction()

# Those of `adtool generate` that `adtool verify` takes too.
function(adtool_detail_options_of_model result)
  set(kept "")
  set(previous "")
  foreach(word IN LISTS ARGN)
    if(word MATCHES "^--?(function|const|optimize)(=|$)" OR previous MATCHES "^--?(function|const)$")
      list(APPEND kept "${word}")
    endif()
    set(previous "${word}")
  endforeach()
  set(${result} "${kept}" PARENT_SCOPE)
endfunction()
