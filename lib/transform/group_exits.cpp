#include "transform/group_exits.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "adtool/analysis/timeline.h"

namespace adtool::transform {

using namespace ir;

namespace {

constexpr std::ptrdiff_t kExitsInGroup = 8;
// Fewer than this read better as they are written.
constexpr std::ptrdiff_t kManyExits = 2 * kExitsInGroup;

bool is_number(const Variable* variable) {
  return (is_real(variable->type) || variable->type->kind == TypeKind::kDiscrete) && !variable->is_static;
}

class Grouper {
 public:
  Grouper(Module& module, const std::function<void(Block&)>& finish) : module_(module), finish_(finish) {}

  Block run(Block block) {
    for (std::size_t i = 0; i < block.size(); ++i)
      for_each_node(block[i], [&](const ExprPtr& node) { last_use_[node->variable] = i; });
    std::ptrdiff_t exits = 0;
    for (std::size_t i = 0; i < block.size(); ++i) {
      rewrite(block[i], [&](const ExprPtr& node) {
        const auto found = unlocked_.find(node->variable);
        return found == unlocked_.end() ? nullptr : use(found->second);
      });
      const bool stays = block[i].kind == StatementKind::kDeclare && !is_number(block[i].variable);
      if (stays || exits == kExitsInGroup) {
        close(i, exits);
        exits = 0;
      }
      if (block[i].kind == StatementKind::kDeclare && !stays) unlock(block[i]);
      exits += analysis::may_exit(block[i]) ? 1 : 0;
      (stays ? out_ : group_).push_back(std::move(block[i]));
    }
    append(out_, std::move(group_));
    return std::move(out_);
  }

 private:
  // A variable may have to be declared apart from its first value.
  void unlock(Statement& declaration) {
    if (!declaration.variable->is_const) return;
    Variable* copy = module_.add(*declaration.variable);
    copy->is_const = false;
    last_use_[copy] = last_use_[declaration.variable];
    unlocked_[declaration.variable] = copy;
    declaration.variable = copy;
  }

  // `next` is the position of the statement after the group.
  void close(std::size_t next, std::ptrdiff_t exits) {
    Block group = std::exchange(group_, {});
    if (exits < 2) return append(out_, std::move(group));
    Statement scope{.kind = StatementKind::kScope, .op = "checked", .label = module_.new_label()};
    for (Statement& statement : group) {
      if (statement.kind == StatementKind::kDeclare && last_use_[statement.variable] >= next) {
        out_.push_back(declare(statement.variable));
        if (!statement.value) continue;
        const auto origin = statement.origin;
        statement = assign(use(statement.variable), statement.value);
        statement.origin = origin;
      }
      scope.body.push_back(std::move(statement));
    }
    finish_(scope.body);
    out_.push_back(std::move(scope));
  }

  Module& module_;
  const std::function<void(Block&)>& finish_;
  std::unordered_map<const Variable*, std::size_t> last_use_;
  std::unordered_map<const Variable*, const Variable*> unlocked_;
  Block out_, group_;
};

}  // namespace

void group_exits(Module& module, Block& block, const std::function<void(Block&)>& finish) {
  for (std::ptrdiff_t exits = std::ranges::count_if(block, analysis::may_exit); exits > kManyExits;) {
    block = Grouper(module, finish).run(std::move(block));
    const std::ptrdiff_t before = std::exchange(exits, std::ranges::count_if(block, analysis::may_exit));
    if (exits == before) return;
  }
}

}  // namespace adtool::transform
