// Decides how each load from memory is reversed. Terms for one element are summed in a register for as long
// as that is safe, and then added in the cheapest way that cannot race.
#pragma once

#include <deque>

#include "transform/kernels/survey.h"

namespace adtool::transform::kernels {

struct Sum {
  enum class Method : std::uint8_t { kPlain, kWarp, kBlock, kStencil, kAtomic };

  ir::ExprPtr place;                         // in the forward kernel
  const ir::Statement* statement = nullptr;  // one that loads it
  Method method = Method::kAtomic;
  // By their distance in elements from the place. With none, the load's one term is added where it arises.
  std::map<int, const ir::Variable*> terms = {};
  // In one block. The terms arise while these, and those in between, are reversed.
  const ir::Statement *first = nullptr, *last = nullptr;
  bool is_certain = false;  // the forward kernel loads the place whenever it runs the block
  bool is_safe = false;     // its address can be worked out even where it does not
  bool is_owned = false;    // of a stencil: see ad::cuda::add_stencil
  bool is_crowded = false;  // all blocks add to the same elements
};

class AddPlan {
 public:
  AddPlan(ir::Module& module, Survey& survey);

  [[nodiscard]] const std::deque<Sum>& sums() const { return sums_; }
  // The sum for a load, and the variable that takes its terms, if there is one.
  [[nodiscard]] std::pair<const Sum*, const ir::Variable*> find(const ir::Statement& statement,
                                                                const ir::ExprPtr& place) const;
  // Whether other threads may store to the same element at the same time.
  [[nodiscard]] bool is_contested(const ir::Statement& store) const { return contested_.contains(&store); }

 private:
  using Access = analysis::Access;

  struct Load {
    const Access* access;
    const ir::Statement* top;  // the outermost statement that its terms are summed over
    int uses = 0;
    bool is_certain = false, is_safe = false, is_fixed = false, is_owned = true;
  };
  using Group = std::vector<std::pair<const Load*, int>>;  // with distances

  void plan(const Survey::Traffic& traffic);
  void describe(Load& load, const Survey::Traffic& traffic);
  [[nodiscard]] bool can_sum_over(const Load& load, const ir::Statement& statement,
                                  const Survey::Traffic& traffic) const;
  [[nodiscard]] std::optional<int> distance(const Load& from, const Load& to) const;
  [[nodiscard]] const Load* anchor_of(const Group& group) const;
  [[nodiscard]] const ir::Block* block_of(const Group& group) const;
  void add(const Group& group, const Survey::Traffic& traffic);

  ir::Module& module_;
  Survey& survey_;
  std::deque<Sum> sums_;
  struct Entry {
    ir::ExprPtr place;
    const Sum* sum;
    const ir::Variable* term;
  };
  std::multimap<const ir::Statement*, Entry> entries_;
  std::set<const ir::Statement*> contested_;
};

}  // namespace adtool::transform::kernels
