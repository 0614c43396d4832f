#include "analysis/footprint.h"

#include <algorithm>

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;
using Kind = Touch::Kind;

namespace {

// Past these, a call or an index counts as unknown, which keeps the work linear.
constexpr int kMostCalleeStatements = 512;
constexpr int kMostNodes = 64;

std::int64_t cells_in(const ir::Type* type) {
  if (type->kind == ir::TypeKind::kArray)
    return static_cast<std::int64_t>(type->length) * cells_in(type->element);
  std::int64_t count = 0;
  for (const ir::Field* field : type->fields) count += cells_in(field->type);
  return std::max<std::int64_t>(count, 1);
}

bool is_short(const ExprPtr& expr) {
  int nodes = 0;
  return !ir::any_node(expr, [&](const ExprPtr&) { return ++nodes > kMostNodes; });
}

// Whether the place is a variable or a field of one, so that its location stands for nothing else.
bool is_single(const ExprPtr& place) {
  return place->kind == ExprKind::kField ? is_single(place->operands[0]) : place->kind == ExprKind::kVariable;
}

}  // namespace

Footprint::Footprint(const Instance& instance, std::span<const ir::Statement> statements,
                     const Locations& tracked)
    : instance_(instance),
      availability_(instance),
      tracked_(tracked),
      first_(statements.data()),
      begin_(instance.timeline.span(first_).begin),
      end_(instance.timeline.span(&statements.back()).end),
      root_{instance},
      budget_(kMostCalleeStatements) {
  walk(statements, root_, touches_);
}

bool Footprint::is_invariant(const ExprPtr& base, const Touch& loop) const {
  return !ir::any_node(base, [&](const ExprPtr& node) {
    const auto birth = births_.find(node->variable);
    return birth != births_.end() && birth->second >= loop.born;
  });
}

bool Footprint::is_invariant(const Polynomial& index, const Touch& loop) const {
  return std::ranges::all_of(index.atoms(),
                             [&](int id) { return id == loop.counter || is_invariant(atoms_[id], loop); });
}

// A value that equals no other. A pointer has none, since its targets would be lost.
ExprPtr Footprint::unknown(const ir::Type* type) {
  if (ir::holds_pointers(type)) return nullptr;
  const ir::Variable* variable = &unknowns_.emplace_back(ir::Variable{.name = "", .type = type});
  births_[variable] = static_cast<int>(unknowns_.size()) - 1;
  return ir::use(variable);
}

// What a declaration in front of the statements was given, if that still has the same value in them.
ExprPtr Footprint::outer_value(const ir::Statement& declaration, const ExprPtr& start) {
  const Timeline& timeline = instance_.timeline;
  const int from = timeline.span(&declaration).begin;
  int until = end_;
  for (const ir::Statement* loop = timeline.span(first_).loop; loop != nullptr;
       loop = timeline.span(loop).loop) {
    if (timeline.span(loop).begin > from) until = timeline.span(loop).end;
  }
  if (!ir::is_pure(start) || availability_.last_write(instance_.memory.reads(start), from, until) >= 0)
    return nullptr;
  const std::size_t before = unknowns_.size();
  ExprPtr found = value(start, root_);
  return unknowns_.size() == before ? found : nullptr;
}

ExprPtr Footprint::load(const ExprPtr& expr, Frame& frame) {
  const bool is_size = expr->kind == ExprKind::kSize;
  ExprPtr from = place(is_size ? expr->operands[0] : expr, frame);
  if (!from) return unknown(expr->type);
  if (const auto known = root_.values.find(from->variable); known != root_.values.end() && !is_size)
    return known->second ? known->second : unknown(expr->type);
  if (!is_size && !ir::is_place(from)) return from;
  const ir::Variable* root = ir::root_variable(from);
  const ir::Statement* declared = instance_.timeline.declaration(root);
  const bool is_visible = root == nullptr || declared != nullptr || root->storage == ir::Storage::kGlobal ||
                          std::ranges::count(instance_.function.parameters, root) > 0;
  ExprPtr loaded = is_size ? ir::size_of(from) : from;
  const Locations reads = instance_.memory.reads(loaded);
  if (!is_visible || availability_.last_write(reads, begin_, end_) >= 0) return unknown(expr->type);
  if (declared == nullptr || from->variable == nullptr || declared->kind != StatementKind::kDeclare ||
      !declared->value)
    return loaded;
  if (!is_size) {
    const bool is_simple = ir::is_pointer(root->type) || root->type->kind == ir::TypeKind::kDiscrete;
    ExprPtr start =
        is_simple && instance_.timeline.is_fixed(root) ? outer_value(*declared, declared->value) : nullptr;
    return root_.values[root] = start ? start : loaded;
  }
  const bool keeps_length = declared->value->kind == ExprKind::kFill &&
                            !availability_.changes_after(*reads.begin(), {declared, true});
  ExprPtr length = keeps_length ? outer_value(*declared, declared->value->operands[0]) : nullptr;
  return length ? length : loaded;
}

// The value in terms of what the statements never change, and of unknowns.
ExprPtr Footprint::value(const ExprPtr& expr, Frame& frame) {
  if (const auto known = frame.values.find(expr->variable); known != frame.values.end())
    return known->second ? known->second : unknown(expr->type);
  if (expr->kind == ExprKind::kAddressOf) {
    const ExprPtr target =
        ir::is_place(expr->operands[0]) ? place(expr->operands[0], frame) : value(expr->operands[0], frame);
    return target ? ir::address_of(target) : nullptr;
  }
  if (ir::is_place(expr) || expr->kind == ExprKind::kSize) return load(expr, frame);
  if (const ExprPtr inlined = inlined_index(expr)) return value(inlined, frame);
  if (expr->kind == ExprKind::kMove || !ir::is_pure(expr)) return unknown(expr->type);
  std::vector<ExprPtr> operands;
  for (const ExprPtr& operand : expr->operands) {
    operands.push_back(value(operand, frame));
    if (!operands.back()) return unknown(expr->type);
  }
  ExprPtr found = ir::with_operands(expr, std::move(operands));
  const bool is_unsteady =
      ir::is_call(found) &&
      (!found->callee->is_cheap || ir::holds_pointers(found->type) ||
       std::ranges::any_of(found->operands, [](auto& o) { return ir::holds_pointers(o->type); }) ||
       availability_.last_write(instance_.memory.reads(found), begin_, end_) >= 0);
  return is_unsteady || !is_short(found) ? unknown(expr->type) : found;
}

ExprPtr Footprint::place(const ExprPtr& expr, Frame& frame) {
  if (expr->kind == ExprKind::kVariable) {
    // A small struct or a view that a callee was given stands for its parameter.
    const auto known = frame.values.find(expr->variable);
    return known != frame.values.end() && known->second && expr->type->is_view ? known->second : expr;
  }
  if (!ir::is_place(expr)) return nullptr;
  std::vector<ExprPtr> operands = {expr->kind == ExprKind::kDeref ? value(expr->operands[0], frame)
                                                                  : place(expr->operands[0], frame)};
  if (expr->kind == ExprKind::kElement) operands.push_back(value(expr->operands[1], frame));
  return operands[0] && operands.back() ? ir::with_operands(expr, std::move(operands)) : nullptr;
}

Cells Footprint::cells_behind(const ExprPtr& pointer) {
  const std::vector<ExprPtr>& operands = pointer->operands;
  if (pointer->kind == ExprKind::kAddressOf) return cells_at(operands[0]);
  if (pointer->kind == ExprKind::kCast && operands[0]->type->element == pointer->type->element &&
      operands[0]->type->wrapper.empty())
    return cells_behind(operands[0]);
  if (pointer->kind != ExprKind::kBinary) return {pointer};
  Cells found = cells_behind(operands[0]);
  const std::int64_t stride = cells_in(pointer->type->element) * (pointer->text == "+" ? 1 : -1);
  found.first = found.first + atoms_.polynomial(operands[1]) * stride;
  return found;
}

// Leaves `end` to the caller.
Cells Footprint::cells_at(const ExprPtr& place) {
  if (place->kind == ExprKind::kDeref) return cells_behind(place->operands[0]);
  if (place->kind != ExprKind::kField && place->kind != ExprKind::kElement) return {place};
  const ExprPtr& outer = place->operands[0];
  Cells found = ir::is_vector(outer->type) ? Cells{ir::element(outer, ir::integer(0))} : cells_at(outer);
  if (place->kind == ExprKind::kElement) {
    found.first = found.first + atoms_.polynomial(place->operands[1]) * cells_in(place->type);
    return found;
  }
  if (std::ranges::count(outer->type->fields, place->field) == 0) return {};
  for (auto field = outer->type->fields.begin(); *field != place->field; ++field)
    found.first = found.first + cells_in((*field)->type);
  return found;
}

void Footprint::touch(Kind kind, const ExprPtr& place, Frame& frame, std::vector<Touch>& out) {
  const bool is_root = &frame == &root_;
  if (is_root && !availability_.may_alias(instance_.memory.places(place), tracked_)) return;
  const ExprPtr found = this->place(place, frame);
  frame.is_lost |= !found;
  if (!found && !is_root) return;
  Touch added{.kind = kind, .where = instance_.memory.places(found ? found : place)};
  if (!availability_.may_alias(added.where, tracked_)) return;
  if (found) added.cells = cells_at(found);
  if (const ExprPtr& base = added.cells.base) {
    added.cells.end = added.cells.first + cells_in(found->type);
    const bool is_buffer = base->kind == ExprKind::kElement && ir::is_vector(base->operands[0]->type);
    const ExprPtr object = is_buffer ? base->operands[0] : base;
    if (is_single(object) && !ir::is_pointer(object->type)) {
      added.whole = *instance_.memory.places(object).begin();
      added.length = is_buffer ? atoms_.polynomial(load(ir::size_of(object), root_)) * cells_in(base->type)
                               : cells_in(object->type);
    }
  }
  out.push_back(std::move(added));
}

void Footprint::touch_unseen(const ExprPtr& call, std::vector<Touch>& out) {
  for (const Kind kind : {Kind::kRead, Kind::kMayWrite}) {
    Locations where = kind == Kind::kRead ? instance_.memory.reads(call) : instance_.memory.writes(call);
    std::erase_if(where, [](const Location* location) { return location->step == Step::kSize; });
    if (availability_.may_alias(where, tracked_)) out.push_back({.kind = kind, .where = std::move(where)});
  }
}

void Footprint::call(const ExprPtr& expr, Frame& frame, std::vector<Touch>& out) {
  std::vector<Touch> unseen;
  if (&frame == &root_) {
    touch_unseen(expr, unseen);
    if (unseen.empty()) return;
  }
  const Instance* called = frame.instance.callee(expr);
  bool is_seen = called != nullptr && !called->is_recursive && !called->function.uses_device && budget_ > 0;
  if (is_seen) {
    Frame inner{*called};
    for (std::size_t i = 0; i < called->function.parameters.size(); ++i) {
      const ir::Variable* parameter = called->function.parameters[i];
      inner.values[parameter] =
          called->timeline.is_fixed(parameter) ? value(expr->operands[i], frame) : nullptr;
    }
    const std::size_t before = out.size();
    walk(called->function.body, inner, out);
    is_seen = !inner.is_lost;
    if (!is_seen) out.resize(before);
  } else if (called == nullptr && &frame != &root_) {
    // It was given nothing that depends on the inputs, but it may have been given an address.
    const auto is_direct = [](const ExprPtr& operand) {
      return !ir::holds_pointers(operand->type) ||
             (operand->kind == ExprKind::kAddressOf && ir::is_real(operand->type->element));
    };
    is_seen =
        !expr->callee->touches_globals && ir::is_pure(expr) && std::ranges::all_of(expr->operands, is_direct);
    for (const ExprPtr& operand : expr->operands) {
      if (is_seen && ir::is_pointer(operand->type)) read(ir::deref(operand), frame, out);
    }
  }
  if (is_seen) return;
  frame.is_lost = true;
  std::ranges::move(unseen, std::back_inserter(out));
}

void Footprint::read(const ExprPtr& expr, Frame& frame, std::vector<Touch>& out, bool is_loaded) {
  if (!expr || inlined_index(expr)) return expr ? read(inlined_index(expr), frame, out) : void();
  const bool has_base = expr->kind == ExprKind::kAddressOf || expr->kind == ExprKind::kSize ||
                        (ir::is_place(expr) && expr->kind != ExprKind::kDeref);
  for (std::size_t i = 0; i < expr->operands.size(); ++i)
    read(expr->operands[i], frame, out, !has_base || i > 0);
  if (is_loaded && ir::is_place(expr) && ir::holds_reals(expr->type)) touch(Kind::kRead, expr, frame, out);
  if (expr->kind == ExprKind::kMove && ir::holds_reals(expr->type))
    touch(Kind::kMayWrite, expr->operands[0], frame, out);
  const bool takes_values =
      ir::is_call(expr) && expr->callee->is_formula() &&
      std::ranges::none_of(expr->operands, [](auto& o) { return ir::is_pointer(o->type); });
  if (ir::is_call(expr) && !takes_values) call(expr, frame, out);
}

void Footprint::loop(const ir::Statement& source, Frame& frame, std::vector<Touch>& out) {
  read(source.target, frame, out);
  Touch repeated{.kind = Kind::kLoop};
  const std::optional<CountedLoop> counted = Availability(frame.instance).counted(source);
  if (counted) {
    const Polynomial first = atoms_.polynomial(value(counted->first, frame));
    const Polynomial bound = atoms_.polynomial(value(counted->bound, frame));
    repeated.low = counted->is_down ? bound + 1 : first;
    repeated.high = counted->is_down ? first + 1 : bound;
    repeated.step = !counted->is_unit() ? 0 : counted->is_down ? -1 : 1;
  }
  repeated.born = static_cast<int>(unknowns_.size());
  if (counted) repeated.counter = atoms_.id(frame.values[source.variable] = unknown(source.variable->type));
  read(source.value, frame, repeated.body);
  walk(source.body, frame, repeated.body);
  walk(source.otherwise, frame, repeated.body);
  out.push_back(std::move(repeated));
}

void Footprint::walk(std::span<const ir::Statement> statements, Frame& frame, std::vector<Touch>& out) {
  for (const ir::Statement& each : statements) {
    if (&frame != &root_) --budget_;
    if (each.kind == StatementKind::kLoop) {
      loop(each, frame, out);
      continue;
    }
    read(each.value, frame, out);
    read(each.target, frame, out, false);
    if (each.kind == StatementKind::kScope) {
      walk(each.body, frame, out);
    } else if (ir::is_compound(each)) {
      Touch choice{.kind = Kind::kChoice};
      walk(each.body, frame, choice.body);
      walk(each.otherwise, frame, choice.otherwise);
      out.push_back(std::move(choice));
    } else if (each.kind == StatementKind::kDeclare) {
      const ir::Type* type = each.variable->type;
      if (ir::holds_reals(type) || !frame.instance.timeline.is_fixed(each.variable)) continue;
      frame.values[each.variable] = value(each.value, frame);
    } else if (each.target && ir::holds_reals(each.target->type)) {
      const bool is_cleared = each.kind == StatementKind::kResize && ir::is_zero(each.value);
      if (is_cleared || each.op == "=") {
        touch(Kind::kWrite, each.target, frame, out);
      } else if (each.op == "+=" || each.op == "-=") {
        touch(Kind::kAdd, each.target, frame, out);
      } else {
        for (const ExprPtr& changed :
             {each.target, each.kind == StatementKind::kSwap ? each.value : each.target}) {
          touch(Kind::kRead, changed, frame, out);
          touch(Kind::kMayWrite, changed, frame, out);
        }
      }
    }
  }
}

}  // namespace adtool::analysis
