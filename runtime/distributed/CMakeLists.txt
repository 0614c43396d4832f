target_sources(ad_runtime PRIVATE checkpoint.cpp collectives.cpp gradient_sum.cpp world.cpp)
