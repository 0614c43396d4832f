adtool_add_library(mlp_model MODEL mlp.h)
