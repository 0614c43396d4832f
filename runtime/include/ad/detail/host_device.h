// The mark of a small function that kernels on both devices inline.
#pragma once

#ifdef __CUDACC__
#define AD_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define AD_HOST_DEVICE inline __attribute__((always_inline))
#endif
