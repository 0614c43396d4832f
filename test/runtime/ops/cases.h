// The table of operator cases, which every kind of check runs over.
#pragma once

#include <ad/ad.h>

#include <string>
#include <vector>

namespace op_cases {

using ad::Tensor;

// `inputs` lists the tensors a, b, c and d, separated by ';'. Each is `kind:sizes`, or just the sizes of a
// normally distributed tensor. A size is a number, or a capital letter that each variant gives a value.
//
//   positive  from 0.5 to 1.5            mask     bool; the first row is all false
//   ties      whole, from -2 to 2        bias     like a mask, but normal or -infinity
//   wide      normal, times 20           indexX   int64 below the size X
//   special   zeros, infinities and NaN  targetX  the same, with every third one -100
//   int32, int64, bool, float16...       from -4 to 4, in that dtype
struct Case {
  const char* inputs;
  const char* pytorch;  // an expression in torch, F, a, b, c and d; empty where PyTorch has no equal
  const char* source;
  Tensor (*run)(const Tensor& a, const Tensor& b, const Tensor& c, const Tensor& d);
};

#define AD_CASE(inputs, pytorch, ...)                                          \
  op_cases::Case {                                                             \
    inputs, pytorch, #__VA_ARGS__,                                             \
        []([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b, \
           [[maybe_unused]] const Tensor& c,                                   \
           [[maybe_unused]] const Tensor& d) -> Tensor { return __VA_ARGS__; } \
  }

inline Tensor self_attention(const Tensor& qkv) {
  const auto heads = [](const Tensor& x) { return transpose(unflatten(x, 2, {2, 64}), 1, 2); };
  const auto [q, k, v] = ad::chunk<3>(qkv, 2);
  return flatten(
      transpose(scaled_dot_product_attention(heads(q), heads(k), heads(v), {.is_causal = true}), 1, 2), 2);
}

// The middle piece has no adjoint.
inline Tensor product_of_chunks(const Tensor& x) {
  const auto pieces = ad::chunk<3>(x, 1);
  return pieces[0] * pieces[2];
}

std::vector<Case> elementwise_cases();
std::vector<Case> shape_cases();
std::vector<Case> network_cases();

}  // namespace op_cases
