// Works out, from the end of a block towards its start, the adjoints that need no backward pass.
#pragma once

#include <unordered_map>

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

// The variables that the statement only adds to. All others that it mentions map to false.
std::unordered_map<const ir::Variable*, bool> find_sums(const ir::Statement& statement);

class Weights {
 public:
  // `sums` have the same adjoint throughout the block, which their own name stands for.
  Weights(const Instance& instance, const ir::Variable* seed, const std::set<const ir::Variable*>& sums);

  [[nodiscard]] bool is_given(const ir::Variable* sum) const { return given_.contains(sum); }
  // The adjoint after the statement, in a form that can be evaluated before it; null if there is none.
  [[nodiscard]] ir::ExprPtr before(const ir::Statement& statement, const ir::Variable* sum) const;
  // Moves in front of the statement.
  void pass(const ir::Statement& statement);
  // For a statement that may leave the block.
  void forget();

 private:
  [[nodiscard]] ir::ExprPtr of(const ir::Variable* variable) const;
  [[nodiscard]] ir::ExprPtr hoisted(const ir::ExprPtr& factor, ir::Point point, const ir::Statement& to,
                                    int& budget) const;
  void add(const ir::Variable* variable, const ir::ExprPtr& weight);
  void spread(const ir::ExprPtr& value, const ir::ExprPtr& weight, ir::Point point);
  void lose(const ir::ExprPtr& value);

  const Instance& instance_;
  const ir::Variable* seed_;
  std::set<const ir::Variable*> given_;
  std::unordered_map<const ir::Variable*, ir::ExprPtr> weights_;  // null if unknown; zero if absent
  bool is_forgotten_ = false;
};

}  // namespace adtool::analysis
