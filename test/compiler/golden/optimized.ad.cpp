// The derivatives of optimized.h, written by adtool.
#include <ad/kernel.h>

namespace {

// 6 operators of 'optimized::layer'.
struct NormedKernel {
  template <class T>
  AD_KERNEL static void forward(ad::kernel::Row<T> row, T x, T gain, T& normed) {
    T scale = rsqrt(row.mean(square(x)) + 1e-5);
    normed = x * scale * gain;
  }

  template <class T>
  AD_KERNEL static void backward(ad::kernel::Row<T> row, T x, T gain, T d_normed, T& d_x, T& d_gain) {
    T scale = rsqrt(row.mean(square(x)) + 1e-5);
    T d_product = d_normed * gain;
    T d_scale = d_product * x;
    d_x = d_product * scale - row.mean(0.5 * d_scale * (scale * scale * scale)) * (2 * x);
    d_gain = d_normed * (x * scale);
  }
};

// 5 operators of 'optimized::layer'.
struct GatedKernel {
  template <class T>
  AD_KERNEL static void forward(ad::kernel::Chunks<T, 2, -1> linear_normed, T& gated) {
    T gate = linear_normed[0];
    T value = linear_normed[1];
    gated = gate * tanh(softplus(gate, 1, 20)) * value;
  }

  template <class T>
  AD_KERNEL static void backward(ad::kernel::Chunks<T, 2, -1> linear_normed, T d_gated,
                                 ad::kernel::Chunks<T, 2, -1>& d_linear_normed) {
    T gate = linear_normed[0];
    T value = linear_normed[1];
    T tanh_out = tanh(softplus(gate, 1, 20));
    T d_product = d_gated * value;
    d_linear_normed[0] =
        d_product * tanh_out + softplus_backward(gate, 1, 20, d_product * gate * (1 - tanh_out * tanh_out));
    d_linear_normed[1] = d_gated * (gate * tanh_out);
  }
};

}  // namespace

AD_KERNELS(optimized_layer_kernels, NormedKernel, GatedKernel)

#ifndef AD_KERNELS_ONLY

#include "optimized.ad.h"

namespace optimized {

namespace {

Tensor plain_normed(const Tensor& x, const Tensor& gain) {
  Tensor scale = rsqrt(mean(square(x), ad::Shape(-1), true) + 1e-5);
  Tensor normed = x * scale * gain;
  return normed;
}

AD_FUSION_OF(plain_normed)
Tensor fused_normed(const Tensor& x, const Tensor& gain) {
  return ad::kernel::forward<NormedKernel>(plain_normed, {x, gain});
}

AD_FUSION_OF(plain_normed)
void fused_normed_backward(const Tensor& x, const Tensor& gain, Tensor d_result, ad::Adjoint d_x,
                           ad::Adjoint d_gain) {
  ad::kernel::backward<NormedKernel>(plain_normed, {x, gain}, std::move(d_result), {d_x, d_gain});
}

Tensor plain_gated(const Tensor& linear_normed) {
  std::array<Tensor, 2> chunk_linear_normed = ad::chunk<2>(linear_normed, -1);
  Tensor gate = chunk_linear_normed[0];
  Tensor value = chunk_linear_normed[1];
  Tensor gated = gate * tanh(softplus(gate)) * value;
  return gated;
}

AD_FUSION_OF(plain_gated)
Tensor fused_gated(const Tensor& linear_normed) {
  return ad::kernel::forward<GatedKernel>(plain_gated, {linear_normed});
}

AD_FUSION_OF(plain_gated)
void fused_gated_backward(const Tensor& linear_normed, Tensor d_result, ad::Adjoint d_linear_normed) {
  ad::kernel::backward<GatedKernel>(plain_gated, {linear_normed}, std::move(d_result), {d_linear_normed});
}

}  // namespace

Tensor layer_forward(const Layer& w, const Tensor& x, LayerSaved& saved) {
  saved.x = x;
  Tensor normed = fused_normed(x, w.gain);
  saved.normed = normed;
  Tensor linear_normed = ad::fused::linear(normed, w.up);
  saved.linear_normed = linear_normed;
  Tensor gated = fused_gated(linear_normed);
  saved.gated = gated;
  return ad::fused::linear(gated, w.down, Tensor{}, x);
}

void layer_backward(const Layer& w, LayerSaved saved, const Tensor& d_result, Layer& d_w, Tensor& d_x) {
  // return x + linear(gated, w.down);
  Tensor d_gated;
  ad::fused::linear_backward(ad::take(saved.gated), w.down, Tensor{}, saved.x, d_result, d_gated, d_w.down,
                             ad::unused, d_x);

  // auto [gate, value] = ad::chunk<2>(linear(normed, w.up), -1); Tensor gated = mish(gate) * value;
  Tensor d_linear_normed;
  fused_gated_backward(ad::take(saved.linear_normed), ad::take(d_gated), d_linear_normed);

  // auto [gate, value] = ad::chunk<2>(linear(normed, w.up), -1);
  Tensor d_normed;
  ad::fused::linear_backward(ad::take(saved.normed), w.up, Tensor{}, Tensor{}, ad::take(d_linear_normed),
                             d_normed, d_w.up, ad::unused, ad::unused);

  // Tensor scale = rsqrt(mean(square(x), -1, true) + 1e-5); Tensor normed = x * scale * w.gain;
  fused_normed_backward(ad::take(saved.x), w.gain, ad::take(d_normed), d_x, d_w.gain);
}

Tensor layer_vjp(const Layer& w, const Tensor& x, const Tensor& d_result, Layer& d_w, Tensor& d_x) {
  LayerSaved saved;
  Tensor result = layer_forward(w, x, saved);
  layer_backward(w, std::move(saved), d_result, d_w, d_x);
  return result;
}

Tensor layer_grad(const Layer& w, const Tensor& x, Layer& d_w, Tensor& d_x) {
  LayerSaved saved;
  Tensor result = layer_forward(w, x, saved);
  layer_backward(w, std::move(saved), ad::unit_seed(result), d_w, d_x);
  return result;
}

}  // namespace optimized

#endif  // AD_KERNELS_ONLY
