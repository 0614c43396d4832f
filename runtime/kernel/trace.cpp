#include "kernel/trace.h"

#include <algorithm>
#include <utility>

#include "cpu/elements.h"
#include "ops/map.h"
#include "tensor/layout.h"

namespace ad::detail::kernel {
namespace {

using Kind = Instruction::Kind;

thread_local Trace* current = nullptr;

// As `promoted` has it for tensors.
DType common_dtype(const Inferred& a, const Inferred& b) {
  if (a.shape.empty() && !b.shape.empty() && is_floating_point(b.dtype)) return b.dtype;
  if (b.shape.empty() && !a.shape.empty() && is_floating_point(a.dtype)) return a.dtype;
  return promoted(a.dtype, b.dtype);
}

bool is_exact_in(DType dtype, double number) {
  if (element_size(dtype) != 2) return true;
  const auto given = static_cast<float>(number);
  std::uint16_t stored = 0;
  float back = 0;
  cpu::store(dtype, &stored, 1, &given, 1);
  cpu::load(&back, dtype, &stored, 1, 1);
  return back == given;
}

}  // namespace

Trace::Trace(const Shape& whole, bool infers) : whole_(whole), infers_(infers) {
  constexpr std::size_t kUsualLength = 64;
  program_.reserve(kUsualLength);
  if (infers) inferred_.reserve(kUsualLength);
}

void Trace::run(const Body& body, Argument* arguments) {
  current = this;
  body.trace(arguments);
  current = nullptr;
}

Value Trace::add(const Instruction& instruction, const Inferred& inferred) {
  program_.push_back(instruction);
  if (infers_) inferred_.push_back(inferred);
  return {static_cast<int>(program_.size()) - 1};
}

Value Trace::load(int array, int piece, const Inferred& inferred) {
  return add({.kind = Kind::kLoad, .array = array, .piece = piece}, inferred);
}

Value Trace::zero() {
  return add({}, {.is_number = true});
}

// The operators round a number, or an operand without dimensions, to the other operand's dtype first.
bool Trace::compares_alike(int a, int b) const {
  if (inferred_[a].is_number) std::swap(a, b);
  if (inferred_[b].is_number) return is_exact_in(inferred_[a].dtype, program_[b].p);
  return inferred_[a].dtype == inferred_[b].dtype;
}

Inferred Trace::infer(const Instruction& instruction) {
  if (instruction.operand_count == 0) return {.is_number = true};
  const std::span operands(instruction.operands, instruction.operand_count);
  const Domain domain = visit_formula(instruction.formula, [](auto each) { return each.kDomain; });
  Inferred result = inferred_[operands.back()];
  for (std::size_t i = domain == Domain::kSelect ? 1 : 0; i + 1 < operands.size(); ++i)
    result.dtype = common_dtype(inferred_[operands[i]], result);
  for (const int operand : operands) {
    if (inferred_[operand].shape != result.shape)
      result.shape = broadcast_shapes(inferred_[operand].shape, result.shape);
  }
  const auto first = std::ranges::find_if(operands, [&](int operand) {
    return inferred_[operand].model != nullptr && inferred_[operand].shape == result.shape;
  });
  result.model = first != operands.end() ? inferred_[*first].model : nullptr;
  result.is_number = false;

  if (domain == Domain::kSelect) require(inferred_[operands[0]].dtype == kBool);
  if (domain == Domain::kCompare) {
    require(compares_alike(operands[0], operands[1]));
    result.dtype = kBool;
  } else if (instruction.formula != Formula::kMul && instruction.formula != Formula::kMaximum) {
    require(is_floating_point(result.dtype));
  }
  return result;
}

// An empty adjoint is no term at all, where a zero times an infinity would be a NaN.
Value Trace::map(Instruction instruction) {
  const std::span operands(instruction.operands, instruction.operand_count);
  if (std::ranges::count(operands, Value::kZero) == 0)
    return add(instruction, infers_ ? infer(instruction) : Inferred{});
  if (instruction.formula != Formula::kAdd && instruction.formula != Formula::kSub) {
    require(false);
    return {};
  }
  if (operands[1] == Value::kZero) return {operands[0]};
  return instruction.formula == Formula::kAdd ? Value{operands[1]} : -Value{operands[1]};
}

Value Trace::unary(Kind kind, Value x, DType dtype) {
  require(x.id != Value::kZero);
  if (x.id == Value::kZero) return x;
  Inferred result = infers_ ? inferred_[x.id] : Inferred{};
  if (kind == Kind::kRound) {
    require(is_floating_point(dtype));
    result.dtype = dtype;
  } else if (infers_) {
    const int last = result.shape.size() - 1;
    require(last >= 0 && result.shape[last] == whole_[whole_.size() - 1] && is_floating_point(result.dtype));
    if (last >= 0) result = {with_item(result.shape, last, 1), result.dtype};
  }
  return add({.kind = kind, .operand_count = 1, .operands = {x.id}, .dtype = dtype}, result);
}

Value Value::record(Formula formula, Value a, Value b, Value c, double p, double q) {
  const int count = visit_formula(formula, [](auto each) { return each.kInputs; });
  return current->map(
      {.formula = formula, .operand_count = count, .operands = {a.id, b.id, c.id}, .p = p, .q = q});
}

Value Value::rounded(Value x, DType dtype) {
  return current->unary(Kind::kRound, x, dtype);
}

Value Value::Team::sum(Value x) {
  return current->unary(Kind::kRowSum, x, kFloat32);
}

Value Value::Team::max(Value x) {
  return current->unary(Kind::kRowMax, x, kFloat32);
}

}  // namespace ad::detail::kernel
