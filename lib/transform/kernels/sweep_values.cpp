// Carries an adjoint down through one statement of a kernel.
#include <algorithm>

#include "adtool/ir/text.h"
#include "transform/formula.h"
#include "transform/kernels/sweep.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

ExprPtr widened(const ExprPtr& number) {
  return is_narrow(number->type) ? as_type(float_type(), number) : number;
}

Statement added(const ExprPtr& to, ExprPtr term) {
  const bool is_negative = strip_minus(term);
  if (!is_narrow(to->type)) return assign(to, widened(term), is_negative ? "-=" : "+=");
  return assign(to,
                as_type(to->type, binary(float_type(), is_negative ? "-" : "+", widened(to), widened(term))));
}

void accumulate(const ExprPtr& to, const ExprPtr& term, Block& out) {
  for_each_real(to, term,
                [&](const ExprPtr& part, const ExprPtr& addend) { out.push_back(added(part, addend)); });
}

// The rules are written for doubles, and a constant of theirs would make a GPU compute in those.
ExprPtr in_own_precision(const ExprPtr& term) {
  std::vector<ExprPtr> operands;
  for (const ExprPtr& operand : term->operands) {
    const bool is_wider = term->kind == ExprKind::kBinary && term->type == float_type() &&
                          operand->type == double_type() && operand->operands.empty();
    const bool is_decimal =
        operand->kind == ExprKind::kLiteral && operand->text.find('.') != std::string::npos;
    operands.push_back(!is_wider    ? in_own_precision(operand)
                       : is_decimal ? literal(float_type(), operand->text + 'F')
                                    : as_type(float_type(), operand));
  }
  return with_operands(term, std::move(operands));
}

std::string reason_for(const Sum& sum, bool is_written) {
  const std::string name = base_of(sum.place)->name;
  switch (sum.method) {
    case Sum::Method::kPlain:
      return concat("Plain add: no other thread reads this element of ", name,
                    is_written ? " meanwhile." : ".");
    case Sum::Method::kWarp:
      return concat("Warp sum: neighbouring lanes read the same element of ", name, ".");
    case Sum::Method::kBlock:
      return concat("Block sum: all threads of the block read the same element of ", name, ".");
    case Sum::Method::kStencil:
      return concat("Gather: neighbouring lanes read neighbouring elements of ", name, ".");
    default:
      return concat("Atomic add: other threads may read this element of ", name, ".");
  }
}

}  // namespace

ExprPtr Sweep::hold(const std::string& name, const ExprPtr& value, Block& out) {
  out.push_back(declare(module_.local(name, widened(value)->type), widened(value)));
  return use(out.back().variable);
}

ExprPtr Sweep::adjoint(const Statement& source, const ExprPtr& place) {
  return adjoints_.of(place, [&](const ExprPtr& index) { return primal(source, index); });
}

void Sweep::add_to_memory(const Sum& sum, const ExprPtr& term, Block& out) {
  const ExprPtr to = adjoint(*sum.statement, sum.place);
  const bool is_guarded = !term && !sum.is_certain;
  const std::size_t start = out.size();
  const auto emit = [&](Statement add, const ExprPtr& condition, bool skips_zeros) {
    out.push_back(is_guarded && !(skips_zeros && sum.is_safe) ? branch(condition, {std::move(add)})
                                                              : std::move(add));
  };
  if (sum.method == Sum::Method::kStencil) {
    std::vector<ExprPtr> operands = {address_of(to)};
    for (int i = sum.terms.begin()->first; i <= sum.terms.rbegin()->first; ++i)
      operands.push_back(sum.terms.contains(i) ? use(sum.terms.at(i)) : integer(0));
    const std::string name = concat("add_stencil<", std::to_string(sum.terms.begin()->first),
                                    sum.is_owned ? ", true>" : ", false>");
    out.push_back(evaluate(helper(name, void_type(), "av", std::move(operands))));
  } else {
    for_each_real(to, term ? term : use(sum.terms.at(0)), [&](const ExprPtr& part, const ExprPtr& addend) {
      const ExprPtr is_some = compare("!=", widened(addend), integer(0));
      if (sum.method == Sum::Method::kWarp || sum.method == Sum::Method::kBlock) {
        const char* name = sum.method == Sum::Method::kWarp ? "add_warp" : "add_block";
        return emit(evaluate(helper(name, void_type(), "av", {address_of(part), widened(addend)})), is_some,
                    true);
      }
      Statement add = added(part, addend);
      add.is_atomic = sum.method == Sum::Method::kAtomic;
      emit(std::move(add), is_some, false);
    });
  }
  if (out.size() > start) out[start].remark = reason_for(sum, survey_.memories.is_stored(base_of(sum.place)));
}

void Sweep::propagate_number(const Statement& source, const ExprPtr& value, ExprPtr seed, Block& out,
                             const ExprPtr& result) {
  const std::vector<ExprPtr>& operands = value->operands;
  const auto read = [&](const ExprPtr& needed) { return primal(source, needed); };
  const bool is_square =
      value->kind == ExprKind::kBinary && value->text == "*" && equal(operands[0], operands[1]);
  if (!is_square && std::ranges::count_if(
                        operands, [&](const ExprPtr& operand) { return survey_.is_active(operand); }) > 1) {
    const bool is_negative = strip_minus(seed);
    if (!is_place(seed)) seed = hold("d_" + describe(value), seed, out);
    if (is_negative) seed = unary("-", seed);
  }
  for (std::size_t i = 0; i < (is_square ? 1 : operands.size()); ++i) {
    const bool is_constant = is_call(value) && value->callee->parameters[i]->is_constant;
    ExprPtr term = !is_constant && survey_.is_active(operands[i])
                       ? chain(value, i, seed, result ? result : value, read)
                       : nullptr;
    if (!term) continue;
    if (is_call(value)) term = in_own_precision(term);
    const bool is_negative = strip_minus(term);
    const auto signed_as = [&](const ExprPtr& size) { return is_negative ? unary("-", size) : size; };
    if (is_square) term = binary(value->type, "*", convert(value->type, integer(2)), term);
    if (term->kind != ExprKind::kSelect || !(is_zero(term->operands[1]) || is_zero(term->operands[2])) ||
        is_place(operands[i])) {
      propagate(source, operands[i], signed_as(term), out);
      continue;
    }
    // The operand that was not chosen may have an infinite derivative, which zero would not cancel.
    const bool if_true = is_zero(term->operands[2]);
    Statement guarded = branch(if_true ? term->operands[0] : unary("!", term->operands[0]), {});
    propagate(source, operands[i], signed_as(term->operands[if_true ? 1 : 2]), guarded.body);
    out.push_back(std::move(guarded));
  }
}

void Sweep::propagate(const Statement& source, const ExprPtr& value, const ExprPtr& seed, Block& out,
                      const ExprPtr& result) {
  if (is_pointer(value->type) || !survey_.is_active(value)) return;
  const std::vector<ExprPtr>& operands = value->operands;
  if (is_place(value) && is_memory(value)) {
    const auto [sum, term] = adds_.find(source, value);
    if (term != nullptr) return accumulate(use(term), seed, out);
    Sum direct = *sum;
    // Not all threads of the block may get here.
    if (direct.method == Sum::Method::kBlock) direct.method = Sum::Method::kWarp;
    add_to_memory(direct, seed, out);
  } else if (is_place(value)) {
    accumulate(adjoint(source, value), seed, out);
  } else if (value->kind == ExprKind::kSelect) {
    Statement choice = branch(primal(source, operands[0]), {});
    propagate(source, operands[1], seed, choice.body);
    propagate(source, operands[2], seed, choice.otherwise);
    out.push_back(std::move(choice));
  } else if (value->kind == ExprKind::kConstruct &&
             (!is_record(value->type) || std::ranges::count(value->fields, nullptr) == 0) &&
             (!is_record(value->type) || value->fields.size() == operands.size())) {
    for (std::size_t i = 0; i < operands.size(); ++i)
      propagate(source, operands[i],
                is_record(value->type) ? member(seed, value->fields[i])
                                       : element(seed, integer(static_cast<std::int64_t>(i))),
                out);
  } else if (is_real(value->type) && (!is_call(value) || value->callee->is_formula())) {
    propagate_number(source, value, widened(seed), out, result);
  } else {
    refuse(refusals_, where_is(source), "this conversion to '" + spell(value->type) + "' in a kernel",
           "build the value from its parts");
  }
}

void Sweep::shuffle(const Statement& source, const ExprPtr& seed, Block& out) {
  static const std::map<Intrinsic, std::string> names = {{Intrinsic::kShuffle, "shfl_backward"},
                                                         {Intrinsic::kShuffleUp, "shfl_up_backward"},
                                                         {Intrinsic::kShuffleDown, "shfl_down_backward"},
                                                         {Intrinsic::kShuffleXor, "shfl_xor_backward"}};
  const ExprPtr& sent = source.value->operands[1];
  if (!survey_.is_active(sent)) return;
  std::vector<ExprPtr> operands;
  for (const ExprPtr& operand : source.value->operands) operands.push_back(primal(source, operand));
  const auto returned = [&](const ExprPtr& part) {
    operands[1] = widened(part);
    return helper(names.at(intrinsic_of(source.value)), operands[1]->type, "v", operands);
  };
  const bool is_variable = is_real(seed->type) && sent->variable != nullptr && !is_memory(sent);
  if (is_real(seed->type))
    return propagate(source, sent, is_variable ? returned(seed) : hold("d_sent", returned(seed), out), out);
  const ExprPtr whole = hold("d_sent", seed, out);
  for_each_real(whole, seed, [&](const ExprPtr& to, const ExprPtr& part) {
    out.push_back(assign(to, as_type(to->type, returned(part))));
  });
  propagate(source, sent, whole, out);
}

void Sweep::call_rule(const Statement& source, const ExprPtr& seed, const ExprPtr& result, Block& out) {
  using Role = Rule::Role;
  const ExprPtr& call = source.value;
  const Function& callee = *call->callee;
  const auto is_array = [&](std::size_t i) {
    return is_pointer(callee.parameters[i]->type) && !callee.parameters[i]->is_reference;
  };
  const auto argument = [&](std::size_t i) {
    return callee.parameters[i]->is_reference ? deref(call->operands[i]) : call->operands[i];
  };
  const Rule& rule = *std::ranges::min_element(callee.backward_rules, {}, [&](const Rule& each) {
    int faults = 0;
    for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
      const bool is_wanted = !callee.parameters[i]->is_constant && survey_.is_active(call->operands[i]);
      faults += (is_wanted ? !each.covers(i) : is_array(i) && each.covers(i)) ? 1 : 0;
    }
    return std::pair(faults, each.bindings.size());
  });
  std::string list;
  std::vector<ExprPtr> operands;
  Block after;
  for (const Rule::Binding& binding : rule.bindings) {
    const std::size_t i = binding.parameter;
    const bool is_held = binding.role == Role::kAdjoint && !is_array(i);
    list += concat(list.empty() ? "" : ", ", hole(is_held ? Hole::kPointee : Hole::kValue, operands.size()));
    if (is_held) {
      const Type* type = argument(i)->type;
      out.push_back(declare(module_.local("d_" + callee.parameters[i]->name, type), adjoints_.zero(type)));
      operands.push_back(address_of(use(out.back().variable)));
      propagate(source, argument(i), use(out.back().variable), after);
    } else if (binding.role == Role::kAdjoint) {
      operands.push_back(adjoint(source, argument(i)));
    } else {
      operands.push_back(binding.role == Role::kSeed
                             ? as_type(call->type, seed)
                             : primal(source, binding.role == Role::kArgument ? argument(i)
                                              : result                        ? result
                                                                              : call));
    }
  }
  out.push_back(evaluate(
      runtime_call(void_type(), concat(escape_pattern(rule.spelling), "(", list, ")"), std::move(operands))));
  append(out, std::move(after));
}

// What was there before had no part in the value, so its adjoint starts at zero.
ExprPtr Sweep::take_seed(const Statement& source, const ExprPtr& adjoint, Block& out) {
  const std::string name = "d_new_" + describe(source.target);
  if (!adds_.is_contested(source)) {
    ExprPtr seed = hold(name, adjoint, out);
    out.push_back(assign(adjoint, is_narrow(adjoint->type)
                                      ? as_type(adjoint->type, literal(float_type(), "0.0F"))
                                      : adjoints_.zero(adjoint->type)));
    return seed;
  }
  const auto taken = [](const ExprPtr& part) {
    return helper("take_once", part->type, "a", {address_of(part)});
  };
  const std::size_t start = out.size();
  ExprPtr seed;
  if (!survey_.is_active(source.value)) {
    for_each_real(adjoint, adjoint,
                  [&](const ExprPtr& part, const ExprPtr&) { out.push_back(evaluate(taken(part))); });
  } else {
    seed = use(module_.local(name, adjoint->type));
    out.push_back(declare(seed->variable, is_real(seed->type) ? taken(adjoint) : adjoints_.zero(seed->type)));
    if (!is_real(seed->type))
      for_each_real(seed, adjoint,
                    [&](const ExprPtr& to, const ExprPtr& part) { out.push_back(assign(to, taken(part))); });
  }
  out[start].remark = concat("Atomic exchange: other threads may store to this element of ",
                             base_of(source.target)->name, ".");
  return seed;
}

void Sweep::assignment(const Statement& source, Block& out) {
  const ExprPtr to = destination(source);
  const ExprPtr& value = source.value;
  const ExprPtr own = adjoint(source, to);
  const bool is_sum = source.op == "+=" || source.op == "-=";
  bool is_held = is_memory(to) || !is_real(to->type);
  survey_.memories.for_each_carrier(value, survey_.active, [&](const ExprPtr& place, bool) {
    is_held = is_held || base_of(place) == base_of(to);
  });
  is_held = is_held && source.kind == StatementKind::kAssign;

  ExprPtr seed = !is_held ? own
                 : is_sum ? hold("d_new_" + describe(to), own, out)
                          : take_seed(source, own, out);
  if (survey_.is_active(value)) {
    if (source.op == "-=") seed = unary("-", widened(seed));
    const ExprPtr result = source.kind == StatementKind::kDeclare && value->type == to->type ? to : nullptr;
    if (is_shuffle(value)) {
      shuffle(source, seed, out);
    } else if (is_call(value) && !value->callee->is_formula()) {
      call_rule(source, seed, result, out);
    } else {
      propagate(source, value, seed, out, result);
    }
  }
  if (!is_held && source.op == "=") out.push_back(assign(own, adjoints_.zero(own->type)));
}

}  // namespace adtool::transform::kernels
