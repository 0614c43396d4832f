// The derivatives of optimized.h, written by adtool.
#pragma once

#include <ad/core.h>
#include <ad/fused.h>

#include "optimized.h"

namespace optimized {

inline namespace optimized_ad {

struct LayerSaved {
  Tensor x;
  Tensor normed;
  Tensor linear_normed;
  Tensor gated;
};

}  // namespace optimized_ad

Tensor layer_forward(const Layer& w, const Tensor& x, LayerSaved& saved);

void layer_backward(const Layer& w, LayerSaved saved, const Tensor& d_result, Layer& d_w, Tensor& d_x);

Tensor layer_vjp(const Layer& w, const Tensor& x, const Tensor& d_result, Layer& d_w, Tensor& d_x);

Tensor layer_grad(const Layer& w, const Tensor& x, Layer& d_w, Tensor& d_x);

}  // namespace optimized

#ifndef AD_FIELDS_OF_optimized_Layer
#define AD_FIELDS_OF_optimized_Layer
template <>
struct ad::Fields<::optimized::Layer> {
  static void parameters(auto&& visit, auto&... s) {
    visit("gain", s.gain...);
    visit("up", s.up...);
    visit("down", s.down...);
  }
};
#endif
