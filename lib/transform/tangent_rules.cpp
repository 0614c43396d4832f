#include "transform/tangent_rules.h"

#include <algorithm>

namespace adtool::transform {

using namespace ir;
using Role = Rule::Role;

namespace {

std::ptrdiff_t count(const Rule& rule, Role role) {
  return std::ranges::count(rule.bindings, role, &Rule::Binding::role);
}

// Whether a zero of the type can be made, and multiplied with a tangent number by number.
bool is_made_of_numbers(const Type* type) {
  if (is_real(type) || !reaches_reals(type)) return true;
  if (is_sequence(type)) return is_made_of_numbers(type->element);
  return is_record(type) && type->wrapper.empty() && !type->hides_reals && !holds_real_pointers(type) &&
         std::ranges::all_of(type->fields, [&](const Field* field) {
           return field->is_constant || (field->type->element != type && is_made_of_numbers(field->type));
         });
}

}  // namespace

RuleTangent::RuleTangent(Workshop& workshop, const analysis::Instance& instance, TangentValues& values,
                         const Statement& source)
    : workshop_(workshop),
      instance_(instance),
      values_(values),
      source_(source),
      callee_(*source.value->callee) {
  std::vector<ExprPtr> operands = source.value->operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (i < callee_.parameters.size() && !callee_.parameters[i]->is_constant &&
        instance.is_active(operands[i]))
      wanted_.insert(i);
    if (operands[i]->kind == ExprKind::kMove) operands[i] = operands[i]->operands[0];
  }
  kept_ = with_operands(source.value, std::move(operands));
}

const Rule* RuleTangent::best_tangent_rule() const {
  const Rule* best = nullptr;
  for (const Rule& rule : callee_.tangent_rules) {
    const bool covers = std::ranges::all_of(wanted_, [&](std::size_t i) { return rule.covers(i); });
    if (covers && rule.function != nullptr &&
        (best == nullptr || count(rule, Role::kAdjoint) < count(*best, Role::kAdjoint)))
      best = &rule;
  }
  return best;
}

// With one number for a result, a backward rule with a seed of one gives the partial derivatives.
bool RuleTangent::has_partials() const {
  const auto is_usable = [&](const Rule& rule) {
    return rule.function != nullptr && (callee_.forward_rule || count(rule, Role::kSaved) == 0) &&
           std::ranges::all_of(rule.bindings, [&](const Rule::Binding& binding) {
             return binding.role != Role::kAdjoint || is_made_of_numbers(argument(binding.parameter)->type);
           });
  };
  const auto is_covered = [&](std::size_t i) {
    return std::ranges::any_of(callee_.backward_rules, [&](const Rule& rule) { return rule.covers(i); });
  };
  const std::optional<Rule>& forward = callee_.forward_rule;
  return is_real(kept_->type) && (!forward || (forward->function != nullptr && forward->saved != nullptr)) &&
         std::ranges::all_of(callee_.backward_rules, is_usable) && std::ranges::all_of(wanted_, is_covered);
}

ExprPtr RuleTangent::argument(std::size_t index) const {
  return callee_.parameters[index]->is_reference ? deref(kept_->operands[index]) : kept_->operands[index];
}

ExprPtr RuleTangent::tangent_of(std::size_t index, Block& out) {
  const ExprPtr given = argument(index);
  const ExprPtr& operand = kept_->operands[index];
  const bool is_written = is_pointer(operand->type) && !callee_.parameters[index]->type->const_element;
  if (is_pointer(given->type) && !instance_.is_active(given)) {
    values_.refuse("the rule of " + callee_.display + " takes 'd_" + callee_.parameters[index]->name +
                       "', but that memory has no tangent here",
                   "add a second AD_RULE without 'd_" + callee_.parameters[index]->name + "'");
  }
  if ((is_written || holds_real_pointers(given->type)) && values_.leads_to_direction(operand)) {
    values_.refuse_direction("the rule of " + callee_.display + " gets a pointer or a reference to it");
  }
  const ExprPtr tangent = values_.of(given, out);
  if (tangent->kind == ExprKind::kMove) return tangent->operands[0];
  return is_written && !is_place(tangent) && !is_pointer(tangent->type)
             ? values_.hold("unused", tangent->type, tangent, out)
             : tangent;
}

ExprPtr RuleTangent::call(const Rule& rule, const Give& give) const {
  std::vector<ExprPtr> operands;
  for (std::size_t i = 0; i < rule.bindings.size(); ++i) {
    const Rule::Binding& binding = rule.bindings[i];
    const Variable* parameter = rule.function->parameters[i];
    const Type* type = named(parameter)->type;
    ExprPtr given = binding.role == Role::kArgument ? argument(binding.parameter) : give(binding, type);
    if (binding.converted != nullptr || (is_real(type) && !is_pointer(given->type)))
      given = convert(type, given);
    operands.push_back(parameter->is_reference ? address_of(given) : given);
  }
  Expr made = *ir::call(rule.function, std::move(operands));
  if (!rule.function->is_generated)
    made.text = call_pattern(rule.spelling, *rule.function, 0, made.operands.size());
  made.where = kept_->where;
  return make(std::move(made));
}

// Stores `value` as the statement does, but lets `derive` see the arguments and the result together.
ExprPtr RuleTangent::compute(const ExprPtr& value, Block& out,
                             const std::function<ExprPtr(const ExprPtr&)>& derive) {
  const ExprPtr to = destination(source_);
  if (source_.kind == StatementKind::kDeclare) {
    out.push_back(declare(source_.variable, value));
    return derive(to);
  }
  const ExprPtr result = values_.hold(to ? "new_" + describe(to) : "result", kept_->type, value, out);
  ExprPtr tangent = derive(result);
  if (to) out.push_back(assign(to, moved(result)));
  return tangent;
}

// The rule has the signature of a generated `f_jvp`.
ExprPtr RuleTangent::replace_call(const Rule& rule, Block& out) {
  ExprPtr tangent;
  Statement replaced = source_;
  replaced.value = call(rule, [&](const Rule::Binding& binding, const Type* type) {
    if (binding.role == Role::kAdjoint) return tangent_of(binding.parameter, out);
    return tangent = values_.hold_result(source_, type, out);
  });
  out.push_back(std::move(replaced));
  return tangent;
}

ExprPtr RuleTangent::follow_call(const Rule& rule, Block& out) {
  return compute(kept_, out, [&](const ExprPtr& result) {
    const ExprPtr tangent = call(rule, [&](const Rule::Binding& binding, const Type*) {
      return binding.role == Role::kAdjoint ? tangent_of(binding.parameter, out) : result;
    });
    return values_.hold("d_" + describe(result), workshop_.types.of(result->type), tangent, out);
  });
}

void RuleTangent::add_products(const ExprPtr& sum, const ExprPtr& partial, const ExprPtr& tangent,
                               Block& out) {
  const Type* type = partial->type;
  if (is_real(type)) {
    out.push_back(
        assign(sum, binary(sum->type, "*", convert(sum->type, partial), convert(sum->type, tangent)), "+="));
  } else if (is_sequence(type) && holds_reals(type)) {
    out.push_back(for_each_index(workshop_.module, partial, [&](const ExprPtr& i) {
      Block body;
      add_products(sum, element(partial, i), element(tangent, i), body);
      return body;
    }));
  }
  for (const Field* field : type->fields) {
    if (!field->is_constant && holds_reals(field->type))
      add_products(sum, member(partial, field), member(tangent, workshop_.types.of(field)), out);
  }
}

ExprPtr RuleTangent::from_partials(Block& out) {
  ExprPtr value = kept_;
  ExprPtr saved;
  if (const std::optional<Rule>& forward = callee_.forward_rule) {
    saved = values_.hold(callee_.name + "_saved", forward->saved, zero(forward->saved), out);
    value = call(*forward, [&](const Rule::Binding&, const Type*) { return saved; });
  }
  return compute(value, out, [&](const ExprPtr& result) {
    ExprPtr tangent = values_.hold("d_" + describe(result), result->type, zero(result->type), out);
    std::set<std::size_t> left = wanted_;
    for (const Rule& rule : callee_.backward_rules) {
      if (std::ranges::none_of(left, [&](std::size_t i) { return rule.covers(i); })) continue;
      Block sums;
      const ExprPtr partials = call(rule, [&](const Rule::Binding& binding, const Type* type) {
        if (binding.role == Role::kSeed) return cast("static_cast", result->type, integer(1));
        if (binding.role != Role::kAdjoint) return binding.role == Role::kSaved ? saved : result;
        ExprPtr partial =
            values_.hold("by_" + callee_.parameters[binding.parameter]->name, type, values_.zero(type), out);
        values_.shape(partial, argument(binding.parameter), out);
        if (left.erase(binding.parameter) > 0)
          add_products(tangent, partial, tangent_of(binding.parameter, out), sums);
        return partial;
      });
      out.push_back(evaluate(partials));
      append(out, std::move(sums));
    }
    return tangent;
  });
}

ExprPtr RuleTangent::refuse(const std::string& reason, const std::string& advice, Block& out) {
  values_.refuse("cannot differentiate " + callee_.display + " in forward mode: " + reason, advice);
  out.push_back(source_);
  return nullptr;
}

ExprPtr RuleTangent::write(Block& out) {
  if (holds_real_pointers(kept_->type))
    return refuse("it has a rule, and returns a pointer or a reference", "return the value", out);
  const std::string rule_name = "an AD_RULE named '" + callee_.name + "_jvp'";
  const Rule* rule = best_tangent_rule();
  if (rule != nullptr && (count(*rule, Role::kSeed) > 0 || !holds_reals(kept_->type))) {
    if (count(*rule, Role::kResult) + count(*rule, Role::kSaved) == 0 &&
        rule->function->result == kept_->type)
      return replace_call(*rule, out);
    return refuse(
        "its tangent rule cannot stand for the call",
        "a rule that takes 'd_result' returns the function's own value, and takes no 'result' or 'saved'",
        out);
  }
  if (instance_.is_active(instance_.memory.writes(kept_))) {
    return refuse(
        "it writes differentiable memory, and no tangent rule stands for the call",
        "add " + rule_name +
            " that takes the parameters, their tangents 'd_NAME' and any 'd_result', and updates both",
        out);
  }
  if (rule != nullptr && count(*rule, Role::kSaved) == 0 && holds_reals(rule->function->result))
    return follow_call(*rule, out);
  if (has_partials()) return from_partials(out);
  return refuse("it has no rule for its tangent",
                "add " + rule_name + " that takes the tangents 'd_NAME' and returns that of the result", out);
}

}  // namespace adtool::transform
