option(ADTOOL_TEST_PUBLISHED "Compare the published GPT-2 with transformers, which downloads 550 MB" OFF)

set(samples "${PROJECT_SOURCE_DIR}/samples")
set(runtime_headers "${PROJECT_SOURCE_DIR}/runtime/include")
get_target_property(gpt2_output gpt2_model ADTOOL_OUTPUT_DIR)

adtool_add_test(first_sample COMMAND first)
set_tests_properties(first_sample PROPERTIES PASS_REGULAR_EXPRESSION "^energy 10, gradient -2 -4 6\n$")

foreach(model gpt2 llama lstm mlp)
  adtool_add_python_test(${model}_is_bitwise verdict.py $<TARGET_FILE:adtool> bitwise "${samples}/${model}/${model}.h")
endforeach()
adtool_add_python_test(gpt2_flipped_sign flipped_sign.py $<TARGET_FILE:adtool> "${samples}/gpt2/gpt2.h")

find_program(ADTOOL_GCC NAMES g++)
find_program(ADTOOL_CLANG NAMES clang++-${LLVM_VERSION_MAJOR} clang++-19 clang++)
foreach(compiler GCC CLANG)
  string(TOLOWER "gpt2_no_warnings_${compiler}" name)
  if(ADTOOL_${compiler})
    adtool_add_test(${name} COMMAND "${ADTOOL_${compiler}}" -std=c++20 -O2 -Wall -Wextra -Werror
                    "-I${runtime_headers}" "-I${samples}/gpt2" -c "${gpt2_output}/gpt2.ad.cpp" -o ${name}.o)
  else()
    adtool_add_test(${name} COMMAND sh -c "exit 77")
  endif()
endforeach()

# Compiles the generated file itself, as a debug build would.
adtool_add_test_program(gpt2_debug SOURCES gpt2_debug.cpp LIBRARIES ad::runtime)
target_include_directories(gpt2_debug PRIVATE "${gpt2_output}" "${samples}/gpt2")
target_compile_options(gpt2_debug PRIVATE -g)
add_dependencies(gpt2_debug gpt2_model)
adtool_add_python_test(gpt2_in_gdb debugger.py $<TARGET_FILE:gpt2_debug> "${gpt2_output}/gpt2.ad.cpp")

set(models gpt2 llama lstm mlp)
list(TRANSFORM models APPEND _model OUTPUT_VARIABLE libraries)
adtool_add_test_program(save_examples SOURCES save_examples.cpp LIBRARIES ${libraries})
adtool_add_python_test(twins_agree twins.py $<TARGET_FILE:save_examples> "${samples}" ${models})

if(ADTOOL_BUILD_OPTIMIZED)
  list(APPEND models moe ssm)
  list(TRANSFORM models APPEND _optimized OUTPUT_VARIABLE libraries)
  adtool_add_test_program(save_optimized_examples SOURCES save_examples.cpp LIBRARIES ${libraries})
  adtool_add_python_test(optimized_twins_agree twins.py $<TARGET_FILE:save_optimized_examples> "${samples}" ${models})
  foreach(model IN LISTS models)
    adtool_add_python_test(${model}_optimized_is_structural verdict.py $<TARGET_FILE:adtool> structural
                           "${samples}/${model}/${model}.h" --optimize)
    adtool_mark_long(${model}_optimized_is_structural)
  endforeach()
  adtool_add_python_test(benchmark_runs benchmark.py "${samples}/bench/run.py" $<TARGET_FILE:bench_step>)
  adtool_mark_long(benchmark_runs)
endif()

adtool_add_python_test(kernel_benchmark_runs kernel_benchmark.py "${samples}/bench/run.py" $<TARGET_FILE:adtool>
                       "${CMAKE_CXX_COMPILER}")

adtool_add_python_test(gpt2_trainer trainer.py $<TARGET_FILE:train_gpt2>)

adtool_add_test_program(gpt2_probe SOURCES gpt2_probe.cpp LIBRARIES gpt2_files)
set(programs $<TARGET_FILE:gpt2_probe> $<TARGET_FILE:train_gpt2> "${PROJECT_SOURCE_DIR}/LICENSE")
adtool_add_python_test(gpt2_against_transformers against_transformers.py ${programs} small)
if(ADTOOL_TEST_PUBLISHED)
  adtool_add_python_test(gpt2_published_against_transformers against_transformers.py ${programs} published)
endif()

adtool_mark_long(kernel_benchmark_runs gpt2_against_transformers llama_is_bitwise lstm_is_bitwise)

if(ADTOOL_CUDA)
  adtool_add_doctest(fused_test SOURCES fused_test.cpp LIBRARIES gpt2_fused gpt2_model LABELS cuda)
  foreach(folder fused gpt2/tuned)
    cmake_path(GET folder FILENAME name)
    set(arguments fused.py $<TARGET_FILE:adtool> "${samples}" ${folder})
    adtool_add_python_test(${name}_graphs ${arguments} graphs)
    # The last argument is a program that exits with 77 where there is no GPU.
    adtool_add_python_test(${name}_kernels ${arguments} kernels $<TARGET_FILE:fused_test>)
    set_property(TEST ${name}_kernels APPEND PROPERTY LABELS cuda)
    adtool_mark_long(${name}_graphs ${name}_kernels)
  endforeach()
endif()
