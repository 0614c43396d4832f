adtool_add_doctest(tape_test SOURCES pairing_test.cpp tape_test.cpp LIBRARIES ad::runtime)
target_include_directories(tape_test PRIVATE "${PROJECT_SOURCE_DIR}/runtime")
