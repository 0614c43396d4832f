// What the passes of the optimiser share.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "adtool/analysis/activity.h"
#include "adtool/optimize/optimize.h"
#include "optimize/tensor_ir.h"

namespace adtool::optimize {

struct Context {
  ir::Module& module;
  Changes& changes;
  Library library{module};

  void decide(const ir::Function& function, ir::Decision::Kind kind, ir::SourceLocation where,
              std::string subject, std::string reason) {
    changes.decisions[&function].push_back({kind, where, nullptr, std::move(subject), std::move(reason)});
    if (kind == ir::Decision::Kind::kFused) changes.rewritten.insert(&function);
  }
};

// A function under all its patterns of active arguments, since they share its code.
struct Subject {
  ir::Function& function;
  std::vector<const analysis::Instance*> instances = {};

  [[nodiscard]] bool is_active(const ir::ExprPtr& expr) const {
    return std::ranges::any_of(instances,
                               [&](const analysis::Instance* each) { return each->is_active(expr); });
  }
};

// Puts sums, activations and losses into the products before them. Callees come first among the subjects.
// Returns the functions that it adds.
std::vector<ir::Function*> fuse_products(Context& context, const std::vector<Subject>& subjects);

// Copies element-wise helpers into a function that has more element-wise work around their calls.
void inline_helpers(Context& context, ir::Function& function);

void fuse_chains(Context& context, const std::vector<Subject>& subjects);

// Frees each local tensor at its last use.
void release_locals(ir::Function& forward);

}  // namespace adtool::optimize
