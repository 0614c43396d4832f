#include "transform/directions.h"

#include <algorithm>
#include <ranges>

namespace adtool::transform {

using namespace ir;
using analysis::Instance;
using analysis::Location;
using Role = Rule::Role;

namespace {

ExprPtr call_by_name(const Function* callee, std::vector<ExprPtr> operands) {
  Expr made = *call(callee, std::move(operands));
  made.text = call_pattern(callee->display, *callee, 0, made.operands.size());
  return make(std::move(made));
}

}  // namespace

Directions::Directions(const analysis::Activity& activity, const std::set<const Variable*>& parameters) {
  for (const Instance* entry : activity.entries()) {
    for (const Location* object : entry->varied) {
      if (object->is_external && parameters.contains(object->variable)) objects_[entry].insert(object);
    }
    are_written_ = are_written_ || may_include(*entry, entry->memory.summary().writes);
  }
  for (bool grew = true; grew;) {
    grew = false;
    for (const Instance* caller : std::views::reverse(activity.instances())) {
      const auto pass_on = [&](const ExprPtr& node) {
        const Instance* callee = is_call(node) ? caller->callee(node) : nullptr;
        if (callee == nullptr) return;
        for (const Location* object : callee->varied) {
          if (object->is_external && may_include(*caller, caller->memory.at_call(node, object)))
            grew |= objects_[callee].insert(object).second;
        }
      };
      for (const Statement& statement : caller->function.body) for_each_node(statement, pass_on);
    }
  }
}

bool Directions::may_include(const Instance& instance, const analysis::Locations& places) const {
  const auto found = objects_.find(&instance);
  return found != objects_.end() && std::ranges::any_of(places, [&](const Location* place) {
           return found->second.contains(place->object) && may_hold_reals(place);
         });
}

ExprPtr Directions::read(Module& module, const ExprPtr& tangent, const ExprPtr& value) const {
  const Rule rule{.spelling = are_written_ ? "ad::detail::DirectionAdjoints::read_backward"
                                           : "ad::detail::read_tangent_backward",
                  .bindings = {{Role::kSeed}, {Role::kAdjoint, 0}, {Role::kAdjoint, 1}}};
  const Function* callee =
      module.add(Function{.name = "read_tangent",
                          .display = "ad::detail::read_tangent",
                          .parameters = {module.reference("tangent", value->type, true, Storage::kParameter),
                                         module.reference("value", value->type, true, Storage::kParameter)},
                          .result = value->type,
                          .backward_rules = {rule},
                          .is_pure = true});
  return call_by_name(callee, {address_of(tangent), address_of(value)});
}

ExprPtr Directions::write(Module& module, const ExprPtr& tangent, const ExprPtr& value,
                          const ExprPtr& given) {
  const Rule rule{.spelling = "ad::detail::DirectionAdjoints::write_backward",
                  .bindings = {{Role::kAdjoint, 0}, {Role::kAdjoint, 1}, {Role::kAdjoint, 2}}};
  const Function* callee =
      module.add(Function{.name = "write_tangent",
                          .display = "ad::detail::write_tangent",
                          .parameters = {module.reference("tangent", value->type, false, Storage::kParameter),
                                         module.reference("value", value->type, true, Storage::kParameter),
                                         module.parameter("given", value->type)},
                          .backward_rules = {rule}});
  return call_by_name(callee, {address_of(tangent), address_of(value), given});
}

}  // namespace adtool::transform
