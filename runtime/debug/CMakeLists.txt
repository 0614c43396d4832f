target_sources(ad_runtime PRIVATE nan_watch.cpp)
