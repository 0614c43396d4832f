// Reverses a flattened kernel. The sweep of a block runs it again, keeping in variables what it overwrites,
// and then goes back over it, putting those back and passing the adjoints on. Nothing is saved between the
// kernels.
#pragma once

#include "transform/kernels/add_plan.h"
#include "transform/kernels/adjoints.h"
#include "transform/kernels/prune.h"
#include "transform/kernels/replay_plan.h"

namespace adtool::transform::kernels {

class Sweep {
 public:
  Sweep(ir::Module& module, Survey& survey, const ReplayPlan& replays, const AddPlan& adds,
        Adjoints& adjoints, Pruning& pruning, Refusals& refusals);

  // It leaves the variables from outside the block as it found them.
  ir::Block block(const ir::Block& source);

 private:
  using ExprPtr = ir::ExprPtr;
  using Olds = std::map<const ir::Variable*, ExprPtr>;

  // One run of a part of the forward kernel.
  struct Run {
    std::set<const ir::Block*> whole;  // the blocks that it runs from their start
    bool has_barriers;
    const ir::Statement* tracked;  // the loop whose selections it notes
  };

  // sweep.cpp
  [[nodiscard]] bool has_home(const ir::Block& source) const;
  [[nodiscard]] ir::Block fence(const ir::Block& source) const;
  [[nodiscard]] ExprPtr primal(const ir::Statement& source, const ExprPtr& expr, const Run& run = {},
                               bool is_address = false) const;
  void replay(const ir::Statement& source, Run& run, ir::Block& out);
  ir::Block replay(const ir::Block& source, Run run);
  ir::Block save(const ir::Statement& source, Olds& olds, ir::Block& out);
  ir::Block reverse(const ir::Statement& source, const Olds& olds);
  const ir::Variable* declare_adjoint(const ir::Variable* adjoint, ir::Block& out);
  void find_doubtful();

  // sweep_values.cpp
  void assignment(const ir::Statement& source, ir::Block& out);
  ExprPtr take_seed(const ir::Statement& source, const ExprPtr& adjoint, ir::Block& out);
  void shuffle(const ir::Statement& source, const ExprPtr& seed, ir::Block& out);
  void call_rule(const ir::Statement& source, const ExprPtr& seed, const ExprPtr& result, ir::Block& out);
  void propagate(const ir::Statement& source, const ExprPtr& value, const ExprPtr& seed, ir::Block& out,
                 const ExprPtr& result = {});
  void propagate_number(const ir::Statement& source, const ExprPtr& value, ExprPtr seed, ir::Block& out,
                        const ExprPtr& result);
  ExprPtr adjoint(const ir::Statement& source, const ExprPtr& place);
  ExprPtr hold(const std::string& name, const ExprPtr& value, ir::Block& out);
  // Adds `term`, or else the sum's own terms, to the adjoint in memory.
  void add_to_memory(const Sum& sum, const ExprPtr& term, ir::Block& out);

  // sweep_loops.cpp
  void find_selections(const ir::Statement& loop, ir::Block& out);
  [[nodiscard]] bool carries_nothing(const ir::Statement& loop, const ir::Variable* variable) const;
  bool is_any_order(const ir::Statement& loop);
  ir::Block loop(const ir::Statement& source, const Olds& olds);
  ir::Block advance(const ir::Statement& loop);
  ir::Statement run_again(const ir::Statement& loop, ir::Block first);
  ir::Block from_history(const ir::Statement& loop, ir::Block body, Variables state);

  ir::Module& module_;
  Survey& survey_;
  const ReplayPlan& replays_;
  const AddPlan& adds_;
  Adjoints& adjoints_;
  Pruning& pruning_;
  Refusals& refusals_;
  Variables sums_;  // all adjoints in variables
  // Their adjoint may be zero where their derivative is not finite.
  std::set<const ir::Statement*> doubtful_;
  // `if (...) best = x;` in a loop, of which only the last one taken has a derivative.
  struct Selection {
    const ir::Statement* loop;
    const ir::Variable* best;
    const ir::Variable* at;  // the loop's counter then
  };
  std::map<const ir::Statement*, Selection> selections_;
  std::set<const ir::Statement*> in_any_order_;
};

}  // namespace adtool::transform::kernels
