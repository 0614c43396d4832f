find_package(Threads REQUIRED)
adtool_add_doctest(tensor_test SOURCES errors_test.cpp layout_test.cpp tensor_test.cpp
                   LIBRARIES ad::runtime Threads::Threads)
# One test asks for more memory than there is.
set_property(TEST tensor_test APPEND PROPERTY ENVIRONMENT_MODIFICATION
             "ASAN_OPTIONS=string_append::allocator_may_return_null=1")
