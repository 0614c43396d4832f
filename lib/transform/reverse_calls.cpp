// Reverses calls of functions with a body or with rules.
#include <algorithm>

#include "adtool/analysis/pairwise.h"
#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;
using Role = Rule::Role;

namespace {

// The rule with the fewest adjoints that has all those wanted, or else one that has some.
const Rule& best_rule(const Function& callee, const std::set<std::size_t>& wanted) {
  return *std::ranges::min_element(callee.backward_rules, {}, [&](const Rule& rule) {
    const auto missing =
        std::ranges::count_if(wanted, [&](std::size_t index) { return !rule.covers(index); });
    return std::pair(missing, std::ranges::count(rule.bindings, Role::kAdjoint, &Rule::Binding::role));
  });
}

// What a call saves is named after the variable that it sets, or else after the callee.
std::string slot_name(const Statement& call, const std::string& callee) {
  return call.variable != nullptr && call.variable->is_users ? "for_" + call.variable->name : callee;
}

// Counts the saved structs inside one, up to `most`.
int count_structs(const Type* saved, int most) {
  int count = 1;
  for (const Field* field : saved->fields) {
    if (count < most && field->type->is_generated) count += count_structs(field->type, most - count);
  }
  return count;
}

// Structs that nest without end would double in size with each function that calls the next one twice, and
// take compilers minutes.
bool is_bulky(const Type* saved) {
  constexpr int kMostStructs = 24;
  return count_structs(saved, kMostStructs) >= kMostStructs;
}

// The formula of a call such as `dot(v, v)`, whose terms come in pairs; null for any other call.
ExprPtr formula_with_twins(const ExprPtr& call) {
  const Function& callee = *call->callee;
  const std::vector<ExprPtr>& given = call->operands;
  if (!callee.is_cheap || callee.is_checkpointed || !is_real(callee.result) || callee.body.size() != 1 ||
      callee.body[0].kind != StatementKind::kReturn || given.size() != 2 || !equal(given[0], given[1]) ||
      !is_place(callee.parameters[0]->is_reference ? deref(given[0]) : given[0]) ||
      !is_record(named(callee.parameters[0])->type))
    return nullptr;
  const auto is_other = [](const ExprPtr& node) {
    return is_call(node) || node->kind == ExprKind::kSelect || node->text == "/";
  };
  if (any_node(callee.body[0].value, is_other) ||
      std::ranges::any_of(callee.parameters, &Variable::is_constant))
    return nullptr;
  return rewrite(callee.body[0].value, [&](const ExprPtr& node) {
    return std::ranges::count(callee.parameters, node->variable) > 0 ? given[0] : nullptr;
  });
}

// Whether a second call on copies of its arguments does the same.
bool is_self_contained(const analysis::Instance& callee) {
  const auto is_given = [](const analysis::Location* read) {
    return read->variable != nullptr && (read->variable->storage == Storage::kParameter ||
                                         (read->variable->is_const && read->pointers == 0));
  };
  const auto can_copy = [](const Variable* parameter) {
    return named(parameter)->type->is_trivial && named(parameter)->type->is_default_constructible;
  };
  return !callee.is_recursive && callee.function.is_pure && callee.function.result->is_trivial &&
         std::ranges::all_of(callee.function.parameters, can_copy) &&
         std::ranges::all_of(callee.memory.summary().reads, is_given);
}

class RuleCall {
 public:
  void add(ExprPtr operand, bool by_reference) {
    list_ += (operands_.empty() ? "" : ", ") +
             hole(by_reference ? Hole::kPointee : Hole::kValue, operands_.size());
    operands_.push_back(std::move(operand));
  }

  ExprPtr finish(const Rule& rule, const Type* result) {
    return runtime_call(result, escape_pattern(rule.spelling) + '(' + list_ + ')', std::move(operands_));
  }

 private:
  std::string list_;
  std::vector<ExprPtr> operands_;
};

}  // namespace

void Reverser::replace_call(const Statement& source, ExprPtr call) {
  Statement replaced = source;
  replaced.value = std::move(call);
  replaced.origin = nullptr;
  edits_.around[&source].replacement = Block{std::move(replaced)};
}

// Where the callee adds the adjoint of an argument, as a pointer unless that is a view.
ExprPtr Reverser::argument_adjoint(const Statement& source, std::size_t index, Block& before, Block& after) {
  const Point point{&source, false};
  const ExprPtr& argument = source.value->operands[index];
  const Variable* parameter = source.value->callee->parameters[index];
  const bool is_active = instance_.is_active(argument);
  if (is_pointer(argument->type) && (is_active || !parameter->is_reference))
    return shadows_.adjoint_pointer(argument, point);
  const ExprPtr place = argument->kind == ExprKind::kMove ? argument->operands[0] : argument;
  if (is_active && is_place(place)) {
    const ExprPtr adjoint = shadows_.adjoint(place, point);
    if (place != argument) restore_shape(adjoint, place, point, before);
    // The callee may clear this very adjoint through another parameter.
    const bool is_written =
        place == argument &&
        availability_.may_alias(instance_.memory.writes(source.value), instance_.memory.places(place));
    if (!is_written || holds_real_pointers(place->type))
      return adjoint->type->is_view ? adjoint : address_of(adjoint);
  }
  const ExprPtr value = is_pointer(argument->type) ? deref(argument) : argument;
  const Type* type = workshop_.types.of(value->type);
  const ExprPtr own =
      hold((is_active ? "d_" : "unused_d_") + parameter->name, workshop_.types.zero(type), type, before);
  if (value->kind == ExprKind::kConstruct && is_vector(type) && !has_dynamic_shape(type->element)) {
    before.push_back(shadows_.resized(own, integer(static_cast<std::int64_t>(value->operands.size()))));
  } else {
    restore_shape(own, value, point, before);
  }
  propagate(argument, own, point, after);
  return type->is_view ? own : address_of(own);
}

void Reverser::call_function(const Statement& source, const ExprPtr& seed, Block& out) {
  const Point point{&source, false};
  const ExprPtr& original = source.value;
  const analysis::Instance& called = *instance_.callee(original);
  if (called.function.is_checkpointed) return call_again(source, seed, out);
  const Derivative& callee = derivatives_.of(called);
  if (callee.saves && callee.forward_shadows.empty() && is_self_contained(called) &&
      analysis::is_pairwise(instance_, original, source) && !analysis::find_unrepeatable(called.function))
    return call_again(source, seed, out);
  Block& before = edits_.around[&source].before;

  std::vector<ExprPtr> forward = original->operands;
  for (const std::size_t index : callee.forward_shadows) {
    const ExprPtr argument =
        forward[index]->kind == ExprKind::kMove ? forward[index]->operands[0] : forward[index];
    if (is_pointer(argument->type)) {
      forward.push_back(shadows_.forward_pointer(argument, source, before));
    } else {
      const ExprPtr shadow = shadows_.forward_place(argument, source, before);
      forward.push_back(shadow->type->is_view ? shadow : address_of(shadow));
    }
  }
  if (callee.returns_shadow) {
    const ExprPtr to = destination(source);
    const Type* type = workshop_.types.of(original->type);
    const bool is_wanted = to && instance_.is_active(instance_.memory.places(to));
    forward.push_back(address_of(is_wanted ? shadows_.forward_place(to, source, before)
                                           : hold("unused", zero(type), type, before)));
  }

  std::vector<ExprPtr> backward;
  for (const std::size_t index : callee.passed) {
    const ExprPtr& argument = original->operands[index];
    const ExprPtr copied = availability_.copied_argument(source, index);
    if (!copied) {
      backward.push_back(primal(argument, point));
    } else if (is_vector(copied->type) && !is_vector(argument->type->element)) {
      backward.push_back(address_of(element(primal(copied, point), integer(0))));
    } else {
      backward.push_back(address_of(primal(copied, point)));
    }
  }
  if (callee.saves) {
    const std::string name = slot_name(source, callee.stem);
    const bool is_on_heap = !callee.is_finished || is_bulky(callee.saved);
    const ExprPtr saved = slot(source, name, is_on_heap ? layout_.stack_of(callee.saved) : callee.saved,
                               "what " + called.function.display + " saves");
    const auto end_of_stack = [&](const std::string& operation) {
      return deref(runtime_call(pointer_to(callee.saved), '&' + hole(Hole::kMember, 0) + operation + "()",
                                {address_of(saved)}));
    };
    forward.push_back(address_of(is_on_heap ? end_of_stack("push") : saved));
    const ExprPtr back = is_on_heap ? end_of_stack("pop") : saved;
    backward.push_back(callee.is_pinned ? address_of(back) : moved(back));
    derivative_.is_pinned |=
        callee.is_pinned && !is_on_heap && instance_.timeline.span(&source).loop == nullptr;
  }
  call_backward(source, callee, std::move(backward), seed, out);
  if (!callee.changes_forward) return;
  replace_call(source, ir::call(callee.forward, std::move(forward)));
  check_constructor(module_, instance_, original);
}

// `arguments` are those in front of the seed.
void Reverser::call_backward(const Statement& source, const Derivative& callee,
                             std::vector<ExprPtr> arguments, const ExprPtr& seed, Block& out) {
  if (callee.has_seed) arguments.push_back(is_real(seed->type) ? seed : address_of(seed));
  Block after;
  for (const std::size_t index : callee.adjoints)
    arguments.push_back(argument_adjoint(source, index, out, after));
  if (!callee.is_finished || !callee.backward->body.empty())
    out.push_back(evaluate(ir::call(callee.backward, std::move(arguments))));
  append(out, std::move(after));
}

// A value that a rule reads.
ExprPtr Reverser::rule_argument(const Statement& source, const Rule::Binding& binding) {
  const bool is_result = binding.role == Role::kResult;
  const Point point{&source, is_result};
  ExprPtr value = is_result ? destination(source) : source.value->operands[binding.parameter];
  if (!is_result && source.value->callee->parameters[binding.parameter]->is_reference) {
    value = deref(value);
  } else if (is_pointer(value->type) && binding.is_unread) {
    return cast("static_cast", value->type, zero(value->type));
  } else if (is_pointer(value->type)) {
    const analysis::Locations read = instance_.memory.beyond(value);
    const bool is_there =
        std::ranges::all_of(read, [&](auto* location) { return availability_.is_stable(location, point); });
    if (!is_there && !(availability_.is_static(value) && availability_.keepable(read, point) != nullptr)) {
      shadows_.refuse(source,
                      "the rule of " + source.value->callee->display + " reads memory through '" +
                          source.value->callee->parameters[binding.parameter]->name +
                          "' that is overwritten or gone before the backward pass",
                      "copy it in a forward rule, or pass a vector or an array by reference");
    }
  }
  if (value->kind == ExprKind::kMove) value = value->operands[0];
  return primal(binding.converted != nullptr ? convert(binding.converted, value) : value, point);
}

void Reverser::call_rules(const Statement& source, const ExprPtr& seed, Block& out) {
  const ExprPtr& original = source.value;
  const Function& callee = *original->callee;
  ExprPtr saved;
  if (callee.forward_rule) {
    const Rule& rule = *callee.forward_rule;
    saved = slot(source, slot_name(source, callee.name), rule.saved,
                 "what the rule of " + callee.display + " saves");
    RuleCall forward;
    for (const Rule::Binding& binding : rule.bindings) {
      const bool is_saved = binding.role == Role::kSaved;
      forward.add(is_saved ? address_of(saved) : original->operands[binding.parameter],
                  is_saved || callee.parameters[binding.parameter]->is_reference);
    }
    replace_call(source, forward.finish(rule, original->type));
  }

  std::set<std::size_t> wanted;
  for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
    if (!callee.parameters[i]->is_constant && instance_.is_active(original->operands[i])) wanted.insert(i);
  }
  while (!wanted.empty()) {
    const auto covers = [&](const Rule& rule) { return rule.covers(*wanted.begin()); };
    if (std::ranges::none_of(callee.backward_rules, covers)) {
      return shadows_.refuse(
          source,
          "cannot differentiate " + callee.display + " in reverse mode: it only has a rule for its tangent",
          "add an AD_RULE that adds into the adjoints");
    }
    const Rule& rule = best_rule(callee, wanted);
    RuleCall backward;
    Block after;
    for (const Rule::Binding& binding : rule.bindings) {
      if (binding.role == Role::kSeed || binding.role == Role::kSaved) {
        backward.add(binding.role == Role::kSeed ? seed : saved, false);
      } else if (binding.role != Role::kAdjoint) {
        backward.add(rule_argument(source, binding), false);
      } else if (const bool is_wanted = wanted.erase(binding.parameter) > 0;
                 !is_wanted && binding.is_optional) {
        backward.add(literal(deduced_type(), "ad::unused"), false);
      } else {
        const Variable* parameter = callee.parameters[binding.parameter];
        const bool is_pointer_parameter = is_pointer(parameter->type) && !parameter->is_reference;
        if (!is_wanted &&
            (is_pointer_parameter || instance_.is_active(original->operands[binding.parameter]))) {
          shadows_.refuse(source,
                          "the rule of " + callee.display + " adds into 'd_" + parameter->name +
                              "', which has no place here",
                          "add a second AD_RULE without 'd_" + parameter->name + "'");
        }
        const ExprPtr adjoint = argument_adjoint(source, binding.parameter, out, after);
        backward.add(adjoint, is_pointer(adjoint->type) && !is_pointer_parameter);
      }
    }
    out.push_back(evaluate(backward.finish(rule, void_type())));
    append(out, std::move(after));
  }
}

void Reverser::call(const Statement& source, Block& out) {
  const ExprPtr to = destination(source);
  const Function& callee = *source.value->callee;
  if (callee.uses_device && callee.intrinsic != Intrinsic::kNone) return device_work(source, out);
  ExprPtr seed;
  if (to && holds_reals(to->type) && instance_.is_active(instance_.memory.places(to))) {
    seed = take_seed(source, out);
  } else if (holds_reals(source.value->type)) {
    seed = workshop_.types.zero(workshop_.types.of(source.value->type));
  }
  if (!callee.has_rule()) {
    const ExprPtr formula = formula_with_twins(source.value);
    return formula ? propagate(formula, seed, {&source, false}, out) : call_function(source, seed, out);
  }
  const auto needs_saved = [](const Rule& rule) {
    return std::ranges::count(rule.bindings, Role::kSaved, &Rule::Binding::role) > 0;
  };
  if (holds_real_pointers(source.value->type)) {
    shadows_.refuse(source,
                    "cannot use the rule of " + callee.display + ": it returns a pointer or a reference",
                    "return the value");
  } else if (callee.forward_rule ? callee.forward_rule->saved == nullptr
                                 : std::ranges::any_of(callee.backward_rules, needs_saved)) {
    shadows_.refuse(
        source,
        "the rule of " + callee.display +
            " takes 'saved', but no forward rule fills a struct of a fixed type",
        "add an AD_RULE that takes the function's parameters and 'saved', and returns its result");
  } else {
    call_rules(source, seed, out);
  }
}

}  // namespace adtool::transform
