// A directed loop, and what its iterations do to each object that they share.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "adtool/analysis/accesses.h"
#include "adtool/ir/module.h"

namespace adtool::transform::threads {

using analysis::Access;

// What the rest of a function tells about the variables of a loop in it.
struct Surroundings {
  explicit Surroundings(const ir::Function& function);

  std::set<const ir::Variable*> exposed;  // something else may lead to their memory
  std::set<const ir::Variable*> records;  // they point into a stack of saved values
};

// A variable from outside the loop, or a field of one that the loop never names whole.
struct Object {
  const ir::Variable* variable =
      nullptr;  // what stands for it in the loop; null for memory that may be anywhere
  ir::ExprPtr place = {};
  std::string name = {};
  bool is_isolated = false;  // nothing else leads to its memory
  bool is_record = false;
  std::vector<const Access*> accesses = {};

  // Whether a reduction clause can take it.
  [[nodiscard]] bool is_local_sum() const;
};

class SharedLoop {
 public:
  SharedLoop(ir::Module& module, const Surroundings& around, const ir::Statement& source);
  SharedLoop(const SharedLoop&) = delete;
  SharedLoop& operator=(const SharedLoop&) = delete;

  // Whether all iterations make the access at the same addresses.
  [[nodiscard]] bool is_uniform(const Access& access) const;
  // Why the iterations cannot keep to the directive's word, as far as one access shows it; or an empty text.
  [[nodiscard]] std::string common_write();
  // Puts the objects themselves back in place of their variables.
  [[nodiscard]] ir::ExprPtr restored(const ir::ExprPtr& node) const;

 private:
  ir::Statement with_stand_ins(ir::Module& module, ir::Statement source);

  std::map<const ir::Variable*, ir::ExprPtr> stand_ins_;

 public:
  ir::Statement loop;
  analysis::Accesses accesses;
  std::deque<Object> objects;
};

// One access for each address, or nothing if there are too many to compare them all.
std::optional<std::vector<const Access*>> distinct(const std::vector<const Access*>& accesses);

}  // namespace adtool::transform::threads
