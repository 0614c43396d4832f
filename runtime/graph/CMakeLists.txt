target_sources(ad_runtime PRIVATE step_graph.cpp)
