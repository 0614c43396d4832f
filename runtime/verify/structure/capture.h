// Runs tensor code with no arithmetic and no memory, and keeps its operators and what they would compute.
#pragma once

#include <functional>
#include <string>

#include "kernels.h"
#include "source_lines.h"
#include "tensor/observer.h"

namespace ad::detail::verify::structure {

// One call of an operator or a rule.
struct Operation {
  struct View {
    Id source;  // the whole allocation
    Id values;
    Shape shape;
  };

  std::string name;
  Stack stack;  // for a rule on the tape, that of its operator
  Accesses accesses = {};
  std::vector<View> views = {};
};

struct Trace {
  std::vector<Operation> operations;
  std::optional<std::string> error;  // that the last of them threw
};

// Stands in for both devices while it lives. Tensors made meanwhile must not be used afterwards.
class Capture final : private Observer {
 public:
  Capture(Graph& graph, bool sees_host);

  // A tensor of the same type, shape and strides, whose elements are the symbol of that name. `values` are in
  // row-major order.
  Tensor symbolic(const Tensor& like, const std::string& name, Graph::Source values);
  // In row-major order.
  Id values_of(const Tensor& x);
  SymbolicBackend& backend() { return backend_; }

  // Keeps a std::exception or a crash in the trace, and lets OutOfReach pass with the line that caused it.
  // Only for a child process.
  Trace trace(bool is_on_tape, const std::function<void()>& work);

 private:
  void exposed(const Tensor& x, bool for_writing) override;
  void entered(const char* name) override;
  void viewed(const Tensor& view) override;

  std::uint32_t recorded() override;
  void reversing(std::uint32_t tag) override;

  Graph& graph_;
  Memory memory_;
  SymbolicBackend backend_;
  Substitution cpu_, cuda_;
  Trace* trace_ = nullptr;
  bool is_on_tape_ = false;
  std::vector<Stack> tape_stacks_;
  std::optional<std::uint32_t> reversed_;
};

}  // namespace ad::detail::verify::structure
