target_sources(ad_runtime PRIVATE backward.cpp forward.cpp launch.cpp trace.cpp)
