adtool_add_library(energy MODEL energy.h PLAIN)
target_link_libraries(energy PUBLIC settings)

add_executable(program main.cpp)
target_link_libraries(program PRIVATE energy)
