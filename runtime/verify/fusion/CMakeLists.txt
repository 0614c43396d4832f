target_sources(ad_verify_tensors PRIVATE check_fusions.cpp derivative.cpp hook.cpp parts.cpp)
