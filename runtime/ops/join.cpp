// The operators of slice.h that join tensors.
#include "ad/ops/slice.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "ops/range.h"

namespace ad {

using namespace detail;

namespace {

// Where each operand lies in the result.
struct Joint {
  Spec result;
  std::vector<Range> ranges;
};

Joint plan_joint(const Specs& operands, int dim, bool stacks) {
  if (operands.items.empty()) fail({"the list of tensors is empty"});
  const Spec& first = operands.items[0];
  Joint joint{first, {}};
  if (!first.defined) fail({"tensor 0 is undefined"});
  if (stacks) joint.result.shape.push_back(1);
  const int d = existing_dim(dim, joint.result.shape);
  if (stacks) joint.result.shape = inserted(first.shape, d, 1);
  std::int64_t start = 0;
  joint.ranges.reserve(operands.items.size());
  for (const Spec& operand : operands.items) {
    const bool has_rank = operand.defined && operand.shape.size() == first.shape.size();
    const Range range{d, start, stacks || !has_rank ? 1 : operand.shape[d], 1, stacks};
    if (!has_rank || operand.shape != range.shape_in(joint.result.shape) || operand.device != first.device) {
      fail({"tensor ", joint.ranges.size(), ", ", operand, ", does not fit tensor 0, ", first,
            ", along dimension ", d});
    }
    joint.ranges.push_back(range);
    joint.result.dtype = promoted(joint.result.dtype, operand.dtype);
    start += range.length;
  }
  joint.result.shape[d] = start;
  return joint;
}

Tensor join(const std::vector<Tensor>& tensors, int dim, bool stacks) {
  const Joint joint = plan_joint(tensors, dim, stacks);
  const Shape& shape = joint.result.shape;
  Tensor result =
      allocate(joint.result, stacks ? contiguous_strides(shape)
                                    : strides_like(shape, tensors[0].shape(), tensors[0].strides()));
  for (std::size_t i = 0; i < tensors.size(); ++i) copy_into(joint.ranges[i].view_of(result), tensors[i]);
  return result;
}

void join_rule(const Specs& tensors, int dim, bool stacks, const Tensor& d_result,
               std::vector<Tensor>& d_tensors) {
  if (!d_result.defined()) return;
  const Joint joint = plan_joint(tensors, dim, stacks);
  if (!is_floating_point(joint.result.dtype)) return;
  require_spec("d_result", d_result, joint.result);
  if (d_tensors.size() < joint.ranges.size()) d_tensors.resize(joint.ranges.size());
  for (std::size_t i = 0; i < joint.ranges.size(); ++i) {
    add_reduced(d_tensors[i], tensors.items[i], joint.ranges[i].view_of(d_result));
  }
}

}  // namespace

Tensor cat(const std::vector<Tensor>& tensors, int dim) {
  Operator record("cat", tensors);
  return record(join(tensors, dim, false), cat_backward, tensors, dim);
}

void cat_backward(const Specs& tensors, int dim, const Tensor& d_result, std::vector<Tensor>& d_tensors) {
  const Scope scope(__func__);
  join_rule(tensors, dim, false, d_result, d_tensors);
}

Tensor stack(const std::vector<Tensor>& tensors, int dim) {
  Operator record("stack", tensors);
  return record(join(tensors, dim, true), stack_backward, tensors, dim);
}

void stack_backward(const Specs& tensors, int dim, const Tensor& d_result, std::vector<Tensor>& d_tensors) {
  const Scope scope(__func__);
  join_rule(tensors, dim, true, d_result, d_tensors);
}

}  // namespace ad
