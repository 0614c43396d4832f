adtool_add_library(lstm_model MODEL lstm.h)
