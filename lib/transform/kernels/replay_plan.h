// How a backward kernel gets at the values that the forward kernel read from memory that it also wrote.
//
// Each such memory has a home: the innermost block that starts it afresh. Only a run of that whole block
// stores to it again. Runs of a part read it where no later store can have changed it, and else read a copy
// that the whole run made.
#pragma once

#include "transform/kernels/survey.h"

namespace adtool::transform::kernels {

// The counters that index the copies made in loops: by the label of the loop that advances one, and that of
// the loop in front of which it is declared.
using Cursors = std::map<std::pair<int, int>, const ir::Variable*>;
void insert_cursors(const Cursors& cursors, ir::Block& body);

class ReplayPlan {
 public:
  struct Copy {
    ir::ExprPtr load;
    ir::ExprPtr guard;  // under which the statement reads it, or null
    ir::ExprPtr storage;
    const ir::Block* home;
  };

  // It adds the cursors that it lacks, which then have to be inserted for a second plan.
  ReplayPlan(ir::Module& module, Survey& survey, Cursors& cursors, Refusals& refusals);

  // Null for a store that nothing in the kernel reads.
  [[nodiscard]] const ir::Block* home_of(const ir::Statement& store) const;
  [[nodiscard]] const ir::Block* home_of(const ir::Variable* memory) const { return homes_.at(memory); }
  [[nodiscard]] bool is_home(const ir::Block& block) const { return openings_.contains(&block); }
  // Whether an iteration may read what an earlier one left, where the last ones store less.
  [[nodiscard]] bool keeps_leftovers(const ir::Variable* memory) const { return leftovers_.contains(memory); }
  // Declares the storage of the copies, and the shared memory whose contents do not matter from here on.
  [[nodiscard]] ir::Block opening(const ir::Block& block) const;
  [[nodiscard]] const std::vector<Copy>& copies(const ir::Statement& statement) const;

 private:
  using Access = analysis::Access;

  const ir::Block* find_home(const Survey::Traffic& traffic);
  bool starts_afresh(const Survey::Traffic& traffic, const ir::Statement& loop);
  [[nodiscard]] bool shrinks(const Access& store, const ir::Statement& loop) const;
  bool may_follow(const Access& first, const Access& second, const ir::Block* home);
  void copy(const ir::Statement& statement, const ir::ExprPtr& expr, const ir::ExprPtr& guard,
            bool is_address);
  ir::ExprPtr storage(const ir::Statement& statement, const ir::ExprPtr& load, const ir::Block* home);

  ir::Module& module_;
  Survey& survey_;
  Cursors& cursors_;
  std::map<const ir::Variable*, const ir::Block*> homes_;
  std::map<const ir::Statement*, const ir::Block*> stores_;
  std::map<const ir::Block*, ir::Block> openings_;
  Variables leftovers_;
  std::multimap<const ir::Statement*, ir::ExprPtr> overwritten_;
  std::map<const ir::Statement*, std::vector<Copy>> copies_;
};

}  // namespace adtool::transform::kernels
