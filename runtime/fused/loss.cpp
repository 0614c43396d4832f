// ad::fused::linear_cross_entropy.
#include <algorithm>

#include "ad/factories.h"
#include "ad/fused.h"
#include "ad/ops/arithmetic.h"
#include "ad/ops/compare.h"
#include "ad/ops/product.h"
#include "ad/ops/reduce.h"
#include "ad/ops/slice.h"
#include "backend/fused_kernels.h"
#include "fused/operands.h"
#include "ops/addition.h"
#include "ops/indices.h"
#include "ops/matrices.h"
#include "tensor/body.h"

namespace ad::fused {

using namespace detail;

namespace {

// The rows of each slice, or 0 if the logits are made whole.
std::int64_t rows_in_slice(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& target,
                           Reduction reduction) {
  constexpr std::int64_t kTile = 128;
  if (kernels_for_linear(x, weight, bias) == nullptr || reduction == Reduction::kNone || x.dim() != 2 ||
      !target.defined() || target.shape() != Shape(x.size(0)))
    return 0;
  const auto row_bytes = static_cast<std::size_t>(weight.size(0)) * element_size(x.dtype());
  std::int64_t most = std::max<std::int64_t>(1, static_cast<std::int64_t>(logit_slice_bytes / row_bytes));
  if (x.size(0) <= most) return 0;
  const std::int64_t unit = most >= kTile ? kTile : 1;
  most -= most % unit;
  const std::int64_t slices = (x.size(0) + most - 1) / most;
  return ((x.size(0) + slices - 1) / slices + unit - 1) / unit * unit;
}

// Products in 16 bits are much slower when the rows of logits are not aligned, as with GPT-2's 50,257 words.
std::int64_t padding_for(const Tensor& weight) {
  constexpr std::int64_t kPack = 8;
  constexpr std::int64_t kLine = 64;
  const std::int64_t classes = weight.size(0);
  return element_size(weight.dtype()) == 2 && classes % kPack != 0 ? kLine - classes % kLine : 0;
}

class Slices {
 public:
  Slices(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& target,
         std::int64_t ignore_index)
      : x_(x),
        weight_(weight),
        bias_(bias),
        target_(packed_indices(target, x.device())),
        ignore_index_(ignore_index),
        wide_(accumulation_dtype(x.dtype())),
        backend_(backend_of(x.device())),
        losses_(allocate({target.shape(), wide_, x.device()})),
        padding_(padding_for(weight)),
        has_bias_(bias.defined()) {
    if (padding_ == 0) return;
    // The added classes are infinitely unlikely.
    weight_ = cat({weight, zeros({padding_, weight.size(1)}, x.options())});
    bias_ = cat({has_bias_ ? bias : zeros({weight.size(0)}, x.options()),
                 full({padding_}, -detail::kernel::kInfinity, x.options())});
  }

  // Fills the adjoints of `saved`, if there is one.
  Tensor run(std::int64_t rows, Reduction reduction, LinearCrossEntropySaved* saved) {
    if (saved != nullptr) saved->d_x = allocate(spec_of(x_));
    for (std::int64_t first = 0; first < x_.size(0); first += rows) {
      const Tensor x = slice(x_, 0, first, first + rows);
      const Tensor logits = ad::linear(x, weight_, bias_);
      find_losses(logits, first, saved != nullptr);
      if (saved == nullptr) continue;
      multiply({data_of(slice(saved->d_x, 0, first, first + rows))}, Matrices(logits), Matrices(weight_));
      add_weight_term(saved->d_weight, logits, x);
      if (has_bias_) add_reduced(saved->d_bias, {bias_.shape(), wide_, x_.device()}, logits);
    }
    if (saved != nullptr && padding_ > 0) {
      saved->d_weight = slice(saved->d_weight, 0, 0, -padding_);
      if (has_bias_) saved->d_bias = slice(saved->d_bias, 0, 0, -padding_);
    }
    Tensor loss = sum(losses_);
    if (reduction == Reduction::kMean) {
      const Tensor count = sum(cast(target_ != static_cast<double>(ignore_index_), wide_));
      loss = loss / count;
      // With no target that counts, the adjoints are zeros, and must stay so.
      if (saved != nullptr)
        saved->loss.count = evaluate({Formula::kClamp, count, 1, detail::kernel::kInfinity});
    }
    return cast(loss, x_.dtype());
  }

 private:
  void find_losses(const Tensor& logits, std::int64_t first, bool leaves_adjoint) {
    CrossEntropyCall call{};
    call.dtype = logits.dtype();
    call.rows = logits.size(0);
    call.classes = logits.size(1);
    call.padding = padding_;
    call.logits = data_of(logits);
    call.target = static_cast<const std::int64_t*>(data_of(target_)) + first;
    call.first_row = first;
    call.ignore_index = ignore_index_;
    call.losses = data_of(slice(losses_, 0, first));
    call.d_logits = {data_of(logits)};
    if (leaves_adjoint && backend_.fused_kernels()->cross_entropy_and_backward(call)) return;
    const Tensor statistics = allocate({{call.rows, 2}, wide_, x_.device()});
    call.statistics = data_of(statistics);
    backend_.cross_entropy(call);
    if (!leaves_adjoint) return;
    const Tensor one = filled({{}, wide_, x_.device()}, 1);
    call.d_losses = data_of(one);
    backend_.cross_entropy_backward(call);
  }

  // The sum is wide, so that it is rounded once, as that of a single product is.
  void add_weight_term(Tensor& d_weight, const Tensor& d_logits, const Tensor& x) {
    const Spec spec(weight_.shape(), wide_, x_.device());
    if (wide_ != x_.dtype()) {
      Addition addition(d_weight, spec);
      const Matrices left = Matrices(d_logits).transposed();
      const Matrices right(x);
      if (backend_.fused_kernels()->product(product_call(addition.output(), left, right),
                                            {Epilogue::Kind::kWiden}))
        return addition.commit();
    }
    add_product(d_weight, spec, Matrices(cast(d_logits, wide_)).transposed(), Matrices(cast(x, wide_)));
  }

  const Tensor& x_;
  Tensor weight_, bias_, target_;
  std::int64_t ignore_index_;
  DType wide_;
  Backend& backend_;
  Tensor losses_;
  std::int64_t padding_;
  bool has_bias_;
};

// adjoint += term * factor
void add_scaled(Adjoint adjoint, const Spec& operand, const Tensor& term, const Tensor& factor) {
  if (!wants(adjoint, operand)) return;
  require_spec("a saved adjoint", term, {operand.shape, term.dtype(), operand.device});
  if (FusedKernels* kernels = backend_of(operand.device).fused_kernels();
      kernels != nullptr && term.is_contiguous()) {
    Addition addition(adjoint, operand);
    if (kernels->scale(operand.dtype, addition.output(), term.dtype(), data_of(term), term.numel(),
                       data_of(factor)))
      return addition.commit();
  }
  add_reduced(adjoint, operand, {Formula::kMul, cast(term, factor.dtype()), factor});
}

}  // namespace

Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& target,
                            std::int64_t ignore_index, Reduction reduction) {
  const MeasuredProducts measured;
  const std::int64_t rows = rows_in_slice(x, weight, bias, target, reduction);
  if (rows == 0) return cross_entropy(ad::linear(x, weight, bias), target, ignore_index, reduction);
  const Scope scope("cross_entropy");
  return Slices(x, weight, bias, target, ignore_index).run(rows, reduction, nullptr);
}

Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& target,
                            std::int64_t ignore_index, Reduction reduction, LinearCrossEntropySaved& saved) {
  const MeasuredProducts measured;
  saved = {};
  const std::int64_t rows = rows_in_slice(x, weight, bias, target, reduction);
  if (rows == 0) {
    saved.logits = ad::linear(x, weight, bias);
    return cross_entropy_forward(saved.logits, target, ignore_index, reduction, saved.loss);
  }
  const Scope scope("cross_entropy");
  return Slices(x, weight, bias, target, ignore_index).run(rows, reduction, &saved);
}

void linear_cross_entropy_backward(const Tensor& x, const Tensor& weight, const Spec& bias,
                                   const Tensor& target, LinearCrossEntropySaved saved,
                                   const Tensor& d_result, Adjoint d_x, Adjoint d_weight, Adjoint d_bias) {
  if (!d_result.defined()) return;
  if (saved.logits.defined()) {
    const MeasuredProducts measured;
    Tensor d_logits;
    cross_entropy_backward(take(saved.logits), target, saved.loss, d_result, d_logits);
    return ad::linear_backward(x, weight, bias, d_logits, d_x, d_weight, d_bias);
  }
  const Scope scope(__func__);
  require_spec("d_result", d_result, {{}, x.dtype(), x.device()});
  Tensor factor = cast(d_result, accumulation_dtype(x.dtype()));
  if (saved.loss.count.defined()) factor = factor / saved.loss.count;
  add_scaled(d_x, x, take(saved.d_x), factor);
  add_scaled(d_weight, weight, take(saved.d_weight), factor);
  add_scaled(d_bias, bias, take(saved.d_bias), factor);
}

}  // namespace ad::fused
