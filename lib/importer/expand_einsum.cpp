// Spells an einsum as sums, permutations and products of two operands at a time, from the left.
#include <algorithm>

#include <llvm/ADT/StringExtras.h>

#include "importer/program.h"

namespace adtool::importer {
namespace {

// A letter for each dimension. Those under an ellipsis get digits, which count from its end.
using Labels = std::string;

struct Operand {
  const Value* value;
  Labels labels;

  [[nodiscard]] const Size& size(char label) const { return value->sizes.at(labels.find(label)); }
  [[nodiscard]] Sizes sizes(const Labels& chosen) const {
    Sizes all;
    for (const char label : chosen) all.push_back(size(label));
    return all;
  }
};

const Labels kEllipsis = "76543210";

Labels among(Labels labels, const Labels& others, bool is_wanted = true) {
  std::erase_if(labels, [&](char label) { return (others.find(label) != Labels::npos) != is_wanted; });
  return labels;
}

Labels with_ellipsis(llvm::StringRef term, const Labels& dots) {
  const auto [before, after] = term.split("...");
  return before.str() + (term.contains("...") ? dots : "") + after.str();
}

bool has_repeats(const Labels& labels) {
  return std::ranges::any_of(labels, [&](char label) { return std::ranges::count(labels, label) > 1; });
}

// What an equation without an arrow means.
Labels implicit_output(Labels all) {
  const Labels dots = among(kEllipsis, all);
  std::ranges::sort(all);
  Labels output = dots;
  for (const char label : among(all, dots, false)) {
    if (std::ranges::count(all, label) == 1) output += label;
  }
  return output;
}

// A length of 1 may stand beside another only where the output has the letter.
bool sums_are_even(const std::vector<Operand>& operands, const Labels& output) {
  std::map<char, bool> is_one;
  for (const Operand& operand : operands) {
    for (const char label : among(operand.labels, output, false)) {
      const bool own = operand.size(label) == 1;
      if (is_one.try_emplace(label, own).first->second != own) return false;
    }
  }
  return true;
}

class Expansion {
 public:
  Expansion(Program& program, const Node& node) : program_(program), node_(node) {}

  // Null if it is not supported.
  const Value* run() {
    std::string equation = node_["equation"].text;
    std::erase(equation, ' ');
    const auto [inputs, wanted] = llvm::StringRef(equation).split("->");
    const std::vector<const Value*> tensors = node_.operands();
    std::vector<Operand> operands;
    Labels all;
    for (const llvm::StringRef term : llvm::split(inputs, ',')) {
      const Value* value = tensors.at(operands.size());
      const std::size_t hidden =
          std::min(value->sizes.size() - with_ellipsis(term, "").size(), kEllipsis.size());
      const Labels labels = with_ellipsis(term, kEllipsis.substr(kEllipsis.size() - hidden));
      if (std::ssize(labels) != value->rank() || has_repeats(labels) || !value->dtype->is_real)
        return nullptr;
      operands.push_back({value, labels});
      all += labels;
    }
    const Labels output =
        inputs.size() < equation.size() ? with_ellipsis(wanted, among(kEllipsis, all)) : implicit_output(all);
    if (operands.size() != tensors.size() || !sums_are_even(operands, output)) return nullptr;
    Operand result = operands.at(0);
    all.erase(0, result.labels.size());
    for (std::size_t i = 1; i < operands.size(); ++i) {
      all.erase(0, operands[i].labels.size());
      result = product(result, operands[i], all + output);
    }
    return permuted(summed(result, output), output);
  }

 private:
  const Value* add(std::string op, std::map<std::string, Argument> arguments, Sizes sizes) {
    return append(program_, node_, std::move(op), std::move(arguments),
                  {.dtype = node_.results.at(0)->dtype, .sizes = std::move(sizes)});
  }

  // `op` on the dimensions `chosen` of `x`.
  const Value* along(const char* op, const char* argument, const Operand& x, const Labels& chosen,
                     const Labels& result) {
    Argument dims{.kind = Argument::Kind::kList};
    for (const char label : chosen)
      dims.items.push_back(Argument::of_size(static_cast<std::int64_t>(x.labels.find(label))));
    return add(op, {{"self", Argument::of(x.value)}, {argument, dims}}, x.sizes(result));
  }

  Operand summed(const Operand& x, const Labels& needed) {
    const Labels kept = among(x.labels, needed);
    return kept == x.labels ? x : Operand{along("sum", "dim", x, among(x.labels, kept, false), kept), kept};
  }

  const Value* permuted(const Operand& x, const Labels& order) {
    return order == x.labels ? x.value : along("permute", "dims", x, order, order);
  }

  const Value* reshaped(const Value* x, Sizes sizes) {
    return add("reshape", {{"self", Argument::of(x)}}, std::move(sizes));
  }

  const Value* matrices(const Operand& x, const Labels& batch, const Labels& rows, const Labels& columns) {
    Sizes sizes = x.sizes(batch);
    sizes.insert(sizes.end(), {product_of(x.sizes(rows)), product_of(x.sizes(columns))});
    return reshaped(permuted(x, batch + rows + columns), sizes);
  }

  Operand product(Operand a, Operand b, const Labels& needed) {
    a = summed(a, b.labels + needed);
    b = summed(b, a.labels + needed);
    const Labels batch = among(among(a.labels, b.labels), needed);
    const Labels inner = among(among(a.labels, b.labels), needed, false);
    const Labels rows = among(a.labels, b.labels, false);
    const Labels columns = among(b.labels, a.labels, false);
    Sizes flat;
    for (const char label : batch) flat.push_back(a.size(label) == 1 ? b.size(label) : a.size(label));
    Sizes apart = flat;
    for (const Sizes& side : {a.sizes(rows), b.sizes(columns)}) {
      flat.push_back(product_of(side));
      apart.insert(apart.end(), side.begin(), side.end());
    }
    const Value* left = matrices(a, batch, rows, inner);
    const Value* right = matrices(b, batch, inner, columns);
    const Value* result = add(inner.empty() ? "mul" : "matmul",
                              {{"self", Argument::of(left)}, {"other", Argument::of(right)}}, flat);
    return {reshaped(result, apart), batch + rows + columns};
  }

  Program& program_;
  const Node& node_;
};

}  // namespace

void expand_einsum(Program& program) {
  rewrite_nodes(program, [&](const Node& node) -> std::optional<std::vector<const Value*>> {
    const Value* result = node.op == "einsum" ? Expansion(program, node).run() : nullptr;
    if (result == nullptr) return std::nullopt;
    return std::vector{result};
  });
}

}  // namespace adtool::importer
