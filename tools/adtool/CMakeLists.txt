file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(adtool ${sources})
target_link_libraries(adtool PRIVATE adtool_driver adtool_edit adtool_importer adtool_tune adtool_verify adtool_clang)
target_compile_options(adtool PRIVATE $<$<CONFIG:Release>:-O1>)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS ADTOOL_VERSION="${PROJECT_VERSION}")

add_executable(adtool::adtool ALIAS adtool)
adtool_place(tool bin adtool)
set_target_properties(adtool PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# A check links these, so whatever builds the tool builds them.
add_dependencies(adtool ${adtool_runtime_archives} ${adtool_check_archives})
