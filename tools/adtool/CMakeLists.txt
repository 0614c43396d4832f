add_executable(adtool explain.cpp generate.cpp main.cpp verify.cpp)
target_link_libraries(adtool PRIVATE adtool_driver adtool_verify adtool_clang)
target_compile_options(adtool PRIVATE $<$<CONFIG:Release>:-O1>)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS ADTOOL_VERSION="${PROJECT_VERSION}")
