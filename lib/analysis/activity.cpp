#include "adtool/analysis/activity.h"

#include <algorithm>

#include "adtool/analysis/availability.h"
#include "adtool/analysis/refusals.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

bool any_in(const Locations& locations, const Locations& objects) {
  return std::ranges::any_of(locations, [&](const Location* location) {
    return objects.contains(location->object) && may_hold_reals(location);
  });
}

template <class Test>
bool carries(const Instance& instance, const ExprPtr& expr, const Locations& objects, const Test& test) {
  if (!ir::reaches_reals(expr->type)) return false;
  if (ir::is_pointer(expr->type)) return any_in(instance.memory.targets(expr), objects);
  if (ir::is_place(expr)) return any_in(instance.memory.places(expr), objects);
  if (!ir::is_call(expr)) return std::ranges::any_of(expr->operands, test);
  const ir::Function& callee = *expr->callee;
  if (callee.is_constant || callee.is_ignored) return false;
  if (callee.is_transparent())
    return instance.callee(expr) != nullptr && instance.callee(expr)->has_active_result();
  for (std::size_t i = 0; i < expr->operands.size(); ++i) {
    const bool is_constant = i < callee.parameters.size() && callee.parameters[i]->is_constant;
    if (!is_constant && test(expr->operands[i])) return true;
  }
  return false;
}

// The objects through which a function and its caller can pass a derivative.
Locations interface_of(const Memory& memory) {
  Locations objects;
  const auto add = [&](const Location* location) {
    if (location->step != Step::kUnknown && location->root != memory.result() &&
        may_hold_reals(location->object)) {
      objects.insert(location->object);
    }
  };
  const Summary& summary = memory.summary();
  for (const Locations* touched : {&summary.reads, &summary.writes}) {
    for (const Location* location : *touched) {
      if (may_hold_reals(location)) add(location);
    }
  }
  for (const auto& [cell, held] : summary.stores) {
    add(cell);
    std::ranges::for_each(held, add);
  }
  return objects;
}

// Makes a parameter active, with what it points to.
void add_parameter(Locations& inputs, LocationTable& table, const ir::Variable* parameter) {
  const Location* root = table.variable(parameter);
  inputs.insert(root);
  if (ir::is_pointer(parameter->type))
    inputs.insert(table.child(root, Step::kPointee, parameter->type->element));
}

}  // namespace

bool Instance::is_varied(const ExprPtr& expr) const {
  return carries(*this, expr, varied, [&](const ExprPtr& operand) { return is_varied(operand); });
}

bool Instance::is_active(const ExprPtr& expr) const {
  if (const auto found = known.find(expr); found != known.end()) return found->second;
  const bool result =
      carries(*this, expr, active, [&](const ExprPtr& operand) { return is_active(operand); });
  return known[expr] = result;
}

bool Instance::is_active(const ir::Variable* variable) const {
  return active.contains(memory.table().variable(variable));
}

bool Instance::is_active(const Locations& locations) const {
  return any_in(locations, active);
}

bool Instance::is_plain_local(const ir::Variable* variable) const {
  return variable->storage == ir::Storage::kLocal && !pointed_to.contains(memory.table().variable(variable));
}

Instance* Instance::callee(const ExprPtr& call) const {
  const auto found = callees.find(call.get());
  return found == callees.end() ? nullptr : found->second;
}

bool Instance::is_active_call(const ir::Statement& statement) const {
  const ExprPtr& call = statement.value;
  const ExprPtr to = ir::destination(statement);
  if (!ir::is_call(call) || (!to && statement.kind != StatementKind::kEvaluate)) return false;
  const ir::Function& called = *call->callee;
  if (called.is_formula() || (!called.has_rule() && callee(call) == nullptr)) return false;
  const bool has_result = called.has_rule() ? is_varied(call) : callee(call)->has_active_result();
  if (has_result && to && is_active(memory.places(to))) return true;
  Locations written = memory.writes(call);
  for (const ExprPtr& operand : call->operands) {
    for (const Location* given_up : memory.writes(operand)) written.erase(given_up);
  }
  if (!called.has_rule()) {
    for (const auto& [cell, held] : callee(call)->memory.summary().stores) {
      if (cell->is_external) written.merge(memory.at_call(call, cell));
    }
  }
  return any_in(written, varied);
}

// One pass of the fixed point over one instance.
class Activity::Flow {
 public:
  Flow(Activity& activity, Instance& instance)
      : activity_(activity), instance_(instance), memory_(instance.memory) {}

  bool run() {
    const std::size_t before = instance_.varied.size();
    ir::for_each_statement(instance_.function.body,
                           [&](const ir::Statement& statement) { follow(statement); });
    for (const auto& [cell, held] : memory_.contents()) {
      Locations together = held;
      if (cell->is_external)
        together.insert(memory_.table().child(cell, Step::kPointee,
                                              cell->type != nullptr ? cell->type->element : nullptr));
      if (share(together) && may_hold_reals(cell)) mark(cell);
    }
    return instance_.varied.size() != before;
  }

  void mark(const Location* location) {
    // A pointee's adjoint is reached through the adjoint of the pointer.
    for (; location != nullptr && may_hold_reals(location); location = location->object->parent) {
      if (!instance_.varied.insert(location->object).second) return;
      activity_.changed_ = true;
    }
  }

 private:
  void mark(const Locations& locations) {
    for (const Location* location : locations) mark(location);
  }

  // A pointer has one adjoint pointer, so all that it may point to have adjoints, or none.
  bool share(const Locations& locations) {
    const bool is_varied = any_in(locations, instance_.varied);
    if (is_varied) mark(locations);
    return is_varied;
  }

  void follow_call(const ExprPtr& call, const ExprPtr& to) {
    const ir::Function& callee = *call->callee;
    if (!callee.is_transparent()) {
      const auto is_varied = [&](const ExprPtr& operand) { return instance_.is_varied(operand); };
      if (callee.has_rule() && !callee.is_pure && std::ranges::any_of(call->operands, is_varied))
        mark(memory_.writes(call));
      return;
    }
    const Memory& theirs = activity_.program_.memory(callee);
    Locations inputs;
    for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
      if (instance_.is_varied(call->operands[i]))
        add_parameter(inputs, memory_.table(), callee.parameters[i]);
    }
    const Locations shared = interface_of(theirs);
    for (const Location* object : shared) {
      if (share(memory_.at_call(call, object))) inputs.insert(object);
    }
    if (to && ir::holds_real_pointers(call->type) && instance_.is_varied(to)) inputs.insert(theirs.result());
    if (inputs.empty()) return;
    Instance& called = activity_.instance(callee, std::move(inputs));
    instance_.callees[call.get()] = &called;
    for (const Location* object : Locations(called.varied)) {
      if (object->is_external || shared.contains(object)) mark(memory_.at_call(call, object));
    }
  }

  void follow(const ir::Statement& statement) {
    const ExprPtr to = ir::destination(statement);
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      ir::for_each_node(expr, [&](const ExprPtr& node) {
        if (ir::is_call(node)) follow_call(node, node == statement.value ? to : nullptr);
        if (node->kind == ExprKind::kSelect && ir::is_pointer(node->type)) share(memory_.targets(node));
      });
    }
    if (statement.kind == StatementKind::kSwap) {
      Locations both = memory_.places(statement.target);
      both.merge(memory_.places(statement.value));
      share(both);
    } else if (statement.value && instance_.is_varied(statement.value)) {
      if (statement.kind == StatementKind::kReturn) mark(memory_.result());
      if (to || statement.kind == StatementKind::kAppend) mark(memory_.places(to ? to : statement.target));
    }
  }

  Activity& activity_;
  Instance& instance_;
  const Memory& memory_;
};

Instance& Activity::instance(const ir::Function& function, Locations inputs) {
  std::unique_ptr<Instance>& known = instances_[{&function, {inputs.begin(), inputs.end()}}];
  if (known) return *known;
  const Memory& memory = program_.memory(function);
  std::unique_ptr<Timeline>& timeline = timelines_[&function];
  if (!timeline) timeline = std::make_unique<Timeline>(function, memory);
  known = std::make_unique<Instance>(Instance{function, memory, *timeline, std::move(inputs)});
  Instance& added = *known;
  created_.push_back(&added);
  Flow flow(*this, added);
  for (const Location* input : added.inputs) flow.mark(input);
  while (flow.run()) {
  }
  return added;
}

void Activity::reach(Instance& instance, std::vector<Instance*>& path) {
  if (!seen_.insert(&instance).second) {
    for (auto cycle = std::ranges::find(path, &instance); cycle != path.end(); ++cycle)
      (*cycle)->is_recursive = true;
    return;
  }
  path.push_back(&instance);
  find_useful(instance);
  for (const ir::Statement& statement : instance.function.body) {
    ir::for_each_node(statement, [&](const ExprPtr& node) {
      Instance* callee = ir::is_call(node) ? instance.callee(node) : nullptr;
      if (callee == nullptr) return;
      if (!seen_.contains(callee) && callee->entry == nullptr) {
        callee->caller = &instance;
        callee->called_at = node->where;
      }
      reach(*callee, path);
    });
  }
  path.pop_back();
  reached_.push_back(&instance);
}

Activity::Activity(ir::Module& module, const std::vector<ir::Entry>& entries) {
  for (const ir::Entry& entry : entries) program_.add(*entry.function);
  for (const ir::Entry& entry : entries) {
    const ir::Function& function = *entry.function;
    const Memory& memory = program_.memory(function);
    Locations inputs;
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      if (!entry.differentiable[i]) continue;
      add_parameter(inputs, program_.table, function.parameters[i]);
      for (const Location* object : interface_of(memory)) {
        if (object->variable == function.parameters[i]) inputs.insert(object);
      }
    }
    Instance& exported = instance(function, std::move(inputs));
    exported.entry = &entry;
    Flow(*this, exported).mark(memory.result());
    entries_.push_back(&exported);
  }
  // Recursive calls saw their callees half analysed.
  while (changed_) {
    changed_ = false;
    // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
    for (std::size_t i = 0; i < created_.size(); ++i) Flow(*this, *created_[i]).run();
  }
  for (Instance* exported : entries_) {
    std::vector<Instance*> path;
    reach(*exported, path);
  }
  share_aliases(*this);
  plan_fusion(*this);
  plan_rewinding(*this);
  share_contexts(*this);
  check(module, *this);
}

}  // namespace adtool::analysis
