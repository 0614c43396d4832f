#include "kernel/launch.h"

#include <algorithm>

#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"

namespace ad::detail::kernel {
namespace {

// Negative if there is none.
int chunked_dim(const Parameter& parameter, const Shape& shape) {
  const int dim = parameter.dim < 0 ? parameter.dim + shape.size() : parameter.dim;
  return dim < shape.size() ? dim : -1;
}

bool widen(Shape& whole, const Shape& shape) {
  for (int back = 1; back <= std::min(whole.size(), shape.size()); ++back) {
    const std::int64_t a = whole[whole.size() - back];
    const std::int64_t b = shape[shape.size() - back];
    if (a != b && a != 1 && b != 1) return false;
  }
  if (whole != shape) whole = broadcast_shapes(whole, shape);
  return true;
}

// Those of the first output that fills the box, or else of the first input that does.
Dims order_of(const Shape& shape, std::span<const KernelArray> arrays) {
  const KernelArray* model = nullptr;
  for (const KernelArray& array : arrays) {
    if (array.data == nullptr || is_expanded(shape, array.strides)) continue;
    if (model == nullptr || array.parameter.role == Role::kOutput) model = &array;
    if (array.parameter.role == Role::kOutput) break;
  }
  return stride_order(model != nullptr ? model->strides : contiguous_strides(shape));
}

// Sorts the dimensions, and merges those that every array walks as one. A row stays the last, and whole.
Shape simplify(const Shape& shape, std::span<KernelArray> arrays, bool has_rows) {
  const int row = has_rows ? shape.size() - 1 : -1;
  Dims order;
  for (const std::int64_t dim : order_of(shape, arrays)) {
    if (dim != row && shape[static_cast<int>(dim)] != 1) order.push_back(dim);
  }
  if (has_rows) order.push_back(row);

  Shape sizes;
  Dims kept;  // for each merged dimension, its fastest part
  for (const std::int64_t wide_dim : order) {
    const int dim = static_cast<int>(wide_dim);
    const int last = sizes.size() - 1;
    const bool merges = last >= 0 && dim != row && std::ranges::all_of(arrays, [&](const KernelArray& array) {
                          return array.data == nullptr || array.strides[static_cast<int>(kept[last])] ==
                                                              array.strides[dim] * shape[dim];
                        });
    if (merges) {
      sizes[last] *= shape[dim];
      kept[last] = dim;
    } else {
      sizes.push_back(shape[dim]);
      kept.push_back(dim);
    }
  }
  for (KernelArray& array : arrays) {
    Shape strides;
    for (const std::int64_t dim : kept)
      strides.push_back(array.data != nullptr ? array.strides[static_cast<int>(dim)] : 0);
    array.strides = sizes.empty() ? Shape(0) : strides;
  }
  return sizes.empty() ? Shape(1) : sizes;
}

}  // namespace

std::optional<Shape> piece_shape(const Parameter& parameter, const Shape& shape) {
  if (!parameter.is_chunked) return shape;
  const int dim = chunked_dim(parameter, shape);
  if (dim < 0 || shape[dim] % parameter.pieces != 0) return std::nullopt;
  return with_item(shape, dim, shape[dim] / parameter.pieces);
}

std::optional<Shape> joined_shape(const Parameter& parameter, const Shape& piece) {
  if (!parameter.is_chunked) return piece;
  const int dim = chunked_dim(parameter, piece);
  if (dim < 0) return std::nullopt;
  return with_item(piece, dim, piece[dim] * parameter.pieces);
}

Shape strides_after(const Shape& shape, const Tensor* model) {
  if (model == nullptr || model->dim() != shape.size()) return contiguous_strides(shape);
  return strides_like(shape, model->shape(), model->strides());
}

void check_operands(const Description& kernel, std::span<const Operand> operands, bool takes_specs) {
  const auto is_tensor = [&](const Operand& operand) {
    return operand.tensor != nullptr || (takes_specs && operand.spec != nullptr);
  };
  if (!std::ranges::equal(operands, kernel.takes_tensor, {}, is_tensor))
    fail({"a kernel's operands must be the tensors and numbers that its plain form takes"});
}

Launch::Launch(const Body& body, std::span<const Operand> operands, std::span<const Tensor> seeds,
               std::size_t outputs)
    : body_(body), arguments_(body.parameters.size()), ports_(body.parameters.size()) {
  bool fits = true;
  for (int position = 0; position < std::ssize(body.parameters); ++position) {
    const Role role = parameter(position).role;
    if (role == Role::kRow) continue;
    if (role != Role::kNumber) (role == Role::kInput ? inputs_ : outputs_).push_back(position);
    if (role == Role::kOutput) continue;
    if (operands.empty()) {
      fits = fits && role == Role::kInput && !seeds.empty();
      if (!fits) break;
      if (seeds[0].defined()) ports_[position] = {seeds[0], seeds.data()};
      seeds = seeds.subspan(1);
      continue;
    }
    const Operand& operand = operands[0];
    operands = operands.subspan(1);
    fits = fits && (role == Role::kInput) == (operand.tensor != nullptr || operand.spec != nullptr);
    arguments_[position].number = operand.number;
    if (operand.tensor != nullptr) ports_[position] = {*operand.tensor, operand.tensor};
    if (operand.spec != nullptr) ports_[position] = {*operand.spec};
  }
  if (!fits || !operands.empty() || !seeds.empty() || outputs_.size() != outputs)
    fail({"a kernel's body must take its operands, then any seeds, then a reference for each output"});
}

bool Launch::has_rows() const {
  return std::ranges::count(body_.parameters, Role::kRow, &Parameter::role) > 0;
}

std::optional<Box> Launch::find_box() const {
  if (inputs_.empty()) return std::nullopt;
  Box box{{}, ports_[inputs_[0]].spec.device};
  for (const int position : inputs_) {
    const Spec& spec = ports_[position].spec;
    const bool is_integer = spec.dtype == kInt32 || spec.dtype == kInt64;
    const std::optional<Shape> piece = piece_shape(parameter(position), spec.shape);
    if (!spec.defined || spec.device != box.device || is_integer || !piece || !widen(box.shape, *piece))
      return std::nullopt;
    box.is_float64 = box.is_float64 || spec.dtype == kFloat64;
  }
  Backend& backend = backend_of(box.device);
  if (box.shape.numel() == 0 || (has_rows() && box.shape.empty()) || backend.fused_kernels() == nullptr)
    return std::nullopt;
  return box;
}

bool Launch::trace(const Box& box, bool infers) {
  Trace& trace = trace_.emplace(box.shape, infers);
  for (int position = 0; position < std::ssize(ports_); ++position) {
    const Port& port = ports_[position];
    if (parameter(position).role == Role::kRow)
      arguments_[position].number =
          box.shape.empty() ? 1 : static_cast<double>(box.shape[box.shape.size() - 1]);
    if (parameter(position).role != Role::kInput || !port.spec.defined) continue;
    const std::optional<Shape> shape = piece_shape(parameter(position), port.spec.shape);
    if (!shape) return false;
    const bool is_model = port.tensor != nullptr && !is_expanded(port.spec.shape, port.tensor->strides());
    for (int piece = 0; piece < parameter(position).pieces; ++piece) {
      arguments_[position].pieces[piece] =
          trace.load(position, piece, {*shape, port.spec.dtype, is_model ? port.tensor : nullptr});
    }
  }
  trace.run(body_, arguments_.data());
  return trace.is_faithful();
}

std::optional<std::vector<Inferred>> Launch::results(const Box& box) const {
  const std::vector<Inferred>& inferred = trace_->inferred();
  // Otherwise the kernel would do more work than the operators.
  const bool fills_box =
      std::ranges::any_of(inferred, [&](const Inferred& each) { return each.shape == box.shape; });
  const bool has_one_precision = std::ranges::all_of(inferred, [&](const Inferred& each) {
    return each.is_number || each.dtype == kBool || (each.dtype == kFloat64) == box.is_float64;
  });
  if (!fills_box || !has_one_precision) return std::nullopt;

  std::vector<Inferred> results;
  for (const int position : outputs_) {
    if (std::ranges::count(values(position), Value::kZero, &Value::id) > 0) return std::nullopt;
    Inferred result = inferred[values(position)[0].id];
    for (const Value value : values(position)) {
      if (inferred[value.id].shape != result.shape) return std::nullopt;
      result.dtype = promoted(result.dtype, inferred[value.id].dtype);
    }
    const std::optional<Shape> shape = joined_shape(parameter(position), result.shape);
    if (!shape || result.is_number || !is_floating_point(result.dtype)) return std::nullopt;
    results.push_back({*shape, result.dtype, result.model});
  }
  return results;
}

std::vector<KernelArray> Launch::arrays_over(const Shape& shape) {
  std::vector<KernelArray> arrays(ports_.size());
  for (int position = 0; position < std::ssize(ports_); ++position) {
    const Port& port = ports_[position];
    KernelArray& array = arrays[position];
    array.parameter = parameter(position);
    array.number = arguments_[position].number;
    if (port.tensor == nullptr) continue;
    const TensorBody& body = TensorAccess::body(*port.tensor);
    const Shape piece = piece_shape(array.parameter, body.spec.shape).value_or(Shape());
    array.data = body.data;
    array.dtype = body.spec.dtype;
    array.scale = port.scale;
    array.adds = port.adds;
    for (int own = piece.size() - shape.size(); own < piece.size(); ++own)
      array.strides.push_back(own < 0 || piece[own] == 1 ? 0 : body.strides[own]);
    if (array.parameter.is_chunked) {
      const int dim = chunked_dim(array.parameter, piece);
      array.piece_stride = piece[dim] * body.strides[dim];
    }
    if (array.parameter.role != Role::kOutput) continue;
    std::ranges::transform(values(position), array.results, [&](Value value) {
      return value.id == Value::kZero ? trace_->zero().id : value.id;
    });
  }
  return arrays;
}

bool Launch::run(const Description& kernel, const Box& box, bool is_backward) {
  std::vector<KernelArray> arrays = arrays_over(box.shape);
  const std::vector<Instruction>& program = trace_->program();
  std::vector<bool> is_needed(program.size());
  std::vector<bool> is_read(arrays.size());
  for (const int position : outputs_) {
    const KernelArray& array = arrays[position];
    for (int i = 0; array.data != nullptr && i < array.parameter.pieces; ++i)
      is_needed[array.results[i]] = true;
  }
  for (std::size_t id = program.size(); id-- > 0;) {
    if (!is_needed[id]) continue;
    for (int i = 0; i < program[id].operand_count; ++i) is_needed[program[id].operands[i]] = true;
    if (program[id].kind == Instruction::Kind::kLoad) is_read[program[id].array] = true;
  }
  for (const int position : inputs_) {
    if (is_read[position] && arrays[position].data == nullptr)
      fail({"a kernel reads its parameter ", position + 1, ", but was given only a Spec for it"});
    if (!is_read[position]) arrays[position].data = nullptr;
  }
  const Shape sizes = simplify(box.shape, arrays, has_rows());
  return backend_of(box.device)
      .fused_kernels()
      ->run({sizes, has_rows(), box.is_float64, arrays, program, kernel.cuda_entry, is_backward});
}

}  // namespace ad::detail::kernel
