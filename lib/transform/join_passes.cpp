#include "transform/join_passes.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace adtool::transform {

using namespace ir;

namespace {

using Variables = std::unordered_set<const Variable*>;

bool is_part(const Statement& statement) {
  return statement.kind == StatementKind::kScope &&
         (statement.op == kBeforeStatement || statement.op == kAfterRegion);
}

// The variable that a statement declares or sizes.
const Variable* prepared_by(const Statement& statement) {
  const Variable* first = statement.variable;
  for (const ExprPtr& expr : {statement.target, statement.value}) {
    for_each_node(expr, [&](const ExprPtr& node) { first = first != nullptr ? first : node->variable; });
  }
  return first;
}

// A variable that the backward pass makes again may now be in the scope of the original.
void rename_remade(Module& module, const Block& forward, Block& backward) {
  Variables originals;
  for_each_statement(forward, [&](const Statement& statement) { originals.insert(statement.variable); });
  std::unordered_map<const Variable*, const Variable*> copies;
  for_each_block(backward, [&](Block& block) {
    for (Statement& statement : block) {
      if (statement.variable == nullptr || !originals.contains(statement.variable)) continue;
      const Variable*& copy = copies[statement.variable];
      if (copy == nullptr) copy = module.add(*statement.variable);
      statement.variable = copy;
    }
  });
  rewrite(backward, [&](const ExprPtr& node) {
    const auto copy = copies.find(node->variable);
    return copy == copies.end() ? nullptr : use(copy->second);
  });
}

// Moves out of `waiting` what declares or prepares the variables that `user` needs.
Block take_needed(Block& waiting, const Statement& user) {
  Variables needed;
  const auto note = [&](const ExprPtr& node) { needed.insert(node->variable); };
  for_each_node(user, note);
  Block taken;
  Block left;
  for (std::size_t i = waiting.size(); i-- > 0;) {
    Statement& each = waiting[i];
    const bool is_needed = needed.contains(prepared_by(each));
    if (is_needed) for_each_node(each, note);
    (is_needed ? taken : left).push_back(std::move(each));
  }
  std::ranges::reverse(taken);
  std::ranges::reverse(left);
  waiting = std::move(left);
  return taken;
}

// Returns what is left of a region's backward pass.
Block split(Block backward, std::map<int, Block>& parts) {
  Block rest;
  for (Statement& statement : backward) {
    if (!is_part(statement)) {
      rest.push_back(std::move(statement));
      continue;
    }
    Block before = take_needed(rest, statement);
    for (Statement& inner : statement.body) {
      if (is_part(inner)) {
        parts[inner.label] = split(std::move(inner.body), parts);
      } else {
        before.push_back(std::move(inner));
      }
    }
    parts[statement.label] = std::move(before);
  }
  return rest;
}

class SlotPlacer {
 public:
  SlotPlacer(const Block& body, const std::vector<LocalSlot>& slots) : totals_(count(body)) {
    for (const LocalSlot& slot : slots)
      by_loop_[slot.loop].emplace(slot.declaration.variable, &slot.declaration);
  }

  void run(Block& body) { place(body, std::move(by_loop_[0])); }

 private:
  using Pending = std::unordered_map<const Variable*, const Statement*>;
  using Counts = std::unordered_map<const Variable*, int>;

  static Counts count(const Block& block) {
    Counts counts;
    for (const Statement& each : block)
      for_each_node(each, [&](const ExprPtr& node) { ++counts[node->variable]; });
    return counts;
  }

  void place(Block& block, Pending pending) {
    Block out;
    for (Statement& statement : block) {
      std::vector<const Statement*> used;
      if (!pending.empty()) {
        for_each_node(statement, [&](const ExprPtr& node) {
          if (const auto slot = pending.extract(node->variable)) used.push_back(slot.mapped());
        });
      }
      for (Block* inner : {&statement.body, &statement.otherwise}) {
        const bool is_loop = statement.kind == StatementKind::kLoop;
        if (inner->empty() || (is_loop && inner == &statement.otherwise)) continue;
        Pending theirs = is_loop && statement.label != 0 ? std::move(by_loop_[statement.label]) : Pending{};
        Counts inside = is_loop || used.empty() ? Counts{} : count(*inner);
        std::erase_if(used, [&](const Statement* slot) {
          return inside[slot->variable] == totals_[slot->variable] &&
                 theirs.emplace(slot->variable, slot).second;
        });
        place(*inner, std::move(theirs));
      }
      for (const Statement* slot : used) {
        if (statement.kind == StatementKind::kAssign && statement.op == "=" &&
            statement.target->variable == slot->variable) {
          statement = declare(slot->variable, statement.value);
        } else {
          out.push_back(*slot);
        }
      }
      out.push_back(std::move(statement));
    }
    block = std::move(out);
  }

  Counts totals_;
  std::map<int, Pending> by_loop_;
};

}  // namespace

Statement part(int label, const char* kind) {
  return {.kind = StatementKind::kScope, .op = kind, .label = label};
}

Block join_passes(Module& module, Block forward, Block backward) {
  rename_remade(module, forward, backward);
  std::map<int, Block> parts;
  Block rest = split(std::move(backward), parts);
  for_each_block(forward, [&](Block& block) {
    Block out;
    for (Statement& statement : block) {
      if (!is_part(statement)) {
        out.push_back(std::move(statement));
      } else if (!always_exits(out)) {
        append(out, std::move(parts[statement.label]));
      }
    }
    block = std::move(out);
  });
  append(forward, std::move(rest));
  return forward;
}

void declare_slots(Block& body, const std::vector<LocalSlot>& slots) {
  SlotPlacer(body, slots).run(body);
}

}  // namespace adtool::transform
