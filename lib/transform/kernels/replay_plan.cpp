#include "transform/kernels/replay_plan.h"

#include <algorithm>
#include <ranges>

namespace adtool::transform::kernels {

using namespace ir;
using analysis::Polynomial;

namespace {

// What may differ from one iteration of a loop to the next.
class Variance {
 public:
  Variance(const Survey& survey, const Statement& loop) : survey_(survey), loop_(loop) {
    for (const Variable* each : changed_variables(loop)) variables_.insert(each);
    variables_.insert(loop.variable);
    for (std::size_t before = 0; before != variables_.size();) {
      before = variables_.size();
      for_each_statement(loop.body, [&](const Statement& each) {
        if (!of_control(each) && !of(each.value, false) &&
            !of(each.target, each.kind == StatementKind::kAssign))
          return;
        variables_.insert(each.variable);
        for (const ExprPtr& place : written_places(each))
          variables_.insert(is_memory(place) ? nullptr : base_of(place));
      });
    }
  }

  [[nodiscard]] bool of(const ExprPtr& expr, bool is_address) const {
    bool is_written = false;
    for_each_read(
        expr,
        [&](const ExprPtr& place) {
          is_written = is_written || (is_memory(place) && survey_.memories.is_stored(base_of(place)));
        },
        is_address);
    return is_written || mentions_any(expr, variables_);
  }

  [[nodiscard]] bool of_control(const Statement& statement) const {
    const Statement* around = survey_.outline[&statement].parent;
    return around != &loop_ && (of(around->value, false) || of_control(*around));
  }

  [[nodiscard]] bool of_load(const analysis::Access& load) const {
    const auto is_choice = [&](const ExprPtr& node) {
      return (node->kind == ExprKind::kSelect || node->text == "&&" || node->text == "||") &&
             of(node->operands[0], false);
    };
    return of(load.place, true) || of_control(*load.statement) || any_node(load.statement->value, is_choice);
  }

 private:
  const Survey& survey_;
  const Statement& loop_;
  Variables variables_;
};

}  // namespace

void insert_cursors(const Cursors& cursors, Block& body) {
  for_each_block(body, [&](Block& block) {
    Block out;
    for (Statement& each : block) {
      std::vector<std::pair<std::pair<int, int>, const Variable*>> all;
      if (each.kind == StatementKind::kLoop) all.assign(cursors.begin(), cursors.end());
      for (const auto& [labels, cursor] : all) {
        if (labels.first == each.label) each.otherwise.push_back(assign(use(cursor), integer(1), "+="));
        if (labels.second == each.label) out.push_back(declare(cursor, integer(0)));
      }
      out.push_back(std::move(each));
    }
    block = std::move(out);
  });
}

ReplayPlan::ReplayPlan(Module& module, Survey& survey, Cursors& cursors, Refusals& refusals)
    : module_(module), survey_(survey), cursors_(cursors) {
  for (const Survey::Traffic& traffic : survey.traffic) {
    const Block* home = homes_[traffic.memory] = find_home(traffic);
    for (const Access* store : traffic.writes) {
      if (std::ranges::none_of(traffic.loads,
                               [&](const Access* load) { return may_follow(*store, *load, home); }))
        continue;
      stores_[store->statement] = home;
      if (Block& opening = openings_[home]; traffic.memory->is_shared && !keeps_leftovers(traffic.memory) &&
                                            (opening.empty() || opening.back().variable != traffic.memory))
        opening.push_back(declare(traffic.memory));
      for (const Access* load : traffic.loads) {
        if (may_follow(*load, *store, home)) overwritten_.emplace(load->statement, load->place);
      }
    }
  }
  for_each_statement(survey.body, [&](const Statement& each) {
    if (!overwritten_.contains(&each)) return;
    const Statement* around = survey.outline[&each].parent;
    const bool is_head =
        each.kind == StatementKind::kLoop || (around != nullptr && around->kind == StatementKind::kLoop &&
                                              survey.outline[&each].block == &around->otherwise);
    const auto takes_pointer = [](const ExprPtr& node) {
      return is_call(node) && std::ranges::any_of(node->operands, [](const ExprPtr& operand) {
               return is_pointer(operand->type) && points_to_memory(operand);
             });
    };
    if (is_head || any_node(each.value, takes_pointer)) {
      return refuse(refusals, where_is(each),
                    is_head ? "a loop whose head reads memory that the kernel overwrites"
                            : "a call that reads memory that the kernel overwrites",
                    "read it into a variable first");
    }
    copy(each, each.value, nullptr, false);
    copy(each, each.target, nullptr, true);
  });
}

const Block* ReplayPlan::find_home(const Survey::Traffic& traffic) {
  if (!traffic.memory->is_shared || traffic.writes.empty()) return &survey_.body;
  std::vector<const Statement*> statements;
  for (const auto* list : {&traffic.loads, &traffic.writes}) {
    for (const Access* access : *list) statements.push_back(access->statement);
  }
  const Block* innermost = survey_.outline.common_block(statements);
  const Block* home = &survey_.body;
  while (home != innermost && !keeps_leftovers(traffic.memory)) {
    const Statement& next = *survey_.outline.within(home, statements.front());
    const bool is_in_body = survey_.outline.within(&next.body, statements.front()) != nullptr;
    const bool has_all = std::ranges::all_of(statements, [&](const Statement* each) {
      return survey_.outline.within(is_in_body ? &next.body : &next.otherwise, each) != nullptr;
    });
    if (!has_all || (next.kind == StatementKind::kLoop && !(is_in_body && starts_afresh(traffic, next))))
      break;
    home = is_in_body ? &next.body : &next.otherwise;
  }
  return home;
}

// The first iteration reads only what it stored. So does every other, if it stores the same elements, and
// reads the same ones or reads after all stores.
bool ReplayPlan::starts_afresh(const Survey::Traffic& traffic, const Statement& loop) {
  const Variance variance(survey_, loop);
  const auto comes_after_stores = [&](const Access* load) {
    return std::ranges::none_of(traffic.writes,
                                [&](const Access* store) { return may_follow(*load, *store, &loop.body); });
  };
  const auto is_steady = [&](const Access* store) {
    return !variance.of(store->place, true) && !variance.of_control(*store->statement);
  };
  const auto is_covered = [&](const Access* store) {
    const Access* first = traffic.writes.front();
    return is_steady(store) || (is_steady(first) && survey_.outline[first->statement].block == &loop.body &&
                                first->address.offsets == store->address.offsets && !store->address.is_vague);
  };
  if (traffic.writes.front()->kind != Access::Kind::kStore) return false;
  if (std::ranges::all_of(traffic.writes, is_covered)) {
    return std::ranges::all_of(traffic.loads, [&](const Access* load) {
      return !variance.of_load(*load) || comes_after_stores(load);
    });
  }
  const bool only_shrinks = std::ranges::all_of(traffic.writes, [&](const Access* store) {
    return store->kind == Access::Kind::kStore && !variance.of(store->place, true) && shrinks(*store, loop);
  });
  if (!only_shrinks || !std::ranges::all_of(traffic.loads, comes_after_stores)) return false;
  leftovers_.insert(traffic.memory);
  return true;
}

// Whether a thread that skips the store in one iteration skips it in all later ones. Going back over the
// iterations then finds the leftovers as they were.
bool ReplayPlan::shrinks(const Access& store, const Statement& loop) const {
  const analysis::Symbols& symbols = survey_.accesses.symbols();
  const int trip = survey_.accesses.trip(loop);
  return std::ranges::all_of(store.guards, [&](const Polynomial& guard) {
    const std::optional<Polynomial> slope = guard.slope(trip);
    return slope && !symbols.changes_in(guard.with(trip, 0), &loop) &&
           symbols.is_natural(*slope * -1, store.facts);
  });
}

bool ReplayPlan::may_follow(const Access& first, const Access& second, const Block* home) {
  const int from = survey_.outline[first.statement].order;
  const int to = survey_.outline[second.statement].order;
  if ((from < to || (from == to && first.kind == Access::Kind::kLoad)) &&
      survey_.accesses.may_overlap(first, second))
    return true;
  return std::ranges::any_of(first.loops, [&](const Statement* loop) {
    return survey_.outline.within(home, loop) != nullptr && std::ranges::count(second.loops, loop) > 0 &&
           survey_.accesses.may_recur(first, second, *loop, barrier_in(loop->body) != nullptr);
  });
}

ExprPtr ReplayPlan::storage(const Statement& statement, const ExprPtr& load, const Block* home) {
  std::vector<const Statement*> loops;
  for (const Statement* each = &statement; survey_.outline[each].block != home;) {
    each = survey_.outline[each].parent;
    if (each->kind == StatementKind::kLoop) loops.push_back(each);
  }
  if (loops.empty()) {
    const Variable* held = module_.local(describe(load) + "_seen", load->type);
    openings_[home].push_back(declare(held, zero(load->type)));
    return use(held);
  }
  const Variable*& cursor = cursors_[{loops.front()->label, loops.back()->label}];
  if (cursor == nullptr) cursor = module_.local("step", int_type());
  Type* type = module_.add(*helper_type(module_, "Log", spell(load->type)));
  type->kind = TypeKind::kArray;
  type->wrapper = "ad::cuda::Log";
  type->element = load->type;
  const Variable* log = module_.local(describe(use(base_of(load))) + "_seen", type);
  openings_[home].push_back(declare(log));
  return element(use(log), use(cursor));
}

void ReplayPlan::copy(const Statement& statement, const ExprPtr& expr, const ExprPtr& guard,
                      bool is_address) {
  if (!expr) return;
  const bool has_base =
      expr->kind == ExprKind::kAddressOf || (is_place(expr) && expr->kind != ExprKind::kDeref);
  const bool is_lazy = expr->kind == ExprKind::kSelect || expr->text == "&&" || expr->text == "||";
  for (std::size_t i = 0; i < expr->operands.size(); ++i) {
    ExprPtr inner = guard;
    if (is_lazy && i > 0) {
      inner = i == 2 || expr->text == "||" ? unary("!", expr->operands[0]) : expr->operands[0];
      if (guard) inner = compare("&&", guard, inner);
    }
    copy(statement, expr->operands[i], inner, has_base && i == 0);
  }
  const auto [first, last] = overwritten_.equal_range(&statement);
  if (is_address || std::none_of(first, last, [&](const auto& each) { return equal(each.second, expr); }))
    return;
  std::vector<Copy>& all = copies_[&statement];
  const Block* home = homes_.at(survey_.memories.of(expr));
  const auto known = std::ranges::find_if(all, [&](const Copy& each) { return equal(each.load, expr); });
  if (known != all.end() && !known->guard) return;
  all.push_back({expr, guard, known != all.end() ? known->storage : storage(statement, expr, home), home});
}

const Block* ReplayPlan::home_of(const Statement& store) const {
  const auto found = stores_.find(&store);
  return found == stores_.end() ? nullptr : found->second;
}

Block ReplayPlan::opening(const Block& block) const {
  return is_home(block) ? openings_.at(&block) : Block{};
}

const std::vector<ReplayPlan::Copy>& ReplayPlan::copies(const Statement& statement) const {
  static const std::vector<Copy> none;
  const auto found = copies_.find(&statement);
  return found == copies_.end() ? none : found->second;
}

}  // namespace adtool::transform::kernels
