#include "transform/kernels/prune.h"

#include <algorithm>
#include <ranges>

namespace adtool::transform::kernels {

using namespace ir;

namespace {

bool is_marker(const Statement& statement) {
  return statement.kind == StatementKind::kDeclare && statement.variable->is_shared;
}

class Liveness {
 public:
  explicit Liveness(const Pruning& pruning) : pruning_(pruning) {}

  // Turns what is live after the block into what is live before it, and returns whether the block is needed.
  bool run(Block& block, Variables& live, bool removes) {
    bool is_needed = false;
    Block kept;
    for (Statement& each : std::views::reverse(block)) {
      const bool stays = is_compound(each) ? compound(each, live, removes) : simple(each, live, removes);
      is_needed = is_needed || (stays && !is_block_barrier(each) && !is_marker(each));
      if (removes && stays) {
        kept.push_back(std::move(each));
      } else if (removes && any_statement(each, is_block_barrier)) {
        kept.push_back(block_barrier());
      }
    }
    if (removes) block.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
    return is_needed;
  }

 private:
  void need(const ExprPtr& expr, Variables& live, bool removes) {
    for_each_node(expr, [&](const ExprPtr& node) {
      if (node->variable == nullptr) return;
      live.insert({node->variable, pruning_.memories.of(node->variable)});
      if (removes) named_.insert(node->variable);
    });
  }

  bool simple(Statement& statement, Variables& live, bool removes) {
    if (is_marker(statement)) {
      live.erase(statement.variable);
      return true;
    }
    const bool is_needed =
        is_barrier(statement) || std::ranges::any_of(written_places(statement), [&](const ExprPtr& place) {
          const Variable* written = is_memory(place) ? pruning_.memories.of(place) : base_of(place);
          return live.contains(written) || (is_memory(place) && pruning_.outputs.contains(written));
        });
    const bool is_named =
        removes && statement.kind == StatementKind::kDeclare && named_.erase(statement.variable) > 0;
    if (!is_needed) {
      if (is_named) statement.value = nullptr;
      return is_named;
    }
    const ExprPtr to = destination(statement);
    const bool replaces =
        to && to->variable != nullptr && !is_memory(to) && (statement.op.empty() || statement.op == "=");
    if (replaces) live.erase(to->variable);
    if (replaces && removes && statement.target) named_.insert(to->variable);
    if (!replaces) need(statement.target, live, removes);
    need(statement.value, live, removes);
    return true;
  }

  bool loop(Statement& statement, Variables& live, bool removes) {
    // What was live at the head before still is, which keeps nested loops from taking exponential time.
    auto& [head, is_needed] = heads_[&statement];
    head.insert(live.begin(), live.end());
    for (std::size_t before = 0; before != head.size() + 1;) {
      before = head.size() + 1;
      Variables next = head;
      is_needed = run(statement.otherwise, next, false) || is_needed;
      is_needed = run(statement.body, next, false) || is_needed;
      if (is_needed) need(statement.value, next, false);
      head.merge(next);
    }
    if (!is_needed) return false;
    live = head;
    if (removes) {
      Variables next = head;
      run(statement.otherwise, next, true);
      run(statement.body, next, true);
    }
    need(statement.value, live, removes);
    live.erase(statement.variable);
    need(statement.target, live, removes);
    return true;
  }

  bool compound(Statement& statement, Variables& live, bool removes) {
    if (statement.kind == StatementKind::kLoop) return loop(statement, live, removes);
    Variables other = live;
    const bool has_otherwise = run(statement.otherwise, other, removes);
    const bool has_body = run(statement.body, live, removes);
    if (statement.kind == StatementKind::kIf) live.merge(other);
    if (has_body || has_otherwise) need(statement.value, live, removes);
    return has_body || has_otherwise;
  }

  const Pruning& pruning_;
  std::map<const Statement*, std::pair<Variables, bool>> heads_;
  Variables named_;  // by the statements that stay, from here to the end of the scope
};

// `v = old_v` where nothing has changed `v`, or only the statement in front.
bool drop_idle_restores(const Pruning& pruning, Block& block) {
  for (std::size_t i = block.size(); i-- > 1;) {
    const Statement& before = block[i - 1];
    if (block[i].kind == StatementKind::kAssign && pruning.olds.contains(block[i].value->variable) &&
        before.kind == StatementKind::kAssign && equal(before.target, block[i].target) &&
        is_pure(before.value) && !pruning.olds.contains(before.value->variable))
      block.erase(block.begin() + static_cast<std::ptrdiff_t>(i) - 1);
  }
  std::map<const Variable*, const Variable*> intact;  // by the old value's variable
  return std::erase_if(block, [&](const Statement& each) {
           const Variable* old = each.kind == StatementKind::kAssign ? each.value->variable : nullptr;
           if (intact.contains(old)) return true;
           const std::vector<const Variable*> changed = changed_variables(each);
           std::erase_if(intact,
                         [&](const auto& pair) { return std::ranges::count(changed, pair.second) > 0; });
           if (pruning.olds.contains(old)) intact[old] = base_of(each.target);
           if (pruning.olds.contains(each.variable) && each.value)
             intact[each.variable] = base_of(each.value);
           return false;
         }) > 0;
}

struct Touches {
  Variables reads = {}, writes = {};
  bool is_unknown = false;

  [[nodiscard]] bool is_empty() const { return !is_unknown && reads.empty() && writes.empty(); }

  [[nodiscard]] bool conflicts_with(const Touches& other) const {
    const auto hits = [](const Touches& a, const Touches& b) {
      return std::ranges::any_of(
          a.writes, [&](const Variable* each) { return b.reads.contains(each) || b.writes.contains(each); });
    };
    return is_unknown || other.is_unknown ? !is_empty() && !other.is_empty()
                                          : hits(*this, other) || hits(other, *this);
  }
};

class BarrierPruner {
 public:
  BarrierPruner(const Memories& memories, const Variables& exchanged)
      : memories_(memories), exchanged_(exchanged) {}

  void run(Block& block, bool is_inner) const {
    std::erase_if(block, is_marker);
    Touches behind{.is_unknown = is_inner};
    Block out;
    for (auto each = block.begin(); each != block.end(); ++each) {
      if (is_block_barrier(*each)) {
        const auto next = std::find_if(each + 1, block.end(), is_block_barrier);
        Touches ahead{.is_unknown = is_inner && next == block.end()};
        std::for_each(each + 1, next, [&](const Statement& later) { add(later, ahead); });
        if (!behind.conflicts_with(ahead)) continue;
        behind = {};
      }
      run(each->body, true);
      run(each->otherwise, true);
      add(*each, behind);
      out.push_back(std::move(*each));
    }
    block = std::move(out);
  }

 private:
  void add(const Statement& statement, Touches& touches) const {
    const auto note = [&](const ExprPtr& place, Variables& set) {
      if (is_memory(place) && exchanged_.contains(memories_.of(place))) set.insert(memories_.of(place));
    };
    for_all(statement, [&](const Statement& each) {
      for_each_read(each, [&](const ExprPtr& place) { note(place, touches.reads); });
      // The call that finds the adjoint of dynamic shared memory clears it.
      if (each.kind == StatementKind::kDeclare && is_pointer(each.variable->type) && is_call(each.value))
        note(deref(use(each.variable)), touches.writes);
      for (const ExprPtr& place : is_marker(each) ? std::vector<ExprPtr>{} : written_places(each))
        note(place, touches.writes);
    });
  }

  const Memories& memories_;
  const Variables& exchanged_;
};

}  // namespace

Variables prune(const Pruning& pruning, Block& block, const Variables& live) {
  for (;;) {
    Variables needed = live;
    Liveness(pruning).run(block, needed, true);
    bool has_changed = false;
    for_each_block(block,
                   [&](Block& inner) { has_changed = drop_idle_restores(pruning, inner) || has_changed; });
    if (!has_changed) return needed;
  }
}

void prune_barriers(const Memories& memories, const Variables& exchanged, Block& kernel) {
  BarrierPruner(memories, exchanged).run(kernel, false);
}

}  // namespace adtool::transform::kernels
