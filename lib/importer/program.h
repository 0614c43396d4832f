// An exported program: a flat list of ATen operators, each with the modules that were running.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "importer/size.h"

namespace adtool::importer {

class Archive;
struct Node;

struct DType {
  const char* name;         // in ad::, or null if the runtime lacks the type
  const char* stored_name;  // in a safetensors file
  int bytes;
  bool is_real;
};

// By PyTorch's number for it in an archive.
const DType* dtype_numbered(std::int64_t number);
const DType* bool_dtype();

struct Value {
  std::size_t id = 0;
  const DType* dtype = nullptr;
  Sizes sizes = {};
  bool requires_grad = false;  // of an input or a weight
  std::string name = {};       // of an input or an output; the dotted path of a weight
  bool is_weight = false;      // a parameter, a buffer or a constant
  const Node* producer = nullptr;

  [[nodiscard]] int rank() const { return static_cast<int>(sizes.size()); }
};

struct Argument {
  enum class Kind : std::uint8_t { kNone, kTensor, kSize, kReal, kBool, kText, kDType, kList, kOther };

  Kind kind = Kind::kNone;
  const Value* tensor = nullptr;
  Size size = {};  // also a bool, and the number of a dtype
  double real = 0;
  std::string text = {};
  std::vector<Argument> items = {};

  static Argument of(const Value* tensor) { return {.kind = Kind::kTensor, .tensor = tensor}; }
  static Argument of_size(Size size) { return {.kind = Kind::kSize, .size = std::move(size)}; }
  static Argument of_real(double real) { return {.kind = Kind::kReal, .real = real}; }
  static Argument of_bool(bool flag) { return {.kind = Kind::kBool, .size = flag ? 1 : 0}; }
  static Argument of_text(std::string text) { return {.kind = Kind::kText, .text = std::move(text)}; }

  // If it is a constant.
  [[nodiscard]] std::optional<double> number() const;
};

// One call of a module.
struct Frame {
  std::string call, path, type;
};

struct Node {
  std::string op;     // without its overload: "add"
  std::string shown;  // as the archive has it: "aten.add_.Tensor"
  std::map<std::string, Argument> arguments = {};
  std::vector<const Value*> results = {};
  std::vector<Frame> stack = {};  // from the outermost module, without the root
  bool is_unseen = false;         // by autograd, under torch.no_grad()

  // Of kind kNone if it is not there.
  const Argument& operator[](const std::string& name) const;
  [[nodiscard]] const Value* tensor(const std::string& name) const { return (*this)[name].tensor; }
  // Nothing if it is there and no constant.
  [[nodiscard]] std::optional<double> number(const std::string& name, double absent) const;
  [[nodiscard]] std::vector<const Value*> operands() const;
  void replace_operands(const std::function<const Value*(const Value*)>& replacement);
  // Another operator in this one's place.
  [[nodiscard]] Node beside(std::string other_op, std::map<std::string, Argument> other_arguments,
                            std::vector<const Value*> other_results) const;
};

// Null unless there is a value, and it is a result of `op`.
const Node* made_by(const Value* value, const std::string& op);
// Whether both run in the same call of a module.
bool have_one_place(const Node& a, const Node& b);

// Where a weight's elements are in the archive.
struct Stored {
  const Value* value;
  std::string file;
  std::vector<std::int64_t> strides;
  std::int64_t offset;
};

// What cannot be imported, to be reported all at once.
class Obstacles {
 public:
  void add(const std::string& what, const std::vector<Frame>& stack);
  [[nodiscard]] bool is_empty() const { return places_.empty(); }
  void throw_if_any() const;

 private:
  std::map<std::string, std::vector<std::string>> places_;
};

struct Program {
  struct Range {
    std::int64_t least = 0;
    std::optional<std::int64_t> most;
  };

  struct Guard {
    std::string text;
    std::optional<Size> condition;  // if it is understood
  };

  std::vector<const Node*> nodes;
  std::vector<const Value*> inputs, outputs;
  std::vector<std::string> output_names;
  std::vector<Stored> weights;               // of those that are tied, the first
  std::map<std::string, Range> ranges;       // by symbol
  std::map<std::string, std::string> types;  // of the modules that run, by path
  Obstacles obstacles;
  std::vector<Guard> guards;
  std::set<std::string> warnings;

  Value* add(Value value);
  // Puts it at the end of `nodes`, with a new value like each of its results.
  const Node& append(Node node);

 private:
  std::deque<Value> values_;
  std::deque<Node> all_nodes_;
};

// A new node with the place of `like`, and a result with the type and shape of `result`. It goes to the end
// of `nodes`.
const Value* append(Program& program, const Node& like, std::string op,
                    std::map<std::string, Argument> arguments, const Value& result);

// The nodes that `outputs` need, and those that change a buffer.
std::vector<const Node*> needed(const std::vector<const Node*>& nodes,
                                const std::vector<const Value*>& outputs);

// Rebuilds the nodes in order. `rewrite` gets each with its operands up to date, and either appends others
// and returns what stands for its results, or returns nothing to keep it.
using Rewrite = std::function<std::optional<std::vector<const Value*>>(const Node&)>;
void rewrite_nodes(Program& program, const Rewrite& rewrite);

void read_program(const Archive& archive, Program& program);
// Refuses the writes under torch.no_grad() that would change a gradient.
void settle_unseen_writes(Program& program);
// These replace an operator by several. What they cannot is left, to be reported.
void expand_einsum(Program& program);
void expand_recurrent(Program& program);
// Replaces operators that write in place.
void remove_mutation(Program& program);
// Brings operators to the few forms that operators.cpp spells, and finds larger ones among them.
void simplify(Program& program);
// Works out the masks that depend only on sizes.
void simplify_masks(Program& program);
void simplify_losses(Program& program);

}  // namespace adtool::importer
