// Autograd does not see a write under torch.no_grad(). It passes no gradient to what is written, and goes on
// as if the tensor had its old values.
#include <algorithm>
#include <set>

#include "importer/aliasing.h"

namespace adtool::importer {
namespace {

class Watcher {
 public:
  explicit Watcher(Program& program) : program_(program) {}

  std::vector<const Value*> rewrite(Node node) {
    const Value* target = functional_name(node.op).empty() ? nullptr : node.tensor("self");
    if (target != nullptr && node.is_unseen) {
      if (is_varied(storage_of(target)) && !storage_of(target)->is_weight)
        program_.obstacles.add(node.shown + " under no_grad, on a tensor that has a gradient", node.stack);
      node.replace_operands([&](const Value* operand) {
        return operand == target
                   ? operand
                   : append(program_, node, "detach", {{"self", Argument::of(operand)}}, *operand);
      });
    }
    const bool passes_gradient =
        !node.is_unseen && node.op != "detach" && !is_factory(node.op) &&
        std::ranges::any_of(node.operands(), [&](const Value* each) { return is_varied(each); });
    if (target != nullptr && passes_gradient) written_.insert(storage_of(target));
    const Node& added = program_.append(std::move(node));
    for (std::size_t i = 0; i < added.results.size(); ++i) {
      const Value* result = added.results[i];
      if (const Value* shared = target != nullptr ? target : viewed_operand(added, i))
        storages_[result] = storage_of(shared);
      if (passes_gradient && result->dtype->is_real) varied_.insert(result);
    }
    return added.results;
  }

 private:
  [[nodiscard]] const Value* storage_of(const Value* value) const {
    const auto found = storages_.find(value);
    return found != storages_.end() ? found->second : value;
  }

  [[nodiscard]] bool is_varied(const Value* value) const {
    return value->requires_grad || varied_.contains(value) || written_.contains(storage_of(value));
  }

  Program& program_;
  std::map<const Value*, const Value*> storages_;  // of views
  std::set<const Value*> varied_;
  std::set<const Value*> written_;  // storages that have got a gradient by a write
};

}  // namespace

void settle_unseen_writes(Program& program) {
  Watcher watcher(program);
  rewrite_nodes(program, [&](const Node& node) { return watcher.rewrite(node); });
}

}  // namespace adtool::importer
