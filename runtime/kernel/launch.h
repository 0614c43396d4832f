// One run of a kernel's body: its arguments, its trace, and the arrays that the backend gets.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernel/trace.h"

namespace ad::detail::kernel {

// What all values of a kernel have in common.
struct Box {
  Shape shape;
  Device device = kCpu;
  bool is_float64 = false;
};

// An input or an output of the body.
struct Port {
  Spec spec = {};
  const Tensor* tensor = nullptr;  // null for a Spec, an empty seed and an output that is not wanted
  double scale = 1;
  bool adds = false;
};

// The shape of one chunk, or nothing if the chunks would not be equal.
std::optional<Shape> piece_shape(const Parameter& parameter, const Shape& shape);
// The reverse, or nothing if there is no such dimension.
std::optional<Shape> joined_shape(const Parameter& parameter, const Shape& piece);

// Contiguous, or with its dimensions in the order of a model of the same rank.
Shape strides_after(const Shape& shape, const Tensor* model);

class Launch {
 public:
  // The operands go to the first inputs and numbers, and the seeds to the inputs after them. Throws unless
  // they and `outputs` are what the body takes.
  Launch(const Body& body, std::span<const Operand> operands, std::span<const Tensor> seeds,
         std::size_t outputs);

  // Nothing if no kernel can take the operands.
  [[nodiscard]] std::optional<Box> find_box() const;
  // Returns whether the trace is faithful.
  bool trace(const Box& box, bool infers);
  // After a trace that infers. Nothing if the results cannot come from a kernel.
  [[nodiscard]] std::optional<std::vector<Inferred>> results(const Box& box) const;
  // Returns false, with nothing written, if the backend declines.
  bool run(const Description& kernel, const Box& box, bool is_backward);

  // Positions among the body's parameters.
  [[nodiscard]] const std::vector<int>& inputs() const { return inputs_; }
  [[nodiscard]] const std::vector<int>& outputs() const { return outputs_; }
  [[nodiscard]] const Parameter& parameter(int position) const { return body_.parameters[position]; }
  [[nodiscard]] Port& port(int position) { return ports_[position]; }
  [[nodiscard]] std::span<const Value> values(int position) const {
    return std::span(arguments_[position].pieces).first(parameter(position).pieces);
  }
  [[nodiscard]] const Instruction& instruction(Value value) const { return trace_->program()[value.id]; }

 private:
  [[nodiscard]] bool has_rows() const;
  std::vector<KernelArray> arrays_over(const Shape& shape);

  const Body& body_;
  std::vector<Argument> arguments_;
  std::vector<Port> ports_;
  std::vector<int> inputs_, outputs_;
  std::optional<Trace> trace_;
};

// Throws unless the operands are of the kinds that the plain form takes.
void check_operands(const Description& kernel, std::span<const Operand> operands, bool takes_specs);

}  // namespace ad::detail::kernel
