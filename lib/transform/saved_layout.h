// The saved struct of one function, and the changes to the forward pass that fill it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/analysis/availability.h"
#include "adtool/ir/module.h"
#include "transform/join_passes.h"

namespace adtool::transform {

// The forward pass is the function's own body with these additions.
struct ForwardEdits {
  struct Around {
    ir::Block saves_before, before, after, saves_after;
    std::optional<ir::Block> replacement;
    ir::ExprPtr home;  // the slot that a declared variable lives in
    std::shared_ptr<const ir::Directive> directive;
  };

  std::map<const ir::Statement*, Around> around;
  std::map<const ir::Block*, ir::Block> starts, ends;

  [[nodiscard]] ir::Block apply(const ir::Block& block) const;
};

ir::Statement assign_whole(const ir::ExprPtr& target, const ir::ExprPtr& value);

// The function has one record, and each loop that saves something pushes one for each iteration. A fused
// function or loop has local variables instead.
class SavedLayout {
 public:
  SavedLayout(ir::Module& module, const analysis::Instance& instance, const std::string& stem,
              ir::Type* root);

  // A new field in the record of `loop`, or of the function if that is null.
  ir::ExprPtr slot(const ir::Statement* loop, const std::string& name, const ir::Type* type,
                   ir::ExprPtr initializer = {});
  const ir::Type* stack_of(const ir::Type* type);
  [[nodiscard]] bool is_local(const ir::Statement* loop) const;
  [[nodiscard]] const std::vector<LocalSlot>& local_slots() const { return local_slots_; }
  // Lets the backward pass take the records of a counted loop in any order.
  void index_records(const ir::Statement& loop) { indexed_.insert(&loop); }

  // Gives each iteration its own slots and stacks for all that is inside, so that threads can fill them.
  void share(const ir::Statement& loop) { shared_.insert(&loop); }
  // The shared loop around the statement, or null.
  [[nodiscard]] const ir::Statement* shared_around(const ir::Statement& statement) const;

  // Marks, in front of a reversed counted loop, the bounds that its records can be popped in one go with.
  static ir::Statement bounds_marker(int label, ir::ExprPtr first, ir::ExprPtr bound);
  // Adds the pushes and pops. The loops of both passes have the labels of the function's own.
  void finish(ir::Block& forward, ir::Block& backward, const ir::Variable* forward_saved,
              const ir::Variable* backward_saved);

  [[nodiscard]] bool is_empty() const {
    return records_.at(nullptr).type->fields.empty() && records_.size() == 1;
  }

 private:
  struct Record {
    ir::Type* type = nullptr;
    const ir::Variable* variable = nullptr;
    std::map<std::string, int> names = {};
    ir::ExprPtr stack = {};
    const ir::Field* lone = nullptr;  // the only field, which then needs no struct
    std::string name = {};            // of what the stack holds
  };

  Record& record(const ir::Statement* loop);
  void add_stack(const ir::Statement& loop, std::map<const ir::Field*, ir::ExprPtr>& lone_fields);
  void order_fields(const ir::Block& forward);
  void add_stack_operations(ir::Block& block, bool is_forward);
  void prepare_stack(const ir::Statement& loop, const ir::ExprPtr& stack);
  [[nodiscard]] bool is_indexed(const ir::Statement& loop) const;

  ir::Module& module_;
  const analysis::Instance& instance_;
  std::string stem_;
  std::map<const ir::Statement*, Record> records_;
  std::map<int, const ir::Statement*> loops_;  // by label
  std::set<const ir::Statement*> indexed_, shared_;
  std::vector<LocalSlot> local_slots_;
  std::map<int, ir::Block> before_loops_, before_iterations_;  // in the forward pass, by label
};

}  // namespace adtool::transform
