// Element-wise work that one kernel could do, as a graph.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "optimize/context.h"
#include "optimize/operations.h"

namespace adtool::optimize {

struct Node {
  enum class Kind : std::uint8_t {
    kTensor,    // an input
    kNumber,    // an input
    kConstant,  // a number that the kernel spells out
    kChunks,    // an input that is cut up by `call`
    kPiece,     // of its operand, a kChunks
    kOperation,
    kJoined,  // its operands, put together by `call`
  };

  Kind kind = Kind::kOperation;
  ir::ExprPtr value = {};  // of an input or a constant
  ir::ExprPtr call = {};
  Operation operation = {};
  std::vector<int> operands = {};
  std::int64_t dim = 0;   // of kChunks and kJoined
  std::size_t piece = 0;  // its number

  std::string name = {};
  bool is_named = false;  // by the user
  bool is_active = false;
  std::shared_ptr<const ir::Origin> origin = {};

  [[nodiscard]] bool is_input() const {
    return kind == Kind::kTensor || kind == Kind::kNumber || kind == Kind::kChunks;
  }
};

// Each node comes after its operands.
struct Chain {
  std::string stem;  // for names
  const ir::Type* tensor = nullptr;
  std::vector<Node> nodes = {};
  std::vector<int> outputs = {};

  // In the order of a kernel's parameters: active tensors, other tensors, numbers.
  [[nodiscard]] std::vector<int> inputs() const;
};

// What a chain's derivative reads.
struct Reads {
  std::vector<bool> by_rules;   // of each node: whether the operators' own rules would
  std::vector<bool> by_kernel;  // or whether the kernel does, which computes the others again
};

Reads reads_of(const Chain& chain);

// Returns the function, known by its rule, that launches the kernel. It takes the chain's inputs.
const ir::Function* write_kernel(Context& context, const Chain& chain, const std::string& description);

}  // namespace adtool::optimize
