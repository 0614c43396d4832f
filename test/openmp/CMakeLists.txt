find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

adtool_add_library(openmp_loops MODEL loops.h PLAIN)
target_link_libraries(openmp_loops PUBLIC OpenMP::OpenMP_CXX)
target_compile_options(openmp_loops PRIVATE -O1)
adtool_add_doctest(openmp.gradients SOURCES loops_test.cpp LIBRARIES openmp_loops)

adtool_add_compiler_test(openmp.choices test_choices.py)
adtool_add_compiler_test(openmp.races test_races.py)
find_program(ADTOOL_CLANG NAMES clang++-${ADTOOL_LLVM_VERSION} clang++-19 clang++ DOC "For ThreadSanitizer with OpenMP")
set_property(TEST compiler.openmp.races APPEND PROPERTY ENVIRONMENT "CLANG=${ADTOOL_CLANG}")
adtool_mark_long(compiler.openmp.races)
