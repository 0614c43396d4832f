adtool_add_library(llama_model MODEL llama.h)
