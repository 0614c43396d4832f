// The table of kernels for one instruction set, which the build names in AD_KERNEL_SET.
#include "cpu/vector/elementwise.h"
#include "cpu/vector/product.h"
#include "cpu/vector/rows.h"

namespace ad::detail::cpu {
namespace AD_KERNEL_NAMESPACE {

template <class T>
constexpr Kernels<T> kTable = {
    .map = map<T>,
    .sum = sum<T>,
    .max = extreme<true, T>,
    .min = extreme<false, T>,
    .sum_exp = sum_exp<T>,
    .scaled_exp = scaled_exp<T>,
    .softmax_backward = softmax_backward<T>,
    .log_softmax_backward = log_softmax_backward<T>,
    .norm = norm<T>,
    .norm_backward = norm_backward<T>,
    .product = product<T>,
    .adamw = adamw<T>,
    .sgd = sgd<T>,
};

}  // namespace AD_KERNEL_NAMESPACE

constexpr KernelSet AD_KERNEL_SET = {AD_KERNEL_NAMESPACE::kTable<float>, AD_KERNEL_NAMESPACE::kTable<double>};

}  // namespace ad::detail::cpu
