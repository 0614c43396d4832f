target_sources(ad_runtime PRIVATE adamw.cpp optimizer.cpp sgd.cpp)
