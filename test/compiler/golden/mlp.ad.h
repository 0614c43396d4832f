// The derivatives of mlp.h, written by adtool.
#pragma once

#include <ad/core.h>

#include "mlp.h"

inline namespace mlp_ad {

struct MlpSaved {
  Tensor x;
  Tensor hidden;
  Tensor activated;
  ad::Spec linear_activated_spec;
};

}  // namespace mlp_ad

Tensor mlp_forward(const Mlp& w, const Tensor& x, MlpSaved& saved);

void mlp_backward(const Mlp& w, MlpSaved saved, const Tensor& d_result, Mlp& d_w, Tensor& d_x);

Tensor mlp_vjp(const Mlp& w, const Tensor& x, const Tensor& d_result, Mlp& d_w, Tensor& d_x);

Tensor mlp_grad(const Mlp& w, const Tensor& x, Mlp& d_w, Tensor& d_x);

#ifndef AD_FIELDS_OF_Mlp
#define AD_FIELDS_OF_Mlp
template <>
struct ad::Fields<::Mlp> {
  static void parameters(auto&& visit, auto&... s) {
    visit("up", s.up...);
    visit("up_bias", s.up_bias...);
    visit("down", s.down...);
    visit("down_bias", s.down_bias...);
  }
};
#endif
