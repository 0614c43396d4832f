#include "ops/addition.h"

#include "ops/reduction.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"
#include "tensor/observer.h"

namespace ad {
namespace detail {
namespace {

Tensor copy_with_strides(const Tensor& x, const Shape& strides) {
  Tensor copy = allocate(spec_of(x), strides);
  copy_into(copy, x);
  return copy;
}

bool fits_exactly(const Spec& term, const Spec& operand) {
  return term.shape == operand.shape && term.dtype == operand.dtype;
}

}  // namespace

Addition::Addition(Adjoint adjoint, const Spec& spec) : adjoint_(adjoint) {
  if (!adjoint) return;
  const Tensor& old = *adjoint;
  if (!old.defined()) {
    fresh_ = allocate(spec);
    output_ = {data_of(fresh_), nullptr};
    return;
  }
  require_spec("the adjoint", old, spec);
  if (!old.is_contiguous() || !is_like_new(old)) {
    fresh_ = copy_with_strides(old, contiguous_strides(spec.shape));
    output_ = {data_of(fresh_), data_of(fresh_)};
    return;
  }
  if (!is_sole_owner(old)) fresh_ = allocate(spec, old.strides());
  if (!fresh_.defined()) note_writing(old);
  output_ = {data_of(fresh_.defined() ? fresh_ : old), data_of(old)};
}

void Addition::commit() {
  if (fresh_.defined()) *adjoint_ = std::move(fresh_);
}

void add_into(Tensor& adjoint, const Expression& term) {
  if (!adjoint.defined()) {
    adjoint = evaluate(term);
    return;
  }
  const Spec spec = term.spec();
  require_spec("the adjoint", adjoint, spec);
  if (!is_like_new(adjoint)) {
    accumulate(adjoint, evaluate(term));
  } else if (is_sole_owner(adjoint)) {
    evaluate_into(adjoint, term, data_of(adjoint));
  } else {
    Tensor sum = allocate(spec, adjoint.strides());
    evaluate_into(sum, term, data_of(adjoint));
    adjoint = std::move(sum);
  }
}

void add_reduced(Adjoint adjoint, const Spec& operand, const Expression& term) {
  if (!wants(adjoint, operand)) return;
  if (fits_exactly(term.spec(), operand)) {
    add_into(*adjoint, term);
  } else {
    add_reduced(adjoint, operand, evaluate(term));
  }
}

void add_reduced(Adjoint adjoint, const Spec& operand, const Tensor& term) {
  if (!wants(adjoint, operand)) return;
  if (!broadcasts_to(operand.shape, term.shape()) || term.device() != operand.device ||
      !term.is_floating_point()) {
    fail({"the adjoint of the result, ", term, ", does not fit the operand ", operand});
  }
  if (term.shape() == operand.shape) {
    accumulate(*adjoint, cast(term, operand.dtype));
    return;
  }
  const int added = term.dim() - operand.shape.size();
  DimSet dims = 0;
  for (int d = 0; d < term.dim(); ++d) {
    if (d < added || operand.shape[d - added] != term.size(d)) dims |= DimSet{1} << d;
  }
  Addition addition(adjoint, operand);
  reduce_into(addition.output(), operand.dtype, Reducer::kSum, term, dims);
  addition.commit();
}

void make_writable(Tensor& adjoint, const Spec& spec) {
  if (!adjoint.defined()) {
    adjoint = filled(spec, 0);
    return;
  }
  require_spec("the adjoint", adjoint, spec);
  if (!is_like_new(adjoint)) {
    adjoint = copy_with_strides(adjoint, contiguous_strides(spec.shape));
  } else if (!is_sole_owner(adjoint)) {
    adjoint = copy_with_strides(adjoint, adjoint.strides());
  }
  note_writing(adjoint);
}

void make_writable_and_contiguous(Tensor& adjoint, const Spec& spec) {
  if (adjoint.defined()) adjoint = packed(adjoint);
  make_writable(adjoint, spec);
}

double total(const Tensor& x) {
  const Tensor sum = allocate({{}, kFloat64, x.device()});
  reduce_into({data_of(sum)}, kFloat64, Reducer::kSum, x, dim_set({}, x.shape()));
  return sum.item();
}

bool owns_alone(const Tensor& tensor) {
  return tensor.is_contiguous() && is_sole_owner(tensor);
}

}  // namespace detail

void accumulate(Tensor& adjoint, Tensor term) {
  using namespace detail;
  if (!term.defined()) return;
  if (!adjoint.defined()) {
    adjoint = std::move(term);
    return;
  }
  const Scope scope(__func__);
  require_spec("the adjoint", adjoint, spec_of(term));
  const Expression sum(Formula::kAdd, adjoint, term);
  const bool keeps_layout = is_like_new(adjoint);
  if (keeps_layout && is_sole_owner(adjoint)) {
    evaluate_into(adjoint, sum);
    return;
  }
  const Shape strides = keeps_layout ? adjoint.strides() : sum.strides(term.shape());
  const bool reuses_term = term.strides() == strides && is_like_new(term) && is_sole_owner(term);
  Tensor result = reuses_term ? term : allocate(spec_of(term), strides);
  evaluate_into(result, sum);
  adjoint = std::move(result);
}

Tensor unit_seed(const Tensor& result) {
  const detail::Scope scope(__func__);
  if (result.numel() != 1) {
    detail::fail({"a gradient needs a result with one element, but this is ", result,
                  "; reduce it, or call the function's _vjp with a seed"});
  }
  return detail::filled(result, 1);
}

}  // namespace ad
