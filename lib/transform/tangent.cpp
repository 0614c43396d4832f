#include "transform/tangent.h"

#include <algorithm>

#include "transform/tangent_rules.h"

namespace adtool::transform {

using namespace ir;
using analysis::Instance;

class Tangents::Writer {
 public:
  Writer(Tangents& tangents, const Instance& instance)
      : tangents_(tangents),
        workshop_(tangents.workshop_),
        instance_(instance),
        values_(workshop_, instance, tangents.directions_) {}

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
    if (tangents_.hooks_.is_marker(source.value)) return;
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
    const bool is_swap = source.kind == StatementKind::kSwap;
    if (is_swap && (values_.is_direction(source.target) || values_.is_direction(source.value))) {
      const Type* type = workshop_.types.of(source.target->type);
      const ExprPtr first = values_.hold("d_first", type, values_.of(source.target, out), out);
      values_.store(source.target, values_.of(source.value, out), out);
      return values_.store(source.value, first, out);
    }
    if (values_.is_direction(source.target)) values_.refuse_direction("a vector in it changes its length");
    Statement twin = source;
    twin.target = values_.place(source.target, out);
    if (is_swap) twin.value = values_.place(source.value, out);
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
      values_.store(to, tangent ? tangent : zero(to->type), out, is_sum ? source.op : "=");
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
      values_.store(to, tangent, out, source.op);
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

  void call(const Statement& source, Block& out) {
    const ExprPtr to = destination(source);
    const ExprPtr& original = source.value;
    ExprPtr tangent;
    const Type* type = workshop_.types.of(original->type);
    if (original->callee->has_rule()) {
      tangent = RuleTangent(workshop_, instance_, values_, source).write(out);
    } else {
      const Instance& called = *instance_.callee(original);
      std::vector<ExprPtr> operands = original->operands;
      for (std::size_t i = 0; i < original->operands.size(); ++i) {
        if (called.is_active(called.function.parameters[i])) operands.push_back(argument(source, i, out));
      }
      if (called.has_active_result()) {
        tangent = values_.hold_result(source, type, out);
        operands.push_back(address_of(tangent));
      }
      Expr made = *ir::call(tangents_.of(called), std::move(operands));
      made.where = original->where;
      out.push_back(source);
      out.back().value = make(std::move(made));
      check_constructor(workshop_.module, instance_, original);
    }
    if (!is_active_place(to)) return;
    if (source.kind == StatementKind::kDeclare && tangent && tangent->type == workshop_.types.of(to->type))
      return values_.shadows().set(source.variable, tangent->variable);
    const ExprPtr value = tangent ? moved(tangent) : values_.zero(type);
    if (source.kind == StatementKind::kDeclare) {
      out.push_back(declare(values_.shadows().variable(source.variable), value));
    } else {
      values_.store(to, value, out);
    }
    if (!tangent) values_.shape(values_.place(to, out), to, out);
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
  const std::string name = claim_stem(workshop_.module, activity_, instance, {"_jvp"}) + "_jvp";
  const bool is_second = instance.entry != nullptr && !directions_.is_empty();
  known = workshop_.module.add(
      Function{.name = is_second ? workshop_.module.claim_name(name) : name,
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

void Tangents::transform_entries() {
  for (const Instance* entry : activity_.entries()) of(*entry);
  for (const Instance* entry : activity_.entries()) add_prologue(*entry);
}

// Checks the caller's tangents, and sets up those of globals and of the heap.
void Tangents::add_prologue(const Instance& entry) {
  Module& module = workshop_.module;
  Block prologue;
  TangentValues values(workshop_, entry, directions_);
  std::size_t next = entry.function.parameters.size();
  for (const Variable* parameter : entry.function.parameters) {
    if (!entry.is_active(parameter)) continue;
    const ExprPtr value = named(parameter);
    const ExprPtr tangent = named(of(entry)->parameters[next++]);
    // What the function overwrites may have any length on entry.
    const bool is_written =
        std::ranges::any_of(entry.memory.summary().writes, [&](auto* l) { return l->variable == parameter; });
    if (is_written || !(value->type->is_view || has_dynamic_shape(value->type) || holds_handles(value->type)))
      continue;
    const Function* check = module.add(
        Function{.name = "check_tangent",
                 .parameters = {module.reference("value", value->type, true, Storage::kParameter),
                                module.reference("tangent", tangent->type, true, Storage::kParameter)},
                 .is_constant = true});
    Expr made = *call(check, {address_of(value), address_of(tangent)});
    made.text = "ad::detail::check_tangent(\"" + escape_pattern(parameter->name) + "\", " +
                hole(Hole::kPointee, 0) + ", " + hole(Hole::kPointee, 1) + ')';
    prologue.push_back(evaluate(make(std::move(made))));
  }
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
