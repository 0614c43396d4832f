#include "transform/tangent.h"

#include <algorithm>

#include "transform/tangent_values.h"

namespace adtool::transform {

using namespace ir;
using analysis::Instance;
using Role = Rule::Role;

class Tangents::Writer {
 public:
  Writer(Tangents& tangents, const Instance& instance)
      : tangents_(tangents),
        workshop_(tangents.workshop_),
        instance_(instance),
        values_(workshop_, instance) {}

  void run(Function& function) {
    function.parameters = instance_.function.parameters;
    for (const Variable* parameter : instance_.function.parameters) {
      if (instance_.is_active(parameter))
        function.parameters.push_back(values_.shadows().variable(parameter));
    }
    if (instance_.has_active_result()) {
      Variable* result = workshop_.module.reference("d_result", workshop_.types.of(function.result), false,
                                                    Storage::kParameter);
      result->is_restrict = true;
      function.parameters.push_back(result_ = result);
    }
    function.body = block(instance_.function.body);
  }

 private:
  Block block(const Block& source) {
    Block out;
    for (const Statement& each : source) {
      const std::size_t first = out.size();
      values_.begin(each);
      statement(each, out);
      for (std::size_t i = first; i < out.size(); ++i) out[i].origin = each.origin;
    }
    return out;
  }

  [[nodiscard]] bool is_active_place(const ExprPtr& place) const {
    return place && reaches_reals(place->type) && instance_.is_active(instance_.memory.places(place));
  }

  void statement(const Statement& source, Block& out) {
    if (is_compound(source)) {
      Block body = block(source.body);
      Block otherwise = block(source.otherwise);
      out.push_back({source.kind, source.variable, source.target, source.value, source.op, std::move(body),
                     std::move(otherwise), source.label, nullptr});
    } else if (instance_.is_active_call(source)) {
      call(source, out);
    } else if (is_active_place(destination(source))) {
      write(source, out);
    } else {
      if (source.kind == StatementKind::kReturn && result_ != nullptr)
        values_.assign(named(result_), source.value, out);
      if (is_active_place(source.target)) change_container(source, out);
      // A pointer into a vector stays valid in the tangent just as long as in the vector itself.
      const bool reserves = source.kind == StatementKind::kEvaluate && source.value->callee->is_ignored &&
                            source.value->callee->name == "reserve";
      if (reserves && instance_.is_active(source.value->operands[0])) {
        const ExprPtr vector = values_.of(source.value->operands[0], out);
        out.push_back(evaluate(with_operands(source.value, {vector, source.value->operands[1]})));
      }
      out.push_back(source);
    }
  }

  void change_container(const Statement& source, Block& out) {
    Statement twin = source;
    twin.target = values_.place(source.target, out);
    if (source.kind == StatementKind::kSwap) twin.value = values_.place(source.value, out);
    if (source.kind == StatementKind::kAppend) twin.value = values_.of(source.value, out);
    const bool only_shrinks =
        is_zero(source.value) || equal(source.value, offset(size_of(source.target), -1));
    if (source.kind == StatementKind::kResize && !only_shrinks &&
        !twin.target->type->element->starts_at_zero) {
      values_.shadows().refuse(
          source, "cannot resize, in forward mode, a vector of structs whose fields do not start at zero",
          "use push_back");
    }
    out.push_back(std::move(twin));
  }

  void write_number(Statement source, Block& out) {
    const ExprPtr to = destination(source);
    const ExprPtr value = source.value;
    if (value && instance_.is_active(value))
      source.value =
          values_.share_calls(value, out, source.kind == StatementKind::kDeclare && value->type == to->type);
    if (source.kind == StatementKind::kDeclare) {
      out.push_back(source);
      const ExprPtr tangent =
          value ? values_.of_number(value, out, value->type == to->type ? to : nullptr) : nullptr;
      out.push_back(declare(values_.shadows().variable(source.variable), tangent ? tangent : zero(to->type)));
      return;
    }
    const bool is_sum = source.op == "+=" || source.op == "-=";
    const Type* wider = is_real(value->type) && value->type->bytes > to->type->bytes ? value->type : to->type;
    const ExprPtr tangent = values_.of_number(
        is_sum || source.op == "=" ? value : binary(wider, source.op.substr(0, 1), to, value), out);
    if (tangent || !is_sum)
      out.push_back(
          assign(values_.place(to, out), tangent ? tangent : zero(to->type), is_sum ? source.op : "="));
    out.push_back(std::move(source));
  }

  ExprPtr allocate(const ExprPtr& allocation) {
    tangents_.allocates_ = true;
    const Type* pointer = pointer_to(workshop_.types.of(allocation->type->element));
    if (!pointer->element->starts_at_zero) workshop_.types.walk(pointer->element);
    const Function* callee = workshop_.module.add(
        Function{.name = "scratch", .result = pointer, .allocates = true, .is_ignored = true});
    Expr tangent = *ir::call(callee, {allocation->operands[0]});
    tangent.text =
        "ad::Scratch::zeros<" + escape_pattern(spell(pointer->element)) + ">(" + hole(Hole::kValue, 0) + ')';
    return make(std::move(tangent));
  }

  void write(const Statement& source, Block& out) {
    const ExprPtr to = destination(source);
    if (is_real(to->type)) return write_number(source, out);
    const Type* type = workshop_.types.of(to->type);
    const ExprPtr& value = source.value;
    const bool is_step = source.kind == StatementKind::kAssign && source.op != "=";
    // A call must not run twice, so the lengths in its result are taken afterwards.
    const bool is_shaped_later = !value || (is_call(value) && !is_pointer(type)) ||
                                 (value->kind == ExprKind::kConstruct && value->operands.empty());
    ExprPtr tangent = values_.zero(type);
    if (is_step) {
      tangent = value;
    } else if (is_call(value) && value->callee->allocates) {
      tangent = instance_.is_active(value) ? allocate(value) : tangent;
    } else if (!is_shaped_later) {
      tangent = values_.of(value, out);
    }
    const ExprPtr built = tangent->kind == ExprKind::kMove ? tangent->operands[0] : tangent;
    const bool is_new = source.kind == StatementKind::kDeclare && built->variable != nullptr && value &&
                        !is_place(value) && value->kind != ExprKind::kMove && !is_pointer(type);
    if (is_new) {
      const_cast<Variable*>(built->variable)->name = "d_" + source.variable->name;
      values_.shadows().set(source.variable, built->variable);
    } else if (source.kind == StatementKind::kDeclare) {
      out.push_back(declare(values_.shadows().variable(source.variable), tangent));
    } else if (!is_step || instance_.is_active(to)) {
      out.push_back(assign(values_.place(to, out), tangent, source.op));
    }
    out.push_back(source);
    if (is_shaped_later && has_dynamic_shape(type)) values_.shape(values_.place(to, out), to, out);
  }

  ExprPtr argument(const Statement& source, std::size_t index, Block& out) {
    const ExprPtr& given = source.value->operands[index];
    if (!source.value->callee->parameters[index]->is_reference || instance_.is_active(given))
      return values_.of(given, out);
    const ExprPtr none = values_.of(deref(given), out);
    return address_of(none->kind == ExprKind::kMove ? none->operands[0] : none);
  }

  // Calls a hand-written rule as an ordinary function, so that it can be differentiated in turn.
  static ExprPtr call_rule(const Rule& rule, const Statement& source,
                           const std::function<ExprPtr(const Rule::Binding&)>& give) {
    std::vector<ExprPtr> operands;
    for (std::size_t i = 0; i < rule.bindings.size(); ++i) {
      const ExprPtr given = give(rule.bindings[i]);
      operands.push_back(rule.function->parameters[i]->is_reference ? address_of(given) : given);
    }
    Expr made = *ir::call(rule.function, std::move(operands));
    made.text = call_pattern(rule.spelling, *rule.function, 0, made.operands.size());
    made.where = source.value->where;
    return make(std::move(made));
  }

  // Returns the tangent of `result`.
  ExprPtr apply_rules(const Statement& source, const ExprPtr& result, Block& out) {
    const Function& callee = *source.value->callee;
    const auto value = [&](const ExprPtr& given, std::size_t index) {
      return callee.parameters[index]->is_reference ? deref(given) : given;
    };
    const auto primal = [&](const Rule::Binding& binding) {
      return binding.role == Role::kResult
                 ? result
                 : value(source.value->operands[binding.parameter], binding.parameter);
    };
    const Type* type = workshop_.types.of(result->type);
    if (!callee.tangent_rules.empty() && callee.tangent_rules[0].function != nullptr && callee.is_pure) {
      const ExprPtr tangent = call_rule(callee.tangent_rules[0], source, [&](const Rule::Binding& binding) {
        return binding.role == Role::kAdjoint
                   ? value(argument(source, binding.parameter, out), binding.parameter)
                   : primal(binding);
      });
      return moved(values_.hold("d_" + describe(result), type, tangent, out));
    }
    // On numbers, a backward rule with a seed of one gives the partial derivatives.
    const auto is_number = [](const Variable* parameter) {
      return is_real(named(parameter)->type) || !reaches_reals(parameter->type);
    };
    const auto is_callable = [](const Rule& rule) { return rule.function != nullptr; };
    ExprPtr tangent = values_.hold("d_" + describe(result), type, values_.zero(type), out);
    if (!is_real(type) || callee.forward_rule || !std::ranges::all_of(callee.parameters, is_number) ||
        !std::ranges::all_of(callee.backward_rules, is_callable) ||
        instance_.is_active(instance_.memory.writes(source.value))) {
      values_.shadows().refuse(
          source,
          "cannot differentiate " + callee.display + " in forward mode: it has no rule for its tangent",
          "add an AD_RULE named '" + callee.name +
              "_jvp' that takes the tangents 'd_NAME' and returns that of the result");
      return tangent;
    }
    std::set<std::size_t> done;
    for (const Rule& rule : callee.backward_rules) {
      Block sums;
      const ExprPtr partials = call_rule(rule, source, [&](const Rule::Binding& binding) {
        if (binding.role != Role::kAdjoint)
          return binding.role == Role::kSeed ? cast("static_cast", type, integer(1)) : primal(binding);
        const ExprPtr given = primal(binding);
        ExprPtr partial = values_.hold("by_" + callee.parameters[binding.parameter]->name, given->type,
                                       zero(given->type), out);
        const ExprPtr moved_by =
            done.insert(binding.parameter).second ? values_.of_number(given, out) : nullptr;
        if (moved_by) sums.push_back(assign(tangent, binary(type, "*", partial, moved_by), "+="));
        return partial;
      });
      out.push_back(evaluate(partials));
      append(out, std::move(sums));
    }
    return tangent;
  }

  void call(const Statement& source, Block& out) {
    const ExprPtr to = destination(source);
    const ExprPtr& original = source.value;
    Statement primal = source;
    ExprPtr tangent;
    const Type* type = workshop_.types.of(original->type);
    if (original->callee->has_rule()) {
      const bool is_declared = source.kind == StatementKind::kDeclare;
      const std::vector<ExprPtr>& operands = original->operands;
      std::vector<ExprPtr> kept;  // the rule reads the arguments after the call
      std::ranges::transform(operands, std::back_inserter(kept), [](const ExprPtr& e) {
        return e->kind == ExprKind::kMove ? e->operands[0] : e;
      });
      primal.value = with_operands(original, std::move(kept));
      if (is_declared || !to) out.push_back(primal);
      const ExprPtr result = is_declared ? to
                             : to ? values_.hold("new_" + describe(to), original->type, primal.value, out)
                                  : zero(int_type());
      tangent = apply_rules(primal, result, out);
      if (!is_declared && to) out.push_back(assign(to, moved(result)));
    } else {
      const Instance& called = *instance_.callee(original);
      std::vector<ExprPtr> operands = original->operands;
      for (std::size_t i = 0; i < original->operands.size(); ++i) {
        if (called.is_active(called.function.parameters[i])) operands.push_back(argument(source, i, out));
      }
      if (called.has_active_result()) {
        tangent = values_.hold(source.variable != nullptr ? "d_" + source.variable->name : "d_new", type,
                               values_.zero(type), out);
        operands.push_back(address_of(tangent));
      }
      Expr made = *ir::call(tangents_.of(called), std::move(operands));
      made.where = original->where;
      primal.value = make(std::move(made));
      out.push_back(std::move(primal));
      check_constructor(workshop_.module, instance_, original);
    }
    if (!is_active_place(to)) return;
    const ExprPtr held = tangent && tangent->kind == ExprKind::kMove ? tangent->operands[0] : tangent;
    if (source.kind == StatementKind::kDeclare && held && held->type == workshop_.types.of(to->type))
      return values_.shadows().set(source.variable, held->variable);
    const ExprPtr value = held ? moved(held) : values_.zero(type);
    out.push_back(source.kind == StatementKind::kDeclare
                      ? declare(values_.shadows().variable(source.variable), value)
                      : assign(values_.place(to, out), value));
    if (!held) values_.shape(values_.place(to, out), to, out);
  }

  Tangents& tangents_;
  Workshop& workshop_;
  const Instance& instance_;
  TangentValues values_;
  const Variable* result_ = nullptr;
};

Function* Tangents::of(const Instance& instance) {
  Function*& known = functions_[&instance];
  if (known != nullptr) return known;
  const Function& original = instance.function;
  known = workshop_.module.add(
      Function{.name = claim_stem(workshop_.module, activity_, instance, {"_jvp"}) + "_jvp",
               .display = original.display,
               .scope = instance.entry != nullptr ? original.scope : workshop_.module.home,
               .where = original.where,
               .result = original.result,
               .has_body = true,
               .returns_reference = original.returns_reference,
               .is_constructor = original.is_constructor,
               .is_generated = true,
               .is_derived = true});
  Writer(*this, instance).run(*known);
  finished_.push_back(known);
  return known;
}

void Tangents::add_prologue(const Instance& entry) {
  Block prologue;
  TangentValues values(workshop_, entry);
  if (allocates_) {
    const Type* scratch =
        workshop_.module.add(Type{.spelling = "ad::Scratch", .is_trivial = false, .has_destructor = true});
    prologue.push_back(declare(workshop_.module.local("scratch", scratch)));
  }
  for (const Variable* global : workshop_.globals) {
    if (!entry.is_active(global)) continue;
    values.clear(use(workshop_.shadow_of_global(global)), prologue);
    values.shape(use(workshop_.shadow_of_global(global)), use(global), prologue);
  }
  Block& body = of(entry)->body;
  body.insert(body.begin(), prologue.begin(), prologue.end());
}

}  // namespace adtool::transform
