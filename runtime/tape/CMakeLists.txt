target_sources(ad_runtime PRIVATE graph.cpp hook.cpp pairing.cpp recording.cpp tape.cpp)
