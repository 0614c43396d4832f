#include "adtool/optimize/optimize.h"

#include "optimize/context.h"

namespace adtool::optimize {

using namespace ir;

namespace {

bool uses_tensors(const Function& function) {
  bool found = false;
  for (const Statement& statement : function.body)
    for_each_node(statement, [&](const ExprPtr& node) { found = found || is_handle(node->type); });
  return found;
}

// Callees come first.
std::vector<Subject> subjects_of(const analysis::Activity& activity) {
  std::vector<Subject> subjects;
  std::map<const Function*, std::size_t> positions;
  for (const analysis::Instance* instance : activity.instances()) {
    if (!uses_tensors(instance->function)) continue;
    const auto [position, is_new] = positions.try_emplace(&instance->function, subjects.size());
    if (is_new) subjects.push_back({const_cast<Function&>(instance->function)});
    subjects[position->second].instances.push_back(instance);
  }
  return subjects;
}

class Copier {
 public:
  Copier(Module& module, const Changes& changes) : module_(module), changes_(changes) {}

  void redirect(const Function& function) {
    if (!redirected_.insert(&function).second) return;
    rewrite(const_cast<Function&>(function).body, [this](const ExprPtr& node) { return redirected(node); });
  }

 private:
  ExprPtr redirected(const ExprPtr& node) {
    const Function* callee = is_call(node) ? node->callee : nullptr;
    if (callee != nullptr && callee->is_generated) redirect(*callee);
    if (callee == nullptr || callee->is_generated || !is_changed(*callee)) return nullptr;
    const Function*& copy = copies_[callee];
    if (copy == nullptr) copy = copy_of(module_, *callee, "optimized_" + callee->name);
    redirect(*copy);
    Expr call = *node;
    call.callee = copy;
    call.text = "";
    for (ExprPtr& operand : call.operands)
      operand = rewrite(operand, [this](const ExprPtr& inner) { return redirected(inner); });
    return make(std::move(call));
  }

  bool is_changed(const Function& function) {
    if (!changes_.reached.contains(&function) || function.is_constructor) return false;
    const auto [known, is_new] = is_changed_.try_emplace(&function, changes_.rewritten.contains(&function));
    if (!is_new) return known->second;
    for (const Statement& statement : function.body) {
      for_each_node(statement, [&, known = known](const ExprPtr& node) {
        known->second = known->second || (node->callee != nullptr && is_changed(*node->callee));
      });
    }
    return known->second;
  }

  Module& module_;
  const Changes& changes_;
  std::set<const Function*> redirected_;
  std::map<const Function*, bool> is_changed_;
  std::map<const Function*, const Function*> copies_;
};

}  // namespace

Changes fuse(Module& module) {
  Changes changes;
  Context context{module, changes};
  std::vector<Function*> functions;
  {
    const analysis::Activity activity(module, module.entries);
    const std::vector<Subject> subjects = subjects_of(activity);
    if (!module.refusals().empty() || subjects.empty()) return changes;
    for (const Subject& subject : subjects) functions.push_back(&subject.function);
    std::ranges::copy(fuse_products(context, subjects), std::back_inserter(functions));
  }
  for (Function* function : functions) inline_helpers(context, *function);
  const analysis::Activity activity(module, module.entries);
  const std::vector<Subject> subjects = subjects_of(activity);
  for (const Subject& subject : subjects) changes.reached.insert(&subject.function);
  fuse_chains(context, subjects);
  return changes;
}

void call_rewritten_copies(Module& module, const Changes& changes,
                           const std::vector<const Function*>& passes) {
  Copier copier(module, changes);
  for (const Function* pass : passes) copier.redirect(*pass);
}

void complete(const Changes& changes, Output& output) {
  output.is_optimized = true;
  std::set<std::string> called;
  for (const Function* function : output.functions) {
    if (!function->name.ends_with("_backward")) release_locals(const_cast<Function&>(*function));
    for (const Statement& statement : function->body) {
      for_each_node(statement, [&](const ExprPtr& node) {
        if (is_call(node)) called.insert(node->text.substr(0, node->text.find('(')));
        if (is_call(node) && node->text.starts_with("ad::fused::")) output.calls_fused = true;
      });
    }
  }
  for (const std::shared_ptr<const Kernel>& kernel : changes.kernels) {
    auto used = std::make_shared<Kernel>(*kernel);
    if (!called.contains(kernel->launch->name)) used->launch = nullptr;
    if (!called.contains(kernel->launch_backward->name)) used->launch_backward = used->backward = nullptr;
    if (used->launch != nullptr || used->launch_backward != nullptr)
      output.kernels.push_back(std::move(used));
  }
  for (Decisions& decisions : output.decisions) {
    if (const auto own = changes.decisions.find(decisions.function); own != changes.decisions.end())
      decisions.all.insert(decisions.all.begin(), own->second.begin(), own->second.end());
  }
}

}  // namespace adtool::optimize
