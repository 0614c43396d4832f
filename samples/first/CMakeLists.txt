adtool_add_library(energy MODEL energy.h PLAIN)

add_executable(first main.cpp)
target_link_libraries(first PRIVATE energy)
