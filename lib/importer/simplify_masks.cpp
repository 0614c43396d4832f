// Libraries build even a plain causal mask from positions, by some thirty operators. Integers that are linear
// in their own position are followed exactly, for all sizes, so that attention can use its fused kernels.
#include <algorithm>
#include <cmath>
#include <utility>

#include "importer/program.h"

namespace adtool::importer {
namespace {

constexpr std::int64_t kLargest = std::int64_t{1} << 30;

// An integer element is `constant + slopes . position`. A bool is whether that is at least zero.
struct Form {
  std::vector<std::int64_t> slopes;
  std::int64_t constant = 0;

  [[nodiscard]] bool is_constant() const { return std::ranges::count(slopes, 0) == std::ssize(slopes); }
  [[nodiscard]] bool always_holds() const {
    return constant >= 0 && std::ranges::all_of(slopes, [](auto each) { return each >= 0; });
  }
  [[nodiscard]] bool never_holds() const {
    return constant < 0 && std::ranges::all_of(slopes, [](auto each) { return each <= 0; });
  }
};

using Maybe = std::optional<Form>;

Form truth(bool holds) {
  return {{}, holds ? 0 : -1};
}

// a + factor * b + constant, broadcast.
Maybe combined(Maybe a, std::int64_t factor, const Maybe& b, std::int64_t constant = 0) {
  if (!a || !b) return std::nullopt;
  if (a->slopes.size() < b->slopes.size())
    a->slopes.insert(a->slopes.begin(), b->slopes.size() - a->slopes.size(), 0);
  for (std::size_t i = 1; i <= b->slopes.size(); ++i)
    a->slopes[a->slopes.size() - i] += factor * b->slopes[b->slopes.size() - i];
  a->constant += factor * b->constant + constant;
  return a;
}

std::optional<std::int64_t> integer(std::optional<double> number) {
  return number && *number == std::floor(*number) && std::abs(*number) < kLargest
             ? std::optional(static_cast<std::int64_t>(*number))
             : std::nullopt;
}

class Follower {
 public:
  explicit Follower(Program& program) : program_(program) {}

  std::optional<std::vector<const Value*>> rewrite(const Node& node) {
    if (node.results.size() != 1) return std::nullopt;
    const Value& like = *node.results[0];
    const Value* result = simpler(node, like);
    if (result == nullptr) result = append(program_, node, node.op, node.arguments, like);
    if (Maybe form = like.dtype->is_real ? std::nullopt : follow(node, like)) {
      form->slopes.insert(form->slopes.begin(),
                          std::max<std::ptrdiff_t>(like.rank() - std::ssize(form->slopes), 0), 0);
      bool is_small = std::abs(form->constant) < kLargest && std::ssize(form->slopes) == like.rank();
      for (int i = 0; is_small && i < like.rank(); ++i) {
        if (like.sizes[i] == 1) form->slopes[i] = 0;
        is_small = std::abs(form->slopes[i]) < kLargest;
      }
      if (is_small) forms_[result] = *form;
    }
    return {{result}};
  }

 private:
  [[nodiscard]] Maybe form_of(const Value* value) const {
    const auto found = forms_.find(value);
    return found != forms_.end() ? Maybe(found->second) : std::nullopt;
  }

  [[nodiscard]] Maybe test(const Value* value) const {
    return value != nullptr && value->dtype == bool_dtype() ? form_of(value) : std::nullopt;
  }

  [[nodiscard]] Maybe number(const Argument& argument) const {
    if (const auto constant = integer(argument.number())) return Form{{}, *constant};
    Maybe form = form_of(argument.tensor);
    if (!form || argument.tensor->dtype != bool_dtype()) return form;
    return form->always_holds() || form->never_holds() ? Maybe(Form{{}, form->always_holds() ? 1 : 0})
                                                       : std::nullopt;
  }

  // Only dimensions of size 1 come and go.
  static Maybe reshaped(const Form& form, const Sizes& from, const Sizes& to) {
    if (form.is_constant()) return Form{{}, form.constant};
    Form result{{}, form.constant};
    std::size_t next = 0;
    for (const Size& size : to) {
      while (size != 1 && next < from.size() && from[next] == 1) ++next;
      if (size != 1 && (next == from.size() || from[next] != size)) return std::nullopt;
      result.slopes.push_back(size == 1 ? 0 : form.slopes[next++]);
    }
    return result;
  }

  [[nodiscard]] Maybe compared(const Node& node) const {
    const Maybe excess = combined(number(node["self"]), -1, number(node["other"]));
    if (node.op == "ge" || node.op == "gt") return combined(Form{}, 1, excess, node.op == "gt" ? -1 : 0);
    if (node.op == "le" || node.op == "lt") return combined(Form{}, -1, excess, node.op == "lt" ? -1 : 0);
    return excess && excess->is_constant() ? Maybe(truth((excess->constant == 0) == (node.op == "eq")))
                                           : std::nullopt;
  }

  [[nodiscard]] Maybe along_dimension(const Node& node, Form form, int dim) const {
    const std::int64_t slope = form.slopes[dim];
    if (node.op == "slice") {
      const std::int64_t start = integer(node.number("start", 0)).value_or(-1);
      form.constant += slope * start;
      return start >= 0 && node.number("step", 1) == 1 ? Maybe(form) : std::nullopt;
    }
    // The first difference is to the element that is put in front.
    form.slopes[dim] = 0;
    const Maybe first = combined(form, -1, number(node["prepend"]));
    const bool is_even = first && first->is_constant() && first->constant == slope &&
                         node.tensor("prepend")->rank() > dim && node.tensor("prepend")->sizes[dim] == 1 &&
                         node.number("n", 1) == 1 && node.tensor("append") == nullptr;
    return is_even ? Maybe(Form{{}, slope}) : std::nullopt;
  }

  [[nodiscard]] Maybe follow(const Node& node, const Value& result) const {
    const std::string& op = node.op;
    const bool is_bool = result.dtype == bool_dtype();
    if (op == "ge" || op == "gt" || op == "le" || op == "lt" || op == "eq" || op == "ne")
      return compared(node);
    if (op == "ones" || op == "new_ones" || op == "ones_like") return is_bool ? truth(true) : Form{{}, 1};
    if (op == "arange") {
      const auto start = integer(node.number("start", 0));
      const auto step = integer(node.number("step", 1));
      return start && step ? Maybe(Form{{*step}, *start}) : std::nullopt;
    }
    if (op == "__and__" || op == "bitwise_and" || op == "logical_and") {
      const Maybe a = test(node.tensor("self"));
      const Maybe b = test(node.tensor("other"));
      return a && a->always_holds() ? b : b && b->always_holds() ? a : std::nullopt;
    }
    const Value* x = node.tensor("self");
    const Maybe form = form_of(x);
    if (!form) return std::nullopt;
    const Maybe amount = number(node["self"]);
    if (op == "expand" || (op == "index" && form->is_constant()))
      return op == "expand" ? *form : Form{{}, form->constant};
    if (op == "reshape") return reshaped(*form, x->sizes, result.sizes);
    if (op == "tril" && is_bool && form->always_holds())
      return combined(Form{{1, -1}}, 1,
                      node["diagonal"].kind == Argument::Kind::kNone ? Form{} : number(node["diagonal"]));
    if (op == "cumsum" && amount && amount->is_constant() && amount->constant == 0) return Form{};
    if ((op == "add" || op == "sub") && !is_bool && node.number("alpha", 1) == 1)
      return combined(amount, op == "add" ? 1 : -1, number(node["other"]));
    std::int64_t dim = integer(node.number("dim", op == "diff" ? -1 : 0)).value_or(kLargest);
    if (dim < 0) dim += x->rank();
    if ((op == "slice" || (op == "diff" && !is_bool && node.tensor("prepend") != nullptr)) && dim >= 0 &&
        dim < x->rank())
      return along_dimension(node, *form, static_cast<int>(dim));
    return std::nullopt;
  }

  // Whether `x[indices]` is all of x, in order.
  [[nodiscard]] bool takes_all(const Value* x, const std::vector<Argument>& indices,
                               const Value& result) const {
    if (std::ssize(indices) != x->rank()) return false;
    std::ptrdiff_t before = -1;
    Sizes shape(result.sizes.size(), 1);
    for (int i = 0; i < x->rank(); ++i) {
      const Maybe form = indices[i].tensor != nullptr && indices[i].tensor->rank() == result.rank()
                             ? number(indices[i])
                             : std::nullopt;
      if (!form || form->constant != 0 || std::ranges::count(form->slopes, 0) != result.rank() - 1)
        return false;
      const std::ptrdiff_t dim = std::ranges::find(form->slopes, 1) - form->slopes.begin();
      if (dim <= std::exchange(before, dim) || dim >= result.rank()) return false;
      shape[dim] = x->sizes[i];
    }
    return shape == result.sizes;
  }

  const Value* attention(const Node& node, const Value& result) {
    const Value* mask = node.tensor("attn_mask");
    while (made_by(mask, "expand") != nullptr) mask = mask->producer->tensor("self");
    if (mask == nullptr) return nullptr;
    std::map<std::string, Argument> arguments = node.arguments;
    arguments["attn_mask"] = Argument::of(mask);
    const Maybe form = test(mask);
    const Maybe rest = combined(form, -1, Form{{1, -1}});
    const bool is_causal = rest && rest->is_constant() && rest->constant == 0;
    if (is_causal) arguments["is_causal"] = Argument::of_bool(true);
    if (is_causal || (form && form->always_holds())) arguments.erase("attn_mask");
    return append(program_, node, node.op, std::move(arguments), result);
  }

  const Value* simpler(const Node& node, const Value& result) {
    if (node.op == "scaled_dot_product_attention") return attention(node, result);
    if (node.op == "index" && node.tensor("self") != nullptr &&
        takes_all(node.tensor("self"), node["indices"].items, result))
      return append(program_, node, "reshape", {{"self", node["self"]}}, result);
    if (node.op != "__and__" && node.op != "bitwise_and") return nullptr;
    for (const auto& [ours, other] : {std::pair("self", "other"), std::pair("other", "self")}) {
      const Maybe form = test(node.tensor(ours));
      if (form && form->always_holds() && node.tensor(other) != nullptr &&
          node.tensor(other)->dtype == bool_dtype())
        return append(program_, node, "expand", {{"self", node[other]}}, result);
    }
    return nullptr;
  }

  Program& program_;
  std::map<const Value*, Form> forms_;
};

}  // namespace

void simplify_masks(Program& program) {
  Follower follower(program);
  rewrite_nodes(program, [&](const Node& node) { return follower.rewrite(node); });
  program.nodes = needed(program.nodes, program.outputs);
}

}  // namespace adtool::importer
