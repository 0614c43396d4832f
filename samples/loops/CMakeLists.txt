find_package(OpenMP REQUIRED COMPONENTS CXX)
adtool_add_library(loops_model MODEL loops.h PLAIN)
target_link_libraries(loops_model PUBLIC OpenMP::OpenMP_CXX)

add_executable(bench_loops compare.cpp)
target_link_libraries(bench_loops PRIVATE loops_model)
