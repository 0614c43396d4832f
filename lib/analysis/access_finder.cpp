#include "analysis/access_finder.h"

#include <algorithm>
#include <utility>

namespace adtool::analysis {

using ir::ExprPtr;
using ir::StatementKind;
using Kind = Access::Kind;

namespace {

// The variable that a place or a pointer starts from.
const ir::Variable* first_variable(ExprPtr expr) {
  while (expr->variable == nullptr && !expr->operands.empty())
    expr = expr->operands[expr->kind == ir::ExprKind::kSelect ? 1 : 0];
  return expr->variable;
}

// The one statement that changes the variable in the loop, if it runs once in every iteration.
const ir::Statement* only_step(const ir::Statement& loop, const ir::Variable* variable) {
  const ir::Statement* step = nullptr;
  int changes = 0;
  bool has_exit = false;
  const auto visit = [&](const ir::Statement& each) {
    has_exit = has_exit || each.kind == StatementKind::kExit;
    if (each.kind != StatementKind::kLoop && each.target && each.target->variable == variable) {
      step = &each;
      ++changes;
    }
  };
  ir::for_each_statement(loop.body, visit);
  ir::for_each_statement(loop.otherwise, visit);
  ir::for_each_node(loop, [&](const ExprPtr& node) {
    if (node->kind == ir::ExprKind::kAddressOf && node->operands[0]->variable == variable) changes += 2;
  });
  const auto is_it = [&](const ir::Statement& each) { return &each == step; };
  const bool is_certain =
      std::ranges::any_of(loop.otherwise, is_it) || (!has_exit && std::ranges::any_of(loop.body, is_it));
  return changes == 1 && is_certain ? step : nullptr;
}

// `for (i = n; i-- > first;)`
bool counts_down_in_test(const ir::Statement& loop) {
  return loop.variable != nullptr && loop.value && loop.value->text == ">" &&
         loop.value->operands[0]->text == ir::hole(ir::Hole::kTightPointee, 0) + "--";
}

}  // namespace

Accesses::Accesses(const ir::Block& kernel, Team team) : team_(std::move(team)) {
  AccessFinder(*this).kernel(kernel);
}

Accesses::Accesses(const ir::Statement& loop) {
  AccessFinder(*this).shared_loop(loop);
}

void AccessFinder::kernel(const ir::Block& body) {
  std::array<bool, 2 * std::size_t{kCoordinates}> is_named = {};
  for (const ir::Statement& each : body) {
    ir::for_each_node(each, [&](const ExprPtr& node) {
      if (const int number = coordinate_number(node->variable); number >= 0) is_named[number] = true;
    });
  }
  ir::for_each_statement(body, [&](const ir::Statement& each) {
    if (each.kind == StatementKind::kAssign &&
        (each.target->variable == nullptr || each.target->variable->is_shared))
      written_.insert(found_.team_.memory_of(first_variable(each.target)));
  });
  for (int i = 0; i < kCoordinates; ++i) {
    const std::int64_t given = i < 3 ? found_.team_.block[i] : 0;
    Polynomial& extent = coordinates_[kCoordinates + i] = given;
    if (given == 0) {
      extent = symbols_.add({.is_natural = true});
      symbols_[extent.atoms()[0]].facts = {extent - 1};
    }
    coordinates_[i] = symbols_.add({.varies = (1U << i) | (i == 0 ? kLanes : 0U), .is_natural = true});
    found_.coordinates_[i] = coordinates_[i].atoms()[0];
    symbols_[found_.coordinates_[i]].facts = {extent - 1 - coordinates_[i]};
    if (is_named[i]) found_.dimensions_[i / 3] = i % 3 + 1;
  }
  block(body);
}

void AccessFinder::shared_loop(const ir::Statement& loop) {
  statement_ = &loop;
  coordinates_[0] = symbols_.add({.expr = ir::use(loop.variable), .varies = kThreadX});
  found_.coordinates_[0] = coordinates_[0].atoms()[0];
  found_.dimensions_ = {1, 0};
  // A first run finds what is written.
  for (int run = 0; run < 2; ++run) {
    for (const Access& access : found_.all_) {
      if (access.kind != Kind::kLoad) written_.insert(access.address.root);
    }
    found_.all_.clear();
    found_.concurrent_.clear();
    state_ = {.values = {{loop.variable, {coordinates_[0]}}}, .open = {}};
    facts_ = {{coordinates_[0] - value(loop.target).number}, {}};
    guards_.clear();
    followed_calls_ = 0;
    assume(loop.value, true);
    block(loop.body);
  }
}

void AccessFinder::meet(std::size_t a, std::size_t b, std::size_t lockstep) {
  const Access& first = found_.all_[a];
  const Access& second = found_.all_[b];
  if (found_.memory(first) != found_.memory(second) && !first.address.is_vague && !second.address.is_vague)
    return;
  const auto shared = std::ranges::mismatch(first.loops, second.loops).in1 - first.loops.begin();
  lockstep = std::min(lockstep, static_cast<std::size_t>(shared));
  std::size_t& known = found_.concurrent_.try_emplace(std::minmax(a, b), lockstep).first->second;
  known = std::min(known, lockstep);
}

void AccessFinder::record(Kind kind, const ExprPtr& place, Address where, unsigned value_varies,
                          const ExprPtr& call) {
  if (const auto own = state_.values.find(where.root);
      own != state_.values.end() && !where.is_vague &&
      (where.offsets.size() == 1 || !ir::is_pointer(where.root->type))) {
    if (kind != Kind::kLoad)
      forget(where.root, value_varies | found_.varies(where) | varies(own->second), false);
    return;
  }
  if (!is_recording_ || (where.root == nullptr && !where.is_vague)) return;
  const std::size_t id = found_.all_.size();
  found_.all_.push_back({kind, statement_, place, std::move(where), !calls_.empty(), facts_, guards_, loops_,
                         value_varies, call,
                         calls_.empty() || calls_.back()->is_derived ? innermost_ : nullptr});
  state_.open.insert(id);
  for (const std::size_t other : state_.open) meet(other, id, loops_.size());
  for (std::size_t i = 1; i <= state_.fresh_loops; ++i) openings_[openings_.size() - i].insert(id);
}

void AccessFinder::forget(const ir::Variable* variable, unsigned varies, bool keeps_target) {
  Value& known = state_.values[variable];
  known.number = unknown(varies);
  if (!ir::is_pointer(variable->type)) return;
  if (!keeps_target || known.target.offsets.empty()) known.target = {variable, {0, 0}, true};
  known.target.offsets.back() = known.number;
}

void AccessFinder::write(const ExprPtr& place, Kind kind, const Value& written) {
  record(kind, place, address(place), varies(written));
}

void AccessFinder::assign(const ir::Statement& source) {
  const ExprPtr& to = source.target;
  const std::string op = source.op.substr(0, source.op.size() - 1);
  if (state_.values.contains(to->variable)) {
    const Value next = value(op.empty() ? source.value : ir::binary(to->type, op, to, source.value));
    state_.values[to->variable] = next;
    return;
  }
  const Value written = value(source.value);
  const bool adds = op == "+" || op == "-";
  if (!op.empty() && !adds) value(to);
  write(to, adds ? Kind::kAdd : Kind::kStore, written);
}

void AccessFinder::branch(const ir::Statement& source) {
  const Polynomial condition = value(source.value).number;
  found_.conditions_[&source] = symbols_.varies(condition);
  const Facts facts = facts_;
  const std::size_t guards = guards_.size();
  State other = state_;
  for (const bool holds : {true, false}) {
    assume(source.value, holds);
    block(holds ? source.body : source.otherwise);
    std::swap(state_, other);
    facts_ = facts;
    guards_.resize(guards);
  }
  state_.open.merge(other.open);
  state_.fresh_loops = std::max(state_.fresh_loops, other.fresh_loops);
  for (auto& [variable, ours] : state_.values) {
    const auto found = other.values.find(variable);
    if (found == other.values.end()) continue;
    const Value& theirs = found->second;
    const bool has_one_target = ours.target.root == theirs.target.root && !theirs.target.is_vague &&
                                ours.target.offsets.size() == theirs.target.offsets.size();
    if (ours.number == theirs.number && ours.target.offsets == theirs.target.offsets && has_one_target)
      continue;
    forget(variable, symbols_.varies(condition) | varies(ours) | varies(theirs),
           has_one_target && ours.target.offsets.size() <= 2);
  }
}

// The thread's variables that a statement changes, and all that they may come to vary with in it.
std::map<const ir::Variable*, unsigned> AccessFinder::carried_by(const ir::Statement& source) {
  std::map<const ir::Variable*, unsigned> changed;
  const auto along = [&](const ExprPtr& expr) {
    unsigned all = 0;
    ir::for_each_node(expr, [&](const ExprPtr& node) {
      const ir::Variable* named = node->variable;
      if (const auto found = changed.find(named); found != changed.end()) all |= found->second;
      if (const auto own = state_.values.find(named); own != state_.values.end()) all |= varies(own->second);
      if (const int number = coordinate_number(named); number >= 0)
        all |= symbols_.varies(coordinates_[number]);
      if (aliases_.contains(named) ||
          (named != nullptr && written_.contains(found_.team_.memory_of(named))) ||
          (node->callee != nullptr && !node->callee->is_pure))
        all |= kBlocks | kExchanged;
    });
    return all;
  };
  const std::function<void(const ir::Statement&, unsigned)> visit = [&](const ir::Statement& each,
                                                                        unsigned control) {
    const unsigned all = control | along(each.value) | along(each.target);
    if (each.variable != nullptr) changed[each.variable] |= all;
    for (const ExprPtr& place : {each.kind == StatementKind::kLoop ? nullptr : each.target,
                                 each.kind == StatementKind::kSwap ? each.value : nullptr}) {
      if (!place) continue;
      const ir::Variable* first = first_variable(place);
      const auto pointer =
          ir::root_variable(place) == nullptr ? state_.values.find(first) : state_.values.end();
      changed[pointer != state_.values.end() ? pointer->second.target.root : ir::root_variable(place)] |= all;
    }
    ir::for_each_node(each.value, [&](const ExprPtr& node) {
      if (node->kind == ir::ExprKind::kAddressOf && !node->type->const_element)
        changed[ir::root_variable(node->operands[0])] |= all;
    });
    for (const ir::Block* inner : {&each.body, &each.otherwise}) {
      for (const ir::Statement& next : *inner) visit(next, control | along(each.value));
    }
    changed.erase(nullptr);
  };
  for (auto before = changed; visit(source, 0), before != changed;) before = changed;
  std::erase_if(changed, [&](const auto& pair) { return !state_.values.contains(pair.first); });
  return changed;
}

// A variable that grows by the same in each iteration gets a formula, and any other a symbol.
void AccessFinder::start_iteration(const ir::Statement& source,
                                   const std::map<const ir::Variable*, unsigned>& carried) {
  const bool was_recording = std::exchange(is_recording_, false);
  const std::map<const ir::Variable*, Value> before = state_.values;
  std::map<const ir::Variable*, Polynomial> strides;
  for (const auto& [variable, along] : carried) {
    const ir::Statement* step = only_step(source, variable);
    const bool adds = step != nullptr && (step->op == "+=" || step->op == "-=");
    const bool is_steady = step != nullptr && !ir::any_node(step->value, [&](const ExprPtr& node) {
                             const ir::Variable* named = node->variable;
                             bool is_inner = false;
                             ir::for_each_statement(source.body, [&](auto& each) {
                               is_inner = is_inner || (named && each.variable == named);
                             });
                             return carried.contains(named) || is_inner ||
                                    (named == nullptr && ir::is_place(node)) || ir::is_call(node);
                           });
    if (adds && is_steady && !ir::is_real(variable->type))
      strides[variable] = value(step->value).number * (step->op == "-=" ? -1 : 1);
    if (variable == source.variable && counts_down_in_test(source)) strides[variable] = -1;
    std::int64_t factor = 0;
    const bool scales = step != nullptr && !adds && step->op != "=" && ir::integer_value(step->value, factor);
    forget(variable, along, adds);
    symbols_[state_.values[variable].number.atoms()[0]].is_natural =
        scales && factor > 0 && symbols_.is_natural(before.at(variable).number, facts_);
  }
  // Loops with the same head share a symbol, so that their accesses can be compared.
  std::vector<Polynomial> head = {static_cast<std::int64_t>(loops_.size())};
  if (strides.contains(source.variable))
    head.insert(head.end(), {before.at(source.variable).number, strides.at(source.variable)});
  const Polynomial trip = symbols_.intern("trip", head, {.is_natural = true});
  symbols_[found_.trips_[&source] = trip.atoms()[0]].loops.insert(&source);
  for (const auto& [variable, stride] : strides) {
    Value& now = state_.values[variable] = before.at(variable);
    const bool is_pointer = ir::is_pointer(variable->type) && !now.target.offsets.empty();
    Polynomial& moved = is_pointer ? now.target.offsets.back() : now.number;
    moved = moved + trip * stride * (is_pointer ? width_of(variable->type->element) : 1);
  }
  is_recording_ = was_recording;
}

void AccessFinder::loop(const ir::Statement& source) {
  if (source.variable != nullptr) {
    const Value first = value(source.target);
    state_.values[source.variable] = first;
  }
  const std::map<const ir::Variable*, unsigned> carried = carried_by(source);
  const std::set<std::size_t> open = state_.open;
  const std::size_t fresh_loops = state_.fresh_loops++;
  const std::size_t guards = guards_.size();
  loops_.push_back(&source);
  openings_.emplace_back();
  start_iteration(source, carried);
  ExprPtr condition = source.value;
  if (counts_down_in_test(source)) {
    state_.values[source.variable].number = state_.values[source.variable].number - 1;
    condition = ir::compare(">=", ir::use(source.variable), condition->operands[1]);
    // Even an unsigned counter has not wrapped around yet.
    facts_.naturals.push_back(state_.values[source.variable].number - value(condition->operands[1]).number);
  }
  const unsigned along = found_.conditions_[&source] = condition ? varies(value(condition)) : 0;
  if (condition) assume(condition, true);
  block(source.body);
  block(source.otherwise);
  if (calls_.empty()) statement_ = &source;
  if (condition) value(condition);
  loops_.pop_back();
  for (const std::size_t last : state_.open) {
    for (const std::size_t first : openings_.back()) meet(last, first, loops_.size());
  }
  openings_.pop_back();
  guards_.resize(guards);
  state_.open.insert(open.begin(), open.end());
  state_.fresh_loops = fresh_loops;
  for (const auto& [variable, varies] : carried) {
    const ir::Statement* step = only_step(source, variable);
    forget(variable, varies | along, step != nullptr && step->op != "=");
  }
}

void AccessFinder::statement(const ir::Statement& source) {
  if (calls_.empty()) statement_ = &source;
  const ir::Statement* outer = std::exchange(innermost_, &source);
  const Facts facts = facts_;
  if (source.kind == StatementKind::kDeclare && source.op == "&") {
    aliases_[source.variable] = ir::is_call(source.value) ? call(source.value).target : address(source.value);
  } else if (source.kind == StatementKind::kDeclare) {
    const Value start = source.value ? value(source.value)
                                     : Value{unknown(0), {.is_vague = ir::is_pointer(source.variable->type)}};
    if (!source.variable->is_shared) state_.values[source.variable] = start;
  } else if (source.kind == StatementKind::kAssign) {
    assign(source);
  } else if (source.kind == StatementKind::kIf) {
    branch(source);
  } else if (source.kind == StatementKind::kLoop) {
    loop(source);
  } else if (ir::is_compound(source)) {
    // A callee's parallel region merges the sums of its threads out of sight.
    if (source.pragma) record(Kind::kStore, source.pragma, {.is_vague = true}, 0, source.pragma);
    const std::map<const ir::Variable*, unsigned> changed = carried_by(source);
    block(source.body);
    for (const auto& [variable, along] : changed) forget(variable, kAnything, false);
  } else {
    const Value given = source.value ? value(source.value) : Value{};
    if (source.target) write(source.target, Kind::kStore, given);
    if (source.kind == StatementKind::kSwap) write(source.value, Kind::kStore, value(source.target));
  }
  facts_ = facts;
  innermost_ = outer;
}

void AccessFinder::block(const ir::Block& statements) {
  for (const ir::Statement& each : statements) statement(each);
  for (const ir::Statement& each : statements) state_.values.erase(each.variable);
}

}  // namespace adtool::analysis
