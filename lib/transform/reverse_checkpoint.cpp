// Reverses a call of a function marked AD_CHECKPOINT: the backward pass runs it again, on copies of the
// memory that has changed since.
#include <algorithm>

#include "adtool/analysis/refusals.h"
#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;
using analysis::Location;
using analysis::Locations;

namespace {

// The vector or array that a pointer leads into, or else the single object whose address it is.
ExprPtr owner_of(const ExprPtr& pointer, const analysis::Timeline& timeline, ExprPtr& index) {
  if (pointer->kind == ExprKind::kAddressOf) {
    const ExprPtr& place = pointer->operands[0];
    if (place->kind != ExprKind::kElement) return place;
    index = place->operands[1];
    return place->operands[0];
  }
  if (pointer->kind == ExprKind::kCast && pointer->operands[0]->type->element == pointer->type->element)
    return owner_of(pointer->operands[0], timeline, index);
  if (pointer->kind == ExprKind::kBinary && pointer->text == "+") {
    ExprPtr owner = owner_of(pointer->operands[0], timeline, index);
    if (!owner || !index) return nullptr;
    index = offset(index, pointer->operands[1]);
    return owner;
  }
  // A variable was set earlier, so its value has to mean the same now.
  const Statement* declared = timeline.declaration(pointer->variable);
  const auto may_differ = [&](const ExprPtr& node) {
    return node->kind == ExprKind::kDeref || is_call(node) ||
           (node->variable != nullptr && !is_sequence(node->type) && !timeline.is_fixed(node->variable));
  };
  return declared != nullptr && timeline.is_fixed(pointer->variable) && !any_node(declared->value, may_differ)
             ? owner_of(declared->value, timeline, index)
             : nullptr;
}

// Whether a copy has all of an object's state. That of an unknown class may lie behind pointers.
bool can_copy(const Type* type) {
  const bool is_random = type->spelling.starts_with("std::") &&
                         (type->name.ends_with("_engine") || type->name.ends_with("_distribution"));
  return type->is_default_constructible && (!holds_pointers(type) || (is_random && type->is_trivial));
}

}  // namespace

// The argument for the second run; null after a refusal. `copies` has the objects that were saved so far.
ExprPtr Reverser::repeated_argument(const Statement& source, std::size_t index,
                                    std::vector<std::pair<ExprPtr, ExprPtr>>& copies) {
  const Point point{&source, false};
  const ExprPtr& argument = source.value->operands[index];
  const Variable* parameter = source.value->callee->parameters[index];
  const analysis::Memory& memory = instance_.memory;
  Locations touched;
  Locations used = memory.summary_of(source.value)->reads;
  used.merge(Locations(memory.summary_of(source.value)->writes));
  for (const Location* theirs : used) {
    if (theirs->variable == parameter) touched.merge(memory.at_call(source.value, theirs));
  }
  const bool is_changed = availability_.may_alias(memory.writes(source.value), touched);
  const auto is_stable = [&](const Location* location) { return availability_.is_stable(location, point); };
  const bool is_kept = is_pointer(argument->type) && availability_.is_static(argument) &&
                       availability_.keepable(touched, point) != nullptr &&
                       !is_small(argument->type->element);
  if (!is_changed && !touched.empty() && (is_kept || std::ranges::all_of(touched, is_stable)))
    return primal(argument, point);
  if (touched.empty() && !parameter->is_reference) return primal(argument, point);

  ExprPtr position;
  const ExprPtr owner = parameter->is_reference      ? deref(argument)
                        : is_pointer(argument->type) ? owner_of(argument, instance_.timeline, position)
                                                     : nullptr;
  const auto is_same = [&](const auto& copy) { return equal(copy.first, owner); };
  const auto clashes = [&](const auto& copy) {
    return !is_same(copy) && availability_.may_alias(memory.places(copy.first), memory.places(owner)) &&
           availability_.may_alias(memory.writes(source.value), memory.places(owner));
  };
  if (!owner || !can_copy(owner->type) || std::ranges::any_of(copies, clashes)) {
    shadows_.refuse(source,
                    "cannot checkpoint " + source.value->callee->display + ": the memory behind '" +
                        parameter->name +
                        "' changes or is gone before the backward pass, and cannot be copied by itself",
                    "keep it in a vector, an array or a struct without pointers, and pass that");
    return nullptr;
  }
  if (!is_changed && is_small(owner->type) && !position) return address_of(primal(owner, point));
  auto copy = std::ranges::find_if(copies, is_same);
  if (copy == copies.end()) {
    copy = copies.emplace(
        copy, owner,
        slot(source, describe(owner), owner->type, "the checkpointed call starts from it again"));
    edits_.around[&source].before.push_back(assign_whole(copy->second, owner));
  }
  return address_of(position ? element(copy->second, primal(position, point)) : copy->second);
}

void Reverser::call_again(const Statement& source, const ExprPtr& seed, Block& out) {
  const ExprPtr& original = source.value;
  const Function& function = *original->callee;
  const analysis::Summary& summary = *instance_.memory.summary_of(original);
  const auto is_global = [&](const Location* location) {
    return location->variable == nullptr || location->variable->storage == Storage::kGlobal;
  };
  const auto has_changed = [&](const Location* location) {
    return is_global(location) && !availability_.is_stable(location, {&source, false});
  };
  if (const ExprPtr effect = analysis::find_unrepeatable(function)) {
    const std::string name = effect->callee != nullptr ? effect->callee->display : "a call";
    return analysis::refuse(
        module_, instance_, effect->where != 0 ? effect->where : function.where,
        "cannot checkpoint " + function.display + ": " + name + " would run a second time",
        "move it out of the checkpointed code, or include its definition");
  }
  if (std::ranges::any_of(summary.writes, is_global) || std::ranges::any_of(summary.reads, has_changed)) {
    return shadows_.refuse(source,
                           "cannot checkpoint " + function.display + ": it uses a global that changes",
                           "pass the global as an argument");
  }
  if (instance_.callee(original)->is_recursive) {
    return shadows_.refuse(source, "cannot checkpoint " + function.display + ": it is recursive",
                           "mark a function that calls it instead");
  }
  log_.add(DecisionLog::Kind::kCheckpointed, source, nullptr,
           function.is_checkpointed ? "it is marked to run again in the backward pass"
                                    : "it would save something for each pair of elements")
      .subject = function.display;
  const Derivative& callee = derivatives_.of(*instance_.callee(original));
  const auto is_plain_pointer = [&](std::size_t index) {
    const Type* type = function.parameters[index]->type;
    return is_pointer(type) && !holds_real_pointers(type->element) && !has_dynamic_shape(type->element);
  };
  if (holds_pointers(function.result) || !std::ranges::all_of(callee.forward_shadows, is_plain_pointer)) {
    return shadows_.refuse(source,
                           "cannot checkpoint " + function.display + ": it stores or returns pointers",
                           "use vectors, and swap them or index into them");
  }
  std::vector<std::pair<ExprPtr, ExprPtr>> copies;
  std::vector<ExprPtr> arguments;
  for (std::size_t i = 0; i < original->operands.size(); ++i) {
    arguments.push_back(repeated_argument(source, i, copies));
    if (!arguments.back()) return;
  }
  std::vector<ExprPtr> forward = arguments;
  for (const std::size_t index : callee.forward_shadows)
    forward.push_back(shadows_.adjoint_pointer(original->operands[index], {&source, false}));
  std::vector<ExprPtr> backward;
  for (const std::size_t index : callee.passed) {
    const bool is_large = !is_small(function.parameters[index]->type);
    backward.push_back(is_large ? address_of(arguments[index]) : arguments[index]);
  }
  if (callee.saves) {
    const ExprPtr saved = hold("saved_" + callee.stem, nullptr, callee.saved, out);
    forward.push_back(address_of(saved));
    backward.push_back(callee.is_pinned ? address_of(saved) : moved(saved));
  }
  if (callee.changes_forward) {
    out.push_back(evaluate(ir::call(callee.forward, std::move(forward))));
  } else if (!summary.writes.empty()) {
    out.push_back(evaluate(with_operands(original, std::move(forward))));
  }
  call_backward(source, callee, std::move(backward), seed, out);
}

}  // namespace adtool::transform
