// cuBLASLt, loaded at first use: linking to it would add a tenth of a second and 200 MB to every program,
// also to those that stay on the CPU.
#pragma once

#include <cublasLt.h>

// clang-format off
#define AD_CUBLAS_LT_FUNCTIONS(X)    \
  X(Create)                          \
  X(GetStatusString)                 \
  X(Matmul)                          \
  X(MatmulAlgoGetHeuristic)          \
  X(MatmulDescCreate)                \
  X(MatmulDescDestroy)               \
  X(MatmulDescSetAttribute)          \
  X(MatmulPreferenceCreate)          \
  X(MatmulPreferenceDestroy)         \
  X(MatmulPreferenceSetAttribute)    \
  X(MatrixLayoutCreate)              \
  X(MatrixLayoutDestroy)             \
  X(MatrixLayoutSetAttribute)
// clang-format on

namespace ad::detail::cuda {

// The library's functions, without their prefix.
struct CublasLt {
#define AD_POINTER(name) decltype(&cublasLt##name) name;  // NOLINT(bugprone-macro-parentheses)
  AD_CUBLAS_LT_FUNCTIONS(AD_POINTER)
#undef AD_POINTER
};

const CublasLt& cublas_lt();

}  // namespace ad::detail::cuda
