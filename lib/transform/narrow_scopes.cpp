// Code in the style of C declares its variables at the top, and uses each again and again. Every use that
// starts afresh gets a variable of its own here, so that loops are seen to be counted and independent.
#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "adtool/transform/simplify.h"

namespace adtool::transform {

using namespace ir;

namespace {

// A variable from its declaration, or from an assignment in an inner block, to the end of that block.
struct Life {
  const Variable* variable;
  Life* outer = nullptr;
  const Block* block = nullptr;
  int begin = 0;
  std::size_t loops = 0;  // around its start
  int last_read = -1;     // a read in a loop counts as at the loop's end
  bool is_blank = false;  // declared without a value
  bool is_apart = false;  // from the outer one, and so declared
};

class Narrower {
 public:
  Narrower(Module& module, Function& function) : module_(module), function_(function) {}

  void run() {
    find_exposed();
    find_lives(function_.body, true);
    bool changes = false;
    for (Life& life : lives_) {
      life.is_apart = true;
      for (const Life* outer = life.outer; outer != nullptr; outer = outer->is_apart ? nullptr : outer->outer)
        life.is_apart = life.is_apart && outer->last_read < life.begin;
      if (life.outer == nullptr) continue;
      life.variable = life.is_apart ? module_.add(*life.variable) : life.outer->variable;
      changes |= life.is_apart;
    }
    if (changes) rename(function_.body);
  }

 private:
  // A pointer to a variable would outlive a narrower one.
  void find_exposed() {
    for (const Statement& statement : function_.body) {
      std::unordered_set<const Expr*> lent;
      for_each_node(statement, [&](const ExprPtr& node) {
        if (is_call(node) && node->callee != nullptr && node->callee->is_pure &&
            !holds_pointers(node->type)) {
          for (const ExprPtr& operand : node->operands) lent.insert(operand.get());
        }
        if (node->kind == ExprKind::kAddressOf && !lent.contains(node.get()))
          exposed_.insert(root_variable(node->operands[0]));
      });
    }
  }

  [[nodiscard]] bool can_narrow(const Statement& declaration) const {
    const Variable* variable = declaration.variable;
    const Type* type = variable->type;
    return variable->is_users && !variable->is_static && !variable->is_reference && !variable->is_constant &&
           declaration.op.empty() && type->is_trivial && !type->has_destructor && is_small(type) &&
           type->kind != TypeKind::kArray && type->kind != TypeKind::kOpaque && !exposed_.contains(variable);
  }

  void note_reads(const ExprPtr& expr) {
    for_each_node(expr, [&](const ExprPtr& node) {
      const auto found = current_.find(node->variable);
      if (found == current_.end()) return;
      Life& life = *found->second;
      life.last_read = time_;
      if (life.loops < read_in_loops_.size()) read_in_loops_[life.loops].push_back(&life);
    });
  }

  static bool starts_loop(const Statement& assignment, const Block& block) {
    const Statement* next = &assignment + 1;
    return &assignment != &block.back() && next->kind == StatementKind::kLoop && next->variable == nullptr &&
           mentions(next->value, assignment.target->variable);
  }

  void find_lives(const Block& block, bool can_declare) {
    std::vector<Life*> opened;
    const auto open = [&](const Statement& statement, const Variable* variable, const Block* in) {
      Life*& life = current_[variable];
      life = starts_[&statement] =
          &lives_.emplace_back(Life{variable, life, in, time_, read_in_loops_.size()});
      opened.push_back(life);
    };
    const auto close = [&] {
      current_[opened.back()->variable] = opened.back()->outer;
      if (opened.back()->outer == nullptr) current_.erase(opened.back()->variable);
      opened.pop_back();
    };
    for (const Statement& statement : block) {
      ++time_;
      if (statement.kind == StatementKind::kLoop) {
        find_lives_in_loop(statement);
        if (!opened.empty() && opened.back()->block == nullptr) close();
        continue;
      }
      note_reads(statement.value);
      const bool sets = statement.kind == StatementKind::kAssign && statement.op == "=" &&
                        current_.contains(statement.target->variable) &&
                        !mentions(statement.value, statement.target->variable);
      if (sets && can_declare) {
        const Life& life = *current_.at(statement.target->variable);
        const bool is_counter = starts_loop(statement, block);
        if (is_counter || life.block != &block || life.is_blank)
          open(statement, statement.target->variable, is_counter ? nullptr : &block);
      } else if (!sets) {
        note_reads(statement.target);
      }
      if (statement.kind == StatementKind::kDeclare && can_narrow(statement)) {
        open(statement, statement.variable, &block);
        opened.back()->is_blank = !statement.value;
      }
      find_lives(statement.body, true);
      find_lives(statement.otherwise, true);
    }
    while (!opened.empty()) close();
  }

  void find_lives_in_loop(const Statement& loop) {
    note_reads(loop.target);
    read_in_loops_.emplace_back();
    note_reads(loop.value);
    find_lives(loop.body, true);
    find_lives(loop.otherwise, false);
    ++time_;
    for (Life* life : read_in_loops_.back()) life->last_read = time_;
    read_in_loops_.pop_back();
  }

  void rename(Block& block) {
    const Rewrite renamed = [&](const ExprPtr& node) {
      const auto found = names_.find(node->variable);
      return found == names_.end() || found->second == nullptr ? nullptr : use(found->second);
    };
    std::vector<std::pair<const Variable*, const Variable*>> hidden;
    const auto restore = [&] {
      names_[hidden.back().first] = hidden.back().second;
      hidden.pop_back();
    };
    Block out;
    bool has_counter = false;
    for (Statement& statement : block) {
      const auto start = starts_.find(&statement);
      const Life* life = start != starts_.end() && start->second->outer != nullptr && start->second->is_apart
                             ? start->second
                             : nullptr;
      statement.value = rewrite(statement.value, renamed);
      if (life != nullptr) {
        const Variable* original = std::exchange(statement.target, nullptr)->variable;
        hidden.emplace_back(original, std::exchange(names_[original], life->variable));
        statement.kind = StatementKind::kDeclare;
        statement.variable = life->variable;
        statement.op.clear();
      }
      statement.target = rewrite(statement.target, renamed);
      rename(statement.body);
      rename(statement.otherwise);
      if (has_counter) {
        statement.variable = out.back().variable;
        statement.target = out.back().value;
        out.pop_back();
        restore();
      }
      has_counter = life != nullptr && life->block == nullptr;
      out.push_back(std::move(statement));
    }
    while (!hidden.empty()) restore();
    block = std::move(out);
  }

  Module& module_;
  Function& function_;
  std::unordered_set<const Variable*> exposed_;
  std::deque<Life> lives_;
  std::unordered_map<const Statement*, Life*> starts_;
  std::unordered_map<const Variable*, Life*> current_;
  std::vector<std::vector<Life*>> read_in_loops_;  // the lives that started just outside each open loop
  std::unordered_map<const Variable*, const Variable*> names_;
  int time_ = 0;
};

}  // namespace

void narrow_scopes(Module& module, Function& function) {
  Narrower(module, function).run();
}

}  // namespace adtool::transform
