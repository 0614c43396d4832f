// What a program needs in order to mix its own CUDA work with the runtime's. Only a CUDA build defines it.
#pragma once

#include "ad/annotations.h"

struct CUstream_st;

namespace ad::cuda {

// The cudaStream_t on which all operators run. Freed tensors are reused in this stream's order.
AD_CONST CUstream_st* stream();

}  // namespace ad::cuda
