// Finds the statements of a block that can run together, at the place of the last of them.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "optimize/chain.h"

namespace adtool::optimize {

struct Group {
  // A value that the code after the group needs.
  struct Result {
    int node;
    const ir::Variable* variable;  // null if the last member stores or returns it
    bool is_declared;              // by a member
  };

  std::vector<std::size_t> members;  // positions in the block, in order
  Chain chain;
  std::vector<Result> results = {};
};

std::vector<Group> find_groups(const Subject& subject, const ir::Block& block,
                               const std::set<const ir::Variable*>& exposed);

}  // namespace adtool::optimize
