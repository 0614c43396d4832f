// Reverses a kernel's loops. Where the iterations' adjoints do not depend on each other, the loop keeps its
// head. Otherwise it runs backwards, and each iteration starts from values that follow from its number, or
// that a first run recorded.
#include <algorithm>

#include "adtool/ir/text.h"
#include "transform/kernels/loop_shape.h"
#include "transform/kernels/sweep.h"

namespace adtool::transform::kernels {

using namespace ir;
using analysis::Access;

namespace {

constexpr std::int64_t kSlotsInHistory = 96;
constexpr std::int64_t kMostBytesKept = 32 << 10;

Statement counted(const Variable* counter) {
  return assign(use(counter), integer(1), "+=");
}

Statement count_down(const Variable* trip, const Variable* trips, Block body) {
  return {.kind = StatementKind::kLoop,
          .variable = trip,
          .target = offset(use(trips), -1),
          .value = compare(">=", use(trip), integer(0)),
          .body = std::move(body),
          .otherwise = {assign(use(trip), integer(1), "-=")}};
}

// The depths at which `counter` is a subscript of the place, as bits.
unsigned subscripts_of(const ExprPtr& place, const Variable* counter, unsigned& depth) {
  if (place->kind != ExprKind::kElement && place->kind != ExprKind::kField) return 0;
  const unsigned outer = subscripts_of(place->operands[0], counter, depth);
  const bool is_it = place->kind == ExprKind::kElement && place->operands[1]->variable == counter;
  return outer | ((is_it ? 1U : 0U) << (depth++ % 32));
}

// The loop's counter, and then what it changes outside itself.
std::vector<const Variable*> carried_by(const Statement& loop) {
  std::vector<const Variable*> carried = changed_variables(loop);
  if (loop.variable != nullptr) carried.insert(carried.begin(), loop.variable);
  return carried;
}

}  // namespace

void Sweep::find_selections(const Statement& loop, Block& out) {
  for (const Variable* best :
       counts_up(survey_, loop) ? changed_variables(loop) : std::vector<const Variable*>{}) {
    std::vector<const Statement*> users;
    for_each_statement(loop.body, [&](const Statement& each) {
      const bool is_written = survey_.is_active(each) && base_of(destination(each)) == best;
      if (is_written || (survey_.is_active(each) && survey_.memories.carries(each.value, {best})))
        users.push_back(&each);
    });
    if (users.size() != 1 || !is_real(best->type) || users[0]->op != "=" ||
        users[0]->target->variable != best || ir::mentions(users[0]->value, best))
      continue;
    const Statement* test = survey_.outline[users[0]].parent;
    const Statement* around = test;
    while (around->kind == StatementKind::kIf) around = survey_.outline[around].parent;
    const auto is_other = [&](const Statement& each) {
      return &each != users[0] && (survey_.is_active(each) || is_barrier(each) || is_shuffle(each.value));
    };
    if (test == &loop || around != &loop || !test->otherwise.empty() || any_statement(*test, is_other))
      continue;
    const Variable* at = module_.local(best->name + "_at", loop.variable->type);
    selections_[test] = {&loop, best, at};
    out.push_back(declare(at, offset(loop.target, -1)));
  }
}

// Whether no adjoint passes through the variable from one iteration to another.
bool Sweep::carries_nothing(const Statement& loop, const Variable* variable) const {
  if (!survey_.active.contains(variable) || is_pointer(variable->type)) return true;
  if (std::ranges::any_of(selections_, [&](const auto& each) {
        return each.second.loop == &loop && each.second.best == variable;
      }))
    return true;
  bool is_sum = true;
  unsigned subscripts = counts_up(survey_, loop) ? ~0U : 0U;
  const auto note = [&](const ExprPtr& place, bool adds) {
    unsigned depth = 0;
    is_sum = is_sum && adds;
    subscripts &= subscripts_of(place, loop.variable, depth);
  };
  for_each_statement(loop.body, [&](const Statement& each) {
    if (!survey_.is_active(each)) return;
    if (base_of(destination(each)) == variable) note(destination(each), each.op == "+=" || each.op == "-=");
    survey_.memories.for_each_carrier(each.value, {variable},
                                      [&](const ExprPtr& place, bool) { note(place, false); });
  });
  return is_sum || subscripts != 0;
}

bool Sweep::is_any_order(const Statement& loop) {
  if (!std::ranges::all_of(changed_variables(loop),
                           [&](const Variable* each) { return carries_nothing(loop, each); }))
    return false;
  const bool has_barrier = barrier_in(loop.body) != nullptr;
  const auto is_inside = [&](const Access* access) { return std::ranges::count(access->loops, &loop) > 0; };
  for (const Survey::Traffic& traffic : survey_.traffic) {
    const Block* home = replays_.home_of(traffic.memory);
    if (home == &loop.body && replays_.keeps_leftovers(traffic.memory)) return false;
    if (!survey_.active.contains(traffic.memory) ||
        survey_.outline.within(&loop.body, home->data()) != nullptr)
      continue;
    for (const Access* write : traffic.writes) {
      const auto recurs = [&](const Access* other) {
        const bool commute = write->kind == Access::Kind::kAdd && other->kind == Access::Kind::kAdd;
        return !commute && is_inside(other) && survey_.accesses.may_recur(*write, *other, loop, has_barrier);
      };
      if (is_inside(write) &&
          (std::ranges::any_of(traffic.writes, recurs) || std::ranges::any_of(traffic.active_loads, recurs)))
        return false;
    }
  }
  return true;
}

// One iteration, without the loop's steps.
Block Sweep::advance(const Statement& loop) {
  Block out = fence(loop.body);
  out.push_back(
      {.kind = StatementKind::kScope, .body = replay(loop.body, {{}, has_home(loop.body), nullptr})});
  return out;
}

// The loop itself, with `first` at the start of each iteration.
Statement Sweep::run_again(const Statement& loop, Block first) {
  append(first, advance(loop));
  return {.kind = StatementKind::kLoop,
          .variable = loop.variable,
          .target = loop.target,
          .value = loop.value,
          .body = std::move(first),
          .otherwise = loop.otherwise};
}

Block Sweep::from_history(const Statement& loop, Block body, Variables state) {
  const std::vector<const Variable*> carried = carried_by(loop);
  const std::optional<int> most = most_trips(survey_, loop);
  Block again;
  for (std::size_t before = 0; !most && before != state.size();) {
    before = state.size();
    again = advance(loop);
    append(again, loop.otherwise);
    Block trial = again;
    Variables live = state;
    for (const Survey::Traffic& traffic : survey_.traffic) {
      if (replays_.keeps_leftovers(traffic.memory)) live.insert(traffic.memory);
    }
    live = prune(pruning_, trial, live);
    std::ranges::copy_if(carried, std::inserter(state, state.end()),
                         [&](const Variable* each) { return live.contains(each); });
  }
  std::string types = most ? std::to_string(*most) : "";
  std::int64_t bytes = 0;
  std::vector<ExprPtr> values;
  for (const Variable* each : carried) {
    if (!state.contains(each)) continue;
    types += concat(types.empty() ? "" : ", ", spell(each->type));
    bytes += analysis::width_of(each->type) * (most ? *most : kSlotsInHistory);
    values.push_back(use(each));
  }
  if (bytes > kMostBytesKept)
    refuse(refusals_, where_is(loop), "a loop of which each thread would have to keep more than 32 KiB",
           "carry less from one iteration to the next");

  const Variable* history =
      module_.local(most ? "trail" : "history", helper_type(module_, most ? "Trail" : "History", types));
  const auto call = [&](bool records, const Variable* index) {
    std::vector<ExprPtr> operands = {address_of(use(history)), use(index)};
    for (const ExprPtr& value : values) operands.push_back(address_of(value));
    // The pruner takes a pointer to const for a read.
    for (std::size_t i = 2; records && i < operands.size(); ++i)
      operands[i] = convert(pointer_to(values[i - 2]->type, true), operands[i]);
    return helper(records ? ".record" : ".rewind", records ? void_type() : int_type(), "rvr",
                  std::move(operands));
  };
  const Variable* trips = module_.local("trips", int_type());
  const Variable* trip = module_.local("trip", int_type());
  Block start;
  if (loop.variable != nullptr) start.push_back(declare(loop.variable, zero(loop.variable->type)));
  if (most) {
    start.push_back(evaluate(call(false, trip)));
  } else {
    const Variable* at = module_.local("at", int_type());
    append(again, {counted(at), evaluate(call(true, at))});
    start.push_back(declare(at, call(false, trip)));
    start.push_back(
        {.kind = StatementKind::kLoop, .value = compare("<", use(at), use(trip)), .body = std::move(again)});
  }
  append(start, std::move(body));
  return {declare(history), declare(trips, integer(0)),
          run_again(loop, {evaluate(call(true, trips)), counted(trips)}),
          count_down(trip, trips, std::move(start))};
}

Block Sweep::loop(const Statement& source, const Olds& olds) {
  Block out;
  for (const Survey::Traffic& traffic : survey_.traffic) {
    if (replays_.keeps_leftovers(traffic.memory) && replays_.home_of(traffic.memory) == &source.body)
      out.push_back(declare(traffic.memory));
  }
  if (is_any_order(source)) {
    in_any_order_.insert(&source);
    out.push_back(run_again(source, {{.kind = StatementKind::kScope, .body = block(source.body)}}));
    return out;
  }
  Block body = block(source.body);
  Block trial = body;
  const Variables live = prune(pruning_, trial, sums_);
  // Leftovers come from the run that counts the iterations.
  const std::optional<Statement> head = out.empty() ? reversed_head(survey_, source) : std::nullopt;

  const Variable* trip = module_.local("trip", int_type());
  ExprPtr first = source.target;
  const std::vector<const Variable*> changed = changed_variables(source);
  if (mentions_any(first, {changed.begin(), changed.end()})) {
    out.push_back(declare(module_.local("first", source.variable->type), first));
    first = use(out.back().variable);
  }
  Variables state;
  Block start;
  bool is_closed = true;
  for (const Variable* each : carried_by(source)) {
    if (!live.contains(each)) continue;
    state.insert(each);
    const bool is_counter = each == source.variable;
    const ExprPtr value = closed_form(survey_, source, each, is_counter ? first : olds.at(each), use(trip));
    is_closed = is_closed && value != nullptr;
    start.push_back(is_counter ? declare(each, value) : assign(use(each), value));
  }
  if (!is_closed) {
    append(out, from_history(source, std::move(body), std::move(state)));
  } else if (head && state.size() == state.count(source.variable)) {
    out.push_back(*head);
    out.back().body = std::move(body);
  } else {
    if (source.variable != nullptr && !state.contains(source.variable))
      start.push_back(declare(source.variable, first));
    const Variable* trips = module_.local("trips", int_type());
    append(start, std::move(body));
    append(out, {declare(trips, integer(0)), run_again(source, {counted(trips)}),
                 count_down(trip, trips, std::move(start))});
  }
  return out;
}

}  // namespace adtool::transform::kernels
