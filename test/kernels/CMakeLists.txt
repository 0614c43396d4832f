# The same cases run on a GPU and, so that their values are tested without one, on the emulator.
find_package(CUDAToolkit REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(kernel_cases OBJECT features_test.cpp shapes_test.cpp)
target_link_libraries(kernel_cases PUBLIC adtool_test_main ad::core)
target_include_directories(kernel_cases SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(kernel_cases PRIVATE -O1)

add_library(cuda_emulator STATIC emulator/memory.cpp emulator/threads.cpp)
target_include_directories(cuda_emulator SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(cuda_emulator BEFORE INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/emulated")

set(emulated "")
function(rewrite_for_emulator from to)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/emulator/as_host_code.py")
  set(to "${CMAKE_CURRENT_BINARY_DIR}/emulated/${to}")
  add_custom_command(OUTPUT "${to}" COMMAND Python3::Interpreter "${script}" "${from}" "${to}"
                     DEPENDS "${from}" "${script}" ${ARGN} VERBATIM)
  # As nvcc would, the compiler takes what people write in kernels.
  set_source_files_properties("${to}" PROPERTIES COMPILE_OPTIONS
    "-include;${CMAKE_CURRENT_SOURCE_DIR}/emulator/cuda_on_host.h;-w;-fno-strict-aliasing")
  set(emulated ${emulated} "${to}" PARENT_SCOPE)
endfunction()

foreach(header ad/cuda/launches.cuh ad/cuda/spread.cuh)
  rewrite_for_emulator("${PROJECT_SOURCE_DIR}/runtime/include/${header}" ${header})
endforeach()
adtool_add_library(features_kernels MODEL features.cu PLAIN)
foreach(source "${CMAKE_CURRENT_SOURCE_DIR}/features.cu" "${PROJECT_SOURCE_DIR}/samples/kernels/shapes.cu")
  cmake_path(GET source STEM model)
  get_target_property(folder ${model}_kernels ADTOOL_OUTPUT_DIR)
  target_include_directories(kernel_cases PRIVATE "${folder}")
  add_dependencies(kernel_cases ${model}_kernels)
  list(APPEND folders "${folder}")
  rewrite_for_emulator("${source}" ${model}.cpp)
  rewrite_for_emulator("${folder}/${model}.ad.cu" ${model}.ad.cpp ${model}_kernels)
endforeach()

adtool_add_doctest(kernels_on_cuda LIBRARIES kernel_cases features_kernels shapes_kernels CUDA::cudart_static LABELS cuda)
adtool_add_doctest(kernels_on_emulator SOURCES ${emulated} LIBRARIES cuda_emulator kernel_cases)
target_include_directories(kernels_on_emulator PRIVATE ${folders})

adtool_add_compiler_test(kernels.commands test_commands.py)
adtool_add_compiler_test(kernels.random random_kernels.py $<TARGET_FILE:cuda_emulator> 0 30)
list(JOIN CUDAToolkit_INCLUDE_DIRS ":" toolkit)
set_property(TEST compiler.kernels.random APPEND PROPERTY ENVIRONMENT
  "EMULATOR_INCLUDES=${CMAKE_CURRENT_BINARY_DIR}/emulated:${toolkit}")
adtool_mark_long(compiler.kernels.commands)
