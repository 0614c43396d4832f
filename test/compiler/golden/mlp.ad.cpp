// The derivatives of mlp.h, written by adtool.
#include "mlp.ad.h"

Tensor mlp_forward(const Mlp& w, const Tensor& x, MlpSaved& saved) {
  saved.x = x;
  Tensor hidden = linear(x, w.up, w.up_bias);
  saved.hidden = hidden;
  Tensor activated = gelu(hidden);
  saved.activated = activated;
  Tensor linear_activated = linear(activated, w.down, w.down_bias);
  saved.linear_activated_spec = linear_activated;
  return x + linear_activated;
}

void mlp_backward(const Mlp& w, MlpSaved saved, const Tensor& d_result, Mlp& d_w, Tensor& d_x) {
  // return x + linear(activated, w.down, w.down_bias);
  Tensor d_linear_activated;
  add_backward(saved.x, saved.linear_activated_spec, d_result, d_x, d_linear_activated);
  Tensor d_activated;
  linear_backward(ad::take(saved.activated), w.down, w.down_bias, ad::take(d_linear_activated), d_activated,
                  d_w.down, d_w.down_bias);

  // Tensor activated = gelu(hidden);
  Tensor d_hidden;
  gelu_backward(ad::take(saved.hidden), ad::Gelu::kExact, ad::take(d_activated), d_hidden);

  // Tensor hidden = linear(x, w.up, w.up_bias);
  linear_backward(ad::take(saved.x), w.up, w.up_bias, ad::take(d_hidden), d_x, d_w.up, d_w.up_bias);
}

Tensor mlp_vjp(const Mlp& w, const Tensor& x, const Tensor& d_result, Mlp& d_w, Tensor& d_x) {
  MlpSaved saved;
  Tensor result = mlp_forward(w, x, saved);
  mlp_backward(w, std::move(saved), d_result, d_w, d_x);
  return result;
}

Tensor mlp_grad(const Mlp& w, const Tensor& x, Mlp& d_w, Tensor& d_x) {
  MlpSaved saved;
  Tensor result = mlp_forward(w, x, saved);
  mlp_backward(w, std::move(saved), ad::unit_seed(result), d_w, d_x);
  return result;
}
