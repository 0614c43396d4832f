set(op_cases "${PROJECT_SOURCE_DIR}/test/runtime/ops")
set(operators "${CMAKE_CURRENT_BINARY_DIR}/operators.h")
adtool_add_test_program(write_operators SOURCES write_operators.cpp LIBRARIES op_cases)
add_custom_command(OUTPUT "${operators}" COMMAND write_operators "${operators}" DEPENDS write_operators VERBATIM)

adtool_add_library(modes_hooks MODEL hooks.h)
adtool_add_library(modes_jacobians MODEL jacobians.h OPTIONS --mode jacobian)
adtool_add_library(modes_operators MODEL "${operators}" OPTIONS --mode forward,hvp -- "-I${op_cases}")
adtool_add_library(modes_plain MODEL plain.h OPTIONS --mode reverse,forward,hvp)
adtool_add_library(modes_samples MODEL samples.h OPTIONS --mode forward,hvp)
adtool_add_library(modes_tensors MODEL tensors.h OPTIONS --mode reverse,forward,hvp)
target_include_directories(modes_operators PUBLIC "${op_cases}")

adtool_add_doctest(compiler.all_modes LIBRARIES op_cases
  SOURCES hooks_test.cpp jacobians_test.cpp operators_test.cpp plain_test.cpp samples_test.cpp tensors_test.cpp)
foreach(model hooks jacobians operators plain samples tensors)
  target_compile_options(modes_${model} PRIVATE -O0)
  target_link_libraries(compiler.all_modes PRIVATE modes_${model})
endforeach()
