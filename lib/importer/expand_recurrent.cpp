// Splits LSTMs and GRUs by layer and direction: one product for all of the input, and a helper for the steps.
#include "importer/program.h"

namespace adtool::importer {
namespace {

using Values = std::vector<const Value*>;

struct Weights {
  Argument input, hidden, input_bias, hidden_bias;
};

class Expansion {
 public:
  Expansion(Program& program, const Node& node) : program_(program), node_(node) {
    if (node["hx"].tensor != nullptr) states_.push_back(node["hx"].tensor);
    for (const Argument& each : node["hx"].items) {
      if (each.tensor != nullptr) states_.push_back(each.tensor);
    }
  }

  std::optional<Values> cell() {
    if (node_.tensor("input") == nullptr || node_.results.size() != states_.size()) return std::nullopt;
    return steps(node_.op, node_.tensor("input"), states_,
                 {node_["w_ih"], node_["w_hh"], node_["b_ih"], node_["b_hh"]}, {}, node_.results);
  }

  std::optional<Values> layers() {
    const Value* x = node_.tensor("input");
    const std::size_t directions = node_.number("bidirectional", 0) == 1 ? 2 : 1;
    const std::size_t each = node_.number("has_biases", 0) == 1 ? 4 : 2;
    const std::vector<Argument>& weights = node_["params"].items;
    const std::size_t count = weights.size() / (each * directions);
    // Packed sequences have no `input`, and projections have more weights.
    if (x == nullptr || node_.results.size() != states_.size() + 1 ||
        weights.size() % (each * directions) != 0 ||
        node_.number("num_layers", 0) != static_cast<double>(count))
      return std::nullopt;
    std::vector<Values> finals(states_.size());
    for (std::size_t layer = 0; layer < count; ++layer) {
      if (layer > 0)
        x = add("dropout", {{"input", Argument::of(x)}, {"p", node_["dropout"]}, {"train", node_["train"]}},
                *x);
      Values outputs;
      for (std::size_t index = layer * directions; index < (layer + 1) * directions; ++index) {
        const auto weight = [&](std::size_t i) { return i < each ? weights[index * each + i] : Argument(); };
        const Values results = pass(x, index, {weight(0), weight(1), weight(2), weight(3)}, !outputs.empty());
        outputs.push_back(results[0]);
        for (std::size_t i = 0; i < finals.size(); ++i) finals[i].push_back(results[i + 1]);
      }
      x = directions == 1 ? outputs[0] : joined("cat", outputs, 2, *node_.results[0]);
    }
    Values results = {x};
    for (const Values& parts : finals)
      results.push_back(joined("stack", parts, 0, *node_.results[results.size()]));
    return results;
  }

 private:
  const Value* add(std::string op, std::map<std::string, Argument> arguments, const Value& result) {
    return append(program_, node_, std::move(op), std::move(arguments), result);
  }

  const Value* joined(const char* op, const Values& parts, int dim, const Value& result) {
    Argument list{.kind = Argument::Kind::kList};
    for (const Value* part : parts) list.items.push_back(Argument::of(part));
    return add(op, {{"tensors", list}, {"dim", Argument::of_size(dim)}}, result);
  }

  // One direction of one layer: its outputs, and its last states.
  Values pass(const Value* x, std::size_t index, const Weights& weights, bool reverses) {
    Values states;
    for (const Value* all : states_) {
      states.push_back(add("select",
                           {{"self", Argument::of(all)},
                            {"dim", Argument::of_size(0)},
                            {"index", Argument::of_size(static_cast<std::int64_t>(index))}},
                           {.dtype = all->dtype, .sizes = {all->sizes.at(1), all->sizes.at(2)}}));
    }
    const Value outputs{.dtype = x->dtype, .sizes = {x->sizes.at(0), x->sizes.at(1), states.at(0)->sizes[1]}};
    Values results = states;
    results.insert(results.begin(), &outputs);
    return steps(node_.op + "_steps", x, states, weights,
                 {{"dim", Argument::of_size(node_.number("batch_first", 0) == 1 ? 1 : 0)},
                  {"reverses", Argument::of_bool(reverses)}},
                 results);
  }

  Values steps(const std::string& op, const Value* x, const Values& states, const Weights& weights,
               std::map<std::string, Argument> arguments, const Values& results) {
    Value gates{.dtype = x->dtype, .sizes = x->sizes};
    if (weights.input.tensor != nullptr)
      gates.sizes.at(gates.sizes.size() - 1) = weights.input.tensor->sizes.at(0);
    arguments["gates"] = Argument::of(
        add("linear", {{"input", Argument::of(x)}, {"weight", weights.input}, {"bias", weights.input_bias}},
            gates));
    arguments["h"] = Argument::of(states.at(0));
    if (states.size() > 1) arguments["c"] = Argument::of(states[1]);
    arguments["weight"] = weights.hidden;
    arguments["bias"] = weights.hidden_bias;
    return program_.append(node_.beside(op, std::move(arguments), results)).results;
  }

  Program& program_;
  const Node& node_;
  Values states_;  // h, and for an LSTM c
};

}  // namespace

void expand_recurrent(Program& program) {
  rewrite_nodes(program, [&](const Node& node) -> std::optional<Values> {
    if (node.op == "lstm" || node.op == "gru") return Expansion(program, node).layers();
    if (node.op == "lstm_cell" || node.op == "gru_cell") return Expansion(program, node).cell();
    return std::nullopt;
  });
}

}  // namespace adtool::importer
