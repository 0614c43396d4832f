// Fused kernels: element-wise code, written once, that runs on the CPU and on CUDA. See docs/optimize.md.
#pragma once

#include "ad/detail/kernel/language.h"

// AD_KERNELS(name, Kernel...) follows the kernels of a file, in their namespace. `name` is that of a function
// through which the file's two compilations meet, and so must be the only one of the program.
#ifdef AD_DETAIL_KERNELS_FOR_CUDA

#include "ad/detail/kernel/lanes.cuh"

#define AD_KERNELS(name, ...)                                         \
  const void* name(int kernel, int variant) {                         \
    return ::ad::detail::kernel::entry<__VA_ARGS__>(kernel, variant); \
  }

#else

#include <array>
#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include "ad/detail/kernel/tracing.h"

#ifdef AD_CUDA_KERNELS
#define AD_DETAIL_CUDA_ENTRY(name, ...)                                             \
  template <class Kernel>                                                           \
  static const void* ad_cuda_entry(Kernel* /*kernel*/, int variant) {               \
    return name(::ad::detail::kernel::position_of<Kernel, __VA_ARGS__>(), variant); \
  }
// Lookup by a kernel's type sees only the namespace that it is in, which may be the unnamed one.
#define AD_KERNELS(name, ...)                \
  const void* name(int kernel, int variant); \
  AD_DETAIL_CUDA_ENTRY(name, __VA_ARGS__)    \
  namespace {                                \
  AD_DETAIL_CUDA_ENTRY(name, __VA_ARGS__)    \
  }
#else
#define AD_KERNELS(name, ...)
#endif

namespace ad::kernel {

// Returns what `plain` would: a Tensor, or a std::array of them. It calls `plain` for arguments that the
// kernel does not take.
template <class Kernel, class Result, class... Parameters>
Result forward(Result (*plain)(Parameters...), std::initializer_list<detail::kernel::Operand> operands) {
  Result result;
  detail::kernel::run_forward(detail::kernel::describe<Kernel>(plain), operands,
                              detail::kernel::tensors_of(result));
  return result;
}

// Adds the derivative of `plain` into `adjoints`, which are those of its first operands. An operand that
// Kernel::backward does not read may be a Spec. Given the last handle to a seed, it may write over that.
template <class Kernel, class Result, class... Parameters>
void backward(Result (*plain)(Parameters...), std::initializer_list<detail::kernel::Operand> operands,
              std::type_identity_t<Result> d_result, std::initializer_list<Adjoint> adjoints) {
  detail::kernel::run_backward(detail::kernel::describe<Kernel>(plain), operands,
                               detail::kernel::tensors_of(d_result), adjoints);
}

}  // namespace ad::kernel

#endif
