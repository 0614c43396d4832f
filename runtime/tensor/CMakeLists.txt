target_sources(ad_runtime PRIVATE body.cpp device.cpp dtype.cpp errors.cpp layout.cpp memory.cpp shape.cpp)
