// Copies the body of a function to a call of it.
#include <algorithm>

#include "transform/kernels/flatten.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

class Copier {
 public:
  explicit Copier(Module& module) : module_(module), end_(module.new_label()) {}

  Variable* own(const Variable* variable) {
    Variable* copy = module_.add(*variable);
    copy->storage = Storage::kLocal;
    variables_[variable] = copy;
    return copy;
  }

  [[nodiscard]] ExprPtr expression(const ExprPtr& source) const {
    return rewrite(source, [&](const ExprPtr& node) {
      const auto found = variables_.find(node->variable);
      return found == variables_.end() ? nullptr : use(found->second);
    });
  }

  Block block(const Block& source, const ExprPtr& result) {
    Block out;
    for (Statement each : source) {
      if (each.variable != nullptr) each.variable = own(each.variable);
      each.target = expression(each.target);
      each.value = expression(each.value);
      if (each.label != 0) each.label = labels_.try_emplace(each.label, module_.new_label()).first->second;
      each.body = block(each.body, result);
      each.otherwise = block(each.otherwise, result);
      if (each.kind == StatementKind::kReturn) {
        if (each.value && result) out.push_back(assign(result, each.value));
        if (each.value && result) out.back().origin = each.origin;
        each = {.kind = StatementKind::kExit, .op = "break", .label = end_, .origin = each.origin};
      }
      out.push_back(std::move(each));
    }
    return out;
  }

  [[nodiscard]] int end() const { return end_; }

 private:
  Module& module_;
  std::map<const Variable*, const Variable*> variables_;
  std::map<int, int> labels_;
  int end_;
};

}  // namespace

Block inlined(Module& module, const ExprPtr& call, ExprPtr& result) {
  const Function& callee = *call->callee;
  Copier copier(module);
  Block out;
  for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
    Variable* parameter = copier.own(callee.parameters[i]);
    parameter->is_temporary = true;
    parameter->is_restrict = parameter->is_rvalue_reference = false;
    out.push_back(declare(parameter, call->operands[i]));
  }
  Block body = callee.body;
  int returns = 0;
  for_each_statement(body,
                     [&](const Statement& each) { returns += each.kind == StatementKind::kReturn ? 1 : 0; });
  if (returns == 0 || (returns == 1 && body.back().kind == StatementKind::kReturn)) {
    const Statement last = returns == 1 ? body.back() : Statement{};
    if (returns == 1) body.pop_back();
    append(out, copier.block(body, nullptr));
    result = copier.expression(last.value);
    return out;
  }
  if (!is_void(callee.result)) {
    out.push_back(declare(module.local(describe(call), callee.result)));
    result = use(out.back().variable);
  }
  out.push_back({.kind = StatementKind::kScope,
                 .op = "returned",
                 .body = copier.block(body, result),
                 .label = copier.end()});
  return out;
}

}  // namespace adtool::transform::kernels
