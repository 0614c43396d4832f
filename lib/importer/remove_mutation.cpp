// An operator that writes in place makes a new tensor instead, which then stands for the old one. That is
// right unless another view of the storage is read afterwards.
#include <set>

#include "importer/aliasing.h"

namespace adtool::importer {
namespace {

class Remover {
 public:
  explicit Remover(Program& program) : program_(program) {
    for (const Node* node : program.nodes) {
      if (!functional_name(node->op).empty()) written_.insert(node->tensor("self"));
      if (node->op == "batch_norm" && node->number("training", 0) == 1)
        written_.insert({node->tensor("running_mean"), node->tensor("running_var")});
    }
  }

  void run() {
    rewrite_nodes(program_, [&](Node node) {
      node.replace_operands([&](const Value* operand) { return read(operand, node); });
      return functional_name(node.op).empty() || node.tensor("self") == nullptr || node.results.size() != 1
                 ? keep(node)
                 : write(node);
    });
    const Node end{"", "returning it"};
    for (const Value*& output : program_.outputs) output = read(output, end);
  }

 private:
  struct View {
    const Value* storage;
    int version;  // how often that had been written when the value was made
  };

  View view_of(const Value* value) { return views_.try_emplace(value, View{value, 0}).first->second; }

  const Value* read(const Value* value, const Node& node) {
    while (latest_.contains(value)) value = latest_.at(value);
    const View view = view_of(value);
    if (view.version != versions_[view.storage])
      program_.obstacles.add("a view that is read after a write to its storage, by " + node.shown,
                             node.stack);
    // Its uses must not see what the buffer holds later.
    if (!value->is_weight || !written_.contains(value) || node.op.find("batch_norm") != std::string::npos)
      return value;
    const Value* copy = append(program_, node, "snapshot", {{"self", Argument::of(value)}}, *value);
    views_[copy] = view;
    buffers_[copy] = value;
    return copy;
  }

  std::vector<const Value*> keep(const Node& node) {
    const Node& added = program_.append(node);
    for (std::size_t i = 0; i < added.results.size(); ++i) {
      if (const Value* viewed = viewed_operand(added, i)) views_[added.results[i]] = view_of(viewed);
    }
    return added.results;
  }

  std::vector<const Value*> write(const Node& node) {
    const Value* target = node.tensor("self");
    Value computed = *node.results[0];
    for (const Value* operand : node.operands()) {
      if (operand->dtype->is_real && operand->rank() > 0 && operand->dtype->bytes > computed.dtype->bytes &&
          node.op != "copy_")
        computed.dtype = operand->dtype;
    }
    std::map<std::string, Argument> operands = node.arguments;
    if (node.op.ends_with("dropout_")) operands["input"] = operands.extract("self").mapped();
    const Value* result = append(program_, node, functional_name(node.op), std::move(operands), computed);
    if (computed.dtype != target->dtype)
      result = append(program_, node, "to", {{"self", Argument::of(result)}}, *target);
    // These change the shape or the gradient, and no element.
    if (is_view(functional_name(node.op)) && node.op != "dropout_") {
      views_[result] = view_of(target);
      latest_[target] = result;
      return {result};
    }
    const Value* storage = view_of(target).storage;
    const int version = ++versions_[storage];
    for (const Value* value = result;;) {
      views_[value] = {storage, version};
      latest_[target] = value;
      if (buffers_.contains(target) && !storage->requires_grad) {
        const Value* buffer = buffers_[value] = buffers_.at(target);
        program_.append(
            node.beside("update", {{"self", Argument::of(buffer)}, {"value", Argument::of(value)}}, {}));
        latest_[buffer] = value;
        return {result};
      }
      // A write to a slice makes a new whole.
      const Node* made = target->producer;
      if (made == nullptr || (made->op != "slice" && made->op != "select" && made->op != "alias")) break;
      std::map<std::string, Argument> arguments = made->arguments;
      target = made->tensor("self");
      while (latest_.contains(target)) target = latest_.at(target);
      arguments["self"] = Argument::of(target);
      arguments["src"] = Argument::of(value);
      if (made->op != "alias")
        value = append(program_, node, made->op + "_scatter", std::move(arguments), *target);
    }
    if (storage->producer == nullptr)
      program_.obstacles.add("a write to '" + storage->name + "', by " + node.shown, node.stack);
    return {result};
  }

  Program& program_;
  std::set<const Value*> written_;
  std::map<const Value*, View> views_;
  std::map<const Value*, int> versions_;
  std::map<const Value*, const Value*> latest_;
  std::map<const Value*, const Value*> buffers_;  // for the values that stand for one
};

}  // namespace

void remove_mutation(Program& program) {
  Remover(program).run();
}

}  // namespace adtool::importer
