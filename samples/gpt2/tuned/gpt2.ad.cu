// Compiles the kernels of the file below for CUDA. Compile that file with AD_CUDA_KERNELS to use them.
#define AD_KERNELS_ONLY
#include "gpt2.ad.cpp"
