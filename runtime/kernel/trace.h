// The instructions that a run of a kernel's body leaves, with the shape and dtype that the operators would
// give each result.
#pragma once

#include <vector>

#include "ad/detail/kernel/tracing.h"
#include "backend/fused_kernels.h"

namespace ad::detail::kernel {

struct Inferred {
  Shape shape = {};
  DType dtype = kFloat32;
  const Tensor* model = nullptr;  // whose layout it would have
  bool is_number = false;
};

class Trace {
 public:
  // Every value broadcasts to `whole`. Without `infers`, inferred() means nothing.
  Trace(const Shape& whole, bool infers);

  // Runs the body, whose inputs come from `load`.
  void run(const Body& body, Argument* arguments);
  Value load(int array, int piece, const Inferred& inferred);
  Value zero();

  // Whether a kernel that runs the program computes what the operators would.
  [[nodiscard]] bool is_faithful() const { return is_faithful_; }
  [[nodiscard]] const std::vector<Instruction>& program() const { return program_; }
  [[nodiscard]] const std::vector<Inferred>& inferred() const { return inferred_; }

 private:
  friend struct Value;

  Value map(Instruction instruction);
  Value unary(Instruction::Kind kind, Value x, DType dtype);
  Value add(const Instruction& instruction, const Inferred& inferred);
  Inferred infer(const Instruction& instruction);
  [[nodiscard]] bool compares_alike(int a, int b) const;
  void require(bool condition) { is_faithful_ = is_faithful_ && condition; }

  Shape whole_;
  bool infers_;
  bool is_faithful_ = true;
  std::vector<Instruction> program_;
  std::vector<Inferred> inferred_;
};

}  // namespace ad::detail::kernel
