target_sources(ad_runtime PRIVATE loss.cpp products.cpp)
