// Right edits in every layer, so that the graphs are equal without being the same: a product is transposed,
// another is cut in two, and the activation is computed again and has its derivative spelled out.
#include <cmath>
#include <numbers>

#include "full_size.ad.h"

namespace gpt2 {

Tensor mlp_forward(const Mlp& w, const Tensor& x, MlpSaved& saved) {
  saved.x = x;
  const Tensor columns = matmul(w.c_fc.weight, transpose(flatten(x, 0, 1), 0, 1));
  saved.hidden = unflatten(transpose(columns, 0, 1), 0, {x.size(0), x.size(1)}) + w.c_fc.bias;
  const Tensor activated = gelu(saved.hidden, ad::Gelu::kTanh);
  const auto weights = ad::chunk<2>(w.c_proj.weight, 0);
  const auto biases = ad::chunk<2>(w.c_proj.bias, 0);
  return ad::cat({linear(activated, weights[0], biases[0]), linear(activated, weights[1], biases[1])}, 2);
}

void mlp_backward(const Mlp& w, MlpSaved saved, const Tensor& d_result, Mlp& d_w, Tensor& d_x) {
  const Tensor& h = saved.hidden;
  const double scale = std::sqrt(2 / std::numbers::pi);
  const Tensor gate = tanh(scale * (h + 0.044715 * h * h * h));
  Tensor d_activated;
  linear_backward(0.5 * h * (1 + gate), w.c_proj.weight, w.c_proj.bias, d_result, d_activated,
                  d_w.c_proj.weight, d_w.c_proj.bias);
  const Tensor slope = 0.5 * (1 + gate) + 0.5 * h * (1 - gate * gate) * scale * (1 + 3 * 0.044715 * h * h);
  linear_backward(saved.x, w.c_fc.weight, w.c_fc.bias, d_activated * slope, d_x, d_w.c_fc.weight,
                  d_w.c_fc.bias);
}

}  // namespace gpt2
