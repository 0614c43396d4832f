if(NOT TARGET train_parallel)
  adtool_add_test(distributed COMMAND sh -c "exit 77")
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

adtool_add_test_program(on_each_rank SOURCES on_each_rank.cpp LIBRARIES ad::runtime MPI::MPI_CXX doctest::doctest)
target_compile_definitions(on_each_rank PRIVATE AD_TEST_FORMATS="${CMAKE_CURRENT_SOURCE_DIR}/formats")
adtool_add_compiler_test(distributed test_jobs.py $<TARGET_FILE:train_parallel> $<TARGET_FILE:on_each_rank>)
# CI runs as root, on fewer cores than there are ranks.
set_property(TEST compiler.distributed APPEND PROPERTY ENVIRONMENT
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMP_NUM_THREADS=1)
adtool_mark_long(compiler.distributed)
