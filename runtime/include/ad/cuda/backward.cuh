// All that generated backward kernels and their launches call, apart from tensors. It needs no library but
// CUDA's.
#pragma once

#include "ad/cuda/history.cuh"
#include "ad/cuda/launches.cuh"
#include "ad/cuda/shuffles.cuh"
#include "ad/cuda/spread.cuh"
#include "ad/cuda/sums.cuh"
