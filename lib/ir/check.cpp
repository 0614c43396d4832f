#include "adtool/ir/check.h"

#include <algorithm>
#include <stdexcept>
#include <unordered_set>

namespace adtool::ir {
namespace {

class Checker {
 public:
  explicit Checker(const Function& function)
      : function_(function), visible_(function.parameters.begin(), function.parameters.end()) {}

  void block(const Block& statements) {
    for (const Statement& each : statements) statement(each);
    for (const Statement& each : statements) visible_.erase(each.variable);
  }

 private:
  void require(bool holds, const std::string& what) const {
    if (!holds) throw std::logic_error("internal error in '" + function_.name + "': " + what);
  }

  void expression(const ExprPtr& expr) const {
    for_each_node(expr, [&](const ExprPtr& node) {
      require(node->type != nullptr, "an expression has no type");
      require(node->kind != ExprKind::kPrimal, "a value of the forward pass is neither saved nor recomputed");
      if (node->kind == ExprKind::kDeref)
        require(is_pointer(node->operands[0]->type), "only a pointer has a pointee");
      if (node->kind == ExprKind::kElement)
        require(is_sequence(node->operands[0]->type), "only a sequence has elements");
      if (node->variable != nullptr && node->variable->storage != Storage::kGlobal) {
        require(visible_.contains(node->variable),
                "'" + node->variable->name + "' is used outside its scope");
      }
    });
  }

  void statement(const Statement& each) {
    expression(each.target);
    if (each.kind == StatementKind::kLoop) visible_.insert(each.variable);
    expression(each.value);
    if (each.kind == StatementKind::kDeclare) {
      require(visible_.insert(each.variable).second, "'" + each.variable->name + "' is declared twice");
    }
    if (each.target && each.kind != StatementKind::kLoop)
      require(is_place(each.target), "a value is assigned to");
    if (each.kind == StatementKind::kExit) {
      require(std::ranges::find(labels_, each.label) != labels_.end(), "an exit has no target");
    }
    labels_.push_back(each.label);
    block(each.body);
    block(each.otherwise);
    labels_.pop_back();
    if (each.kind == StatementKind::kLoop) visible_.erase(each.variable);
  }

  const Function& function_;
  std::unordered_set<const Variable*> visible_;
  std::vector<int> labels_;
};

}  // namespace

void check(const Function& function) {
  Checker(function).block(function.body);
}

}  // namespace adtool::ir
