target_sources(ad_runtime PRIVATE adamw.cpp norm.cpp optimizer.cpp sgd.cpp)
