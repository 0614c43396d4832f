// Each rewrite keeps the values and the gradient, up to rounding.
#include <algorithm>
#include <cmath>
#include <set>

#include "importer/aliasing.h"

namespace adtool::importer {
namespace {

using Results = std::optional<std::vector<const Value*>>;
using Kind = Argument::Kind;

// The result's own shape and type say all that the arguments of these do.
const std::set<std::string> kCopies = {"alias",      "clone",           "contiguous",
                                       "lift_fresh", "lift_fresh_copy", "requires_grad"};
const std::set<std::string> kReshapes = {"view",    "reshape",   "_unsafe_view", "flatten",   "unflatten",
                                         "squeeze", "unsqueeze", "view_as",      "reshape_as"};
const std::set<std::string> kExpands = {"expand", "expand_as", "broadcast_to"};
const std::set<std::string> kCasts = {"to", "_to_copy", "type_as"};
const std::set<std::string> kSplits = {"split", "split_with_sizes", "chunk", "unbind"};

// The `x` of `x OP constant`.
const Value* beside(const Value* value, const std::string& op, double constant) {
  const Node* node = made_by(value, op);
  if (node == nullptr || node->number("alpha", 1) != 1) return nullptr;
  const std::optional<double> given = (*node)[op == "pow" ? "exponent" : "other"].number();
  return given && std::abs(*given - constant) <= 1e-9 * constant ? node->tensor("self") : nullptr;
}

// Calls `match` with the two tensors of a sum or a product, in either order.
bool either_way(const Node* node, const std::function<bool(const Value*, const Value*)>& match) {
  if (node == nullptr || node->number("alpha", 1) != 1) return false;
  const Value* a = node->tensor("self");
  const Value* b = node->tensor("other");
  return a != nullptr && b != nullptr && (match(a, b) || match(b, a));
}

class Simplifier {
 public:
  explicit Simplifier(Program& program) : program_(program) {
    for (const Stored& weight : program.weights) {
      if (weight.value->requires_grad) varied_.insert(weight.value);
    }
    for (const Value* input : program.inputs) {
      if (input->requires_grad) varied_.insert(input);
    }
  }

  Results rewrite(const Node& node) {
    for (; seen_ < program_.nodes.size(); ++seen_) {
      const Node& done = *program_.nodes[seen_];
      if (done.op != "detach" &&
          std::ranges::any_of(done.operands(), [&](auto* each) { return varied_.contains(each); }))
        varied_.insert(done.results.begin(), done.results.end());
    }
    node_ = &node;
    if (node.results.size() != 1 || kSplits.contains(node.op)) return of_several();
    const Value* result = of_one();
    return result != nullptr ? Results({result}) : std::nullopt;
  }

 private:
  const Value* add(std::string op, std::map<std::string, Argument> arguments, const Value& result) {
    return append(program_, *node_, std::move(op), std::move(arguments), result);
  }

  const Value* cast(const Value* x, const DType* dtype) {
    return x->dtype == dtype ? x
                             : add("to", {{"self", Argument::of(x)}}, {.dtype = dtype, .sizes = x->sizes});
  }

  // `op` is "reshape" or "expand".
  const Value* shaped(const std::string& op, const Value* x, const Value& result) {
    if (const Node* before = made_by(x, op); before != nullptr && have_one_place(*before, *node_))
      x = before->tensor("self");
    return x->sizes == result.sizes ? x : add(op, {{"self", Argument::of(x)}}, result);
  }

  // A product whose rows are only flattened for it.
  const Value* unflattened_product(const Value* x, const Value& result) {
    const Node* product = made_by(x, "linear");
    const Node* flat = product != nullptr ? made_by(product->tensor("input"), "reshape") : nullptr;
    if (flat == nullptr || !have_one_place(*flat, *node_)) return nullptr;
    const Value* rows = flat->tensor("self");
    if (rows->rank() == 0 || rows->rank() != result.rank() || x->rank() == 0 ||
        x->sizes.back() != result.sizes.back() ||
        !std::equal(rows->sizes.begin(), rows->sizes.end() - 1, result.sizes.begin()))
      return nullptr;
    std::map<std::string, Argument> arguments = product->arguments;
    arguments["input"] = Argument::of(rows);
    return add("linear", std::move(arguments), result);
  }

  const Value* as_linear(const Value& result) {
    const Node& node = *node_;
    const Value* bias = node.tensor("self");
    const Value* weight = node.tensor("mat2");
    if (bias == nullptr || weight == nullptr || weight->rank() != 2 ||
        bias->sizes != Sizes{weight->sizes[1]} || node.number("alpha", 1) != 1 || node.number("beta", 1) != 1)
      return nullptr;
    const Node* turned = made_by(weight, "permute") != nullptr ? weight->producer : made_by(weight, "t");
    const bool is_turned =
        turned != nullptr && (turned->op == "t" || ((*turned)["dims"].items.size() == 2 &&
                                                    (*turned)["dims"].items[0].number() == 1));
    return add("linear",
               {{"input", node["mat1"]},
                {"weight", is_turned ? (*turned)["self"] : node["mat2"]},
                {"bias", node["self"]},
                {"transposed", Argument::of_bool(!is_turned)}},
               result);
  }

  // 0.5 x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3)))
  const Value* as_gelu(const Value& result) {
    const Value* x = nullptr;
    const bool matches = either_way(node_, [&](const Value* half, const Value* gate) {
      x = beside(half, "mul", 0.5);
      const Node* tanh = made_by(beside(gate, "add", 1), "tanh");
      return x != nullptr && tanh != nullptr &&
             either_way(made_by(beside(tanh->tensor("self"), "mul", 0.7978845608028654), "add"),
                        [&](const Value* a, const Value* b) {
                          return a == x && beside(beside(b, "mul", 0.044715), "pow", 3) == x;
                        });
    });
    return matches && x->dtype == result.dtype
               ? add("gelu", {{"self", Argument::of(x)}, {"approximate", Argument::of_text("tanh")}}, result)
               : nullptr;
  }

  // x rsqrt(mean(x^2) + eps), and then its product with a weight.
  const Value* as_rms_norm(const Value& result) {
    std::map<std::string, Argument> arguments;
    const bool matches = either_way(node_, [&](const Value* x, const Value* other) {
      if (x->dtype != result.dtype || other->dtype != result.dtype || x->rank() == 0) return false;
      if (const Node* norm = made_by(x, "rms_norm")) {
        arguments = norm->arguments;
        return !arguments.contains("normalized_shape") && other->sizes == Sizes{x->sizes.back()} &&
               have_one_place(*norm, *node_) && arguments.emplace("weight", Argument::of(other)).second;
      }
      const Node* root = made_by(other, "rsqrt");
      const Node* sum = root != nullptr ? made_by(root->tensor("self"), "add") : nullptr;
      const Node* mean =
          sum != nullptr && sum->number("alpha", 1) == 1 ? made_by(sum->tensor("self"), "mean") : nullptr;
      if (mean == nullptr || beside(mean->tensor("self"), "pow", 2) != x || mean->number("keepdim", 0) != 1)
        return false;
      const std::vector<Argument>& dims = (*mean)["dim"].items;
      arguments = {{"input", Argument::of(x)}, {"eps", (*sum)["other"]}};
      return dims.size() == 1 && (dims[0].number() == -1 || dims[0].number() == x->rank() - 1) &&
             (*sum)["other"].number() >= 0;
    });
    return matches ? add("rms_norm", std::move(arguments), result) : nullptr;
  }

  // The runtime's attention repeats the heads of keys and values itself.
  const Value* with_grouped_heads(const Value& result) {
    const auto before_repeating = [](const Value* heads) -> const Value* {
      const Node* merged = made_by(heads, "reshape");
      const Node* expanded = merged != nullptr ? made_by(merged->tensor("self"), "expand") : nullptr;
      const Node* parted = expanded != nullptr ? made_by(expanded->tensor("self"), "reshape") : nullptr;
      if (parted == nullptr || heads->rank() != 4 || parted->tensor("self")->rank() != 4 ||
          expanded->results[0]->rank() != 5)
        return nullptr;
      const Sizes& all = heads->sizes;
      const Size& few = parted->tensor("self")->sizes[1];
      const bool fits =
          parted->tensor("self")->sizes == Sizes{all[0], few, all[2], all[3]} &&
          parted->results[0]->sizes == Sizes{all[0], few, 1, all[2], all[3]} &&
          expanded->results[0]->sizes == Sizes{all[0], few, expanded->results[0]->sizes[2], all[2], all[3]};
      return fits ? parted->tensor("self") : nullptr;
    };
    const Value* keys = before_repeating(node_->tensor("key"));
    const Value* values = before_repeating(node_->tensor("value"));
    if (keys == nullptr || values == nullptr || keys->sizes[1] != values->sizes[1]) return nullptr;
    std::map<std::string, Argument> arguments = node_->arguments;
    arguments["key"] = Argument::of(keys);
    arguments["value"] = Argument::of(values);
    return add(node_->op, std::move(arguments), result);
  }

  // The operand, where the operator leaves it as it is.
  [[nodiscard]] const Value* unchanged(const Value& result) const {
    const Node& node = *node_;
    const Value* x =
        node.op == "dropout" || node.op == "feature_dropout" ? node.tensor("input") : node.tensor("self");
    if (x == nullptr || x->dtype != result.dtype || x->sizes != result.sizes) return nullptr;
    const std::optional<double> other = node["other"].number();
    const bool is_idle =
        kCopies.contains(node.op) || node.op == "slice" ||
        ((node.op == "detach" || node.op == "lost_setting") && !varied_.contains(x)) ||
        (node.op.ends_with("dropout") && (node.number("train", 0) == 0 || node.number("p", 0) == 0)) ||
        ((node.op == "add" || node.op == "sub") && other == 0) ||
        ((node.op == "mul" || node.op == "div") && other == 1 && node["rounding_mode"].kind == Kind::kNone);
    return is_idle ? x : nullptr;
  }

  const Value* of_one() {
    const Node& node = *node_;
    const Value& result = *node.results[0];
    if (const Value* same = unchanged(result)) return same;
    if (node.op == "addmm") return as_linear(result);
    if (node.op == "scaled_dot_product_attention") return with_grouped_heads(result);
    const Value* x = node.tensor("self");
    if (x == nullptr) return nullptr;
    if (kCasts.contains(node.op)) return cast(x, result.dtype);
    if (kExpands.contains(node.op)) return shaped("expand", x, result);
    if (kReshapes.contains(node.op) && x->dtype == result.dtype) {
      const Value* product = unflattened_product(x, result);
      return product != nullptr ? product : shaped("reshape", x, result);
    }
    if (const Value* source = node.op == "copy"   ? node.tensor("src")
                              : node.op == "fill" ? node.tensor("value")
                                                  : nullptr)
      return shaped("expand", cast(source, result.dtype), result);
    std::map<std::string, Argument> arguments = node.arguments;
    if (is_factory(node.op)) {
      arguments.erase("self");
      return add(node.op, std::move(arguments), result);
    }
    if (node.op == "mul") {
      if (const Value* gelu = as_gelu(result)) return gelu;
      if (const Value* norm = as_rms_norm(result)) return norm;
    }
    // `sum(x, dtype=...)`, and integers that a number makes real.
    const bool is_promoted = result.dtype->is_real && std::ranges::none_of(node.operands(), [](auto* each) {
                               return each->dtype->is_real;
                             });
    if (node.op == "view" || (node["dtype"].kind != Kind::kDType && !is_promoted)) return nullptr;
    arguments["self"] = Argument::of(cast(x, result.dtype));
    arguments.erase("dtype");
    return add(node.op, std::move(arguments), result);
  }

  Results of_pieces(const Value* x, int dim) {
    constexpr std::size_t kMostBindings = 8;
    const std::vector<const Value*>& pieces = node_->results;
    const auto is_like_first = [&](const Value* piece) { return piece->sizes == pieces[0]->sizes; };
    const std::map<std::string, Argument> along = {{"self", Argument::of(x)},
                                                   {"dim", Argument::of_size(dim)}};
    if (node_->op != "unbind" && pieces.size() > 1 && pieces.size() <= kMostBindings &&
        std::ranges::all_of(pieces, is_like_first))
      return program_.append(node_->beside("equal_pieces", along, pieces)).results;
    std::vector<const Value*> results;
    Size start;
    for (const Value* piece : pieces) {
      std::map<std::string, Argument> arguments = along;
      if (node_->op == "unbind") {
        arguments["index"] = Argument::of_size(std::ssize(results));
      } else {
        arguments["start"] = Argument::of_size(start);
        arguments["length"] = Argument::of_size(piece->sizes.at(dim));
        start = sum_of(start, piece->sizes.at(dim));
      }
      results.push_back(add(node_->op == "unbind" ? "select" : "narrow", std::move(arguments), *piece));
    }
    return results;
  }

  Results of_several() {
    const Node& node = *node_;
    const Value* x = node.tensor("self");
    const std::optional<double> dim = node.number("dim", 0);
    if (kSplits.contains(node.op) && x != nullptr && dim && std::abs(*dim) <= x->rank())
      return of_pieces(x, static_cast<int>(*dim < 0 ? *dim + x->rank() : *dim));
    if (node.op == "broadcast_tensors" && node["tensors"].items.size() == node.results.size()) {
      std::vector<const Value*> expanded;
      for (const Value* operand : node.operands())
        expanded.push_back(shaped("expand", operand, *node.results.at(expanded.size())));
      return expanded;
    }
    if ((node.op == "max" || node.op == "min") && node.results.size() == 2) {
      std::map<std::string, Argument> arguments = node.arguments;
      const Value* positions = add("arg" + node.op, arguments, *node.results[1]);
      arguments["positions"] = Argument::of(positions);
      return Results({add("at_positions", std::move(arguments), *node.results[0]), positions});
    }
    if (node.op == "_native_batch_norm_legit_functional" && node.results.size() == 5) {
      const Value* normed = add("batch_norm", node.arguments, *node.results[0]);
      return Results({normed, node.results[1], node.results[2], node.tensor("running_mean"),
                      node.tensor("running_var")});
    }
    return std::nullopt;
  }

  Program& program_;
  const Node* node_ = nullptr;
  std::set<const Value*> varied_;
  std::size_t seen_ = 0;
};

}  // namespace

void simplify(Program& program) {
  Simplifier simplifier(program);
  rewrite_nodes(program, [&](const Node& node) { return simplifier.rewrite(node); });
  std::erase_if(program.nodes, [](const Node* node) {
    return node->op == "update" && node->tensor("self") == node->tensor("value");
  });
  program.nodes = needed(program.nodes, program.outputs);
}

}  // namespace adtool::importer
