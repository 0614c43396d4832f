target_sources(ad_runtime PRIVATE graph.cpp pairing.cpp recording.cpp tape.cpp)
