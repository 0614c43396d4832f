// Which values carry a derivative. A function is analysed once for each pattern of active arguments.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "adtool/analysis/fusion.h"
#include "adtool/analysis/rewinding.h"
#include "adtool/analysis/timeline.h"
#include "adtool/ir/module.h"

namespace adtool::analysis {

// A function under one pattern.
struct Instance {
  const ir::Function& function;
  const Memory& memory;
  const Timeline& timeline;
  Locations inputs;  // the objects that the caller has made active

  Locations varied = {};  // objects that depend on the inputs
  Locations active = {};  // those of them that the outputs depend on
  std::unordered_map<const ir::Expr*, Instance*> callees = {};

  const ir::Entry* entry = nullptr;
  // The first call that reaches it, for diagnostics.
  const Instance* caller = nullptr;
  ir::SourceLocation called_at = 0;
  bool is_called = false;  // with a derivative
  bool is_recursive = false;

  Locations pointed_to = {};
  Fusion fusion = {};
  std::map<const Location*, Rewound, ByCreation> rewound = {};

  // What its callers allow, together. See availability.h.
  std::set<std::pair<const Location*, const Location*>> aliases = {};
  Locations resized = {};      // lengths that change between its call and the matching backward call
  Locations unavailable = {};  // overwritten, or gone by then

  mutable std::unordered_map<ir::ExprPtr, bool> known = {};

  // Whether the value has a derivative, or leads to memory that has one.
  [[nodiscard]] bool is_active(const ir::ExprPtr& expr) const;
  [[nodiscard]] bool is_varied(const ir::ExprPtr& expr) const;
  [[nodiscard]] bool is_active(const ir::Variable* variable) const;
  [[nodiscard]] bool is_active(const Locations& locations) const;
  // Whether only its own name leads to the variable.
  [[nodiscard]] bool is_plain_local(const ir::Variable* variable) const;
  [[nodiscard]] bool has_active_result() const { return varied.contains(memory.result()); }
  // The instance that a call runs, if an argument is varied.
  [[nodiscard]] Instance* callee(const ir::ExprPtr& call) const;
  // Whether the statement is a call, of a function with a body or a rule, that has a derivative.
  [[nodiscard]] bool is_active_call(const ir::Statement& statement) const;
};

class Activity {
 public:
  // Analyses the entries, and records in the module what cannot be differentiated.
  Activity(ir::Module& module, const std::vector<ir::Entry>& entries);

  [[nodiscard]] const std::vector<Instance*>& entries() const { return entries_; }
  // All that the entries reach. Apart from cycles, callees come first.
  [[nodiscard]] const std::vector<Instance*>& instances() const { return reached_; }

 private:
  class Flow;

  Instance& instance(const ir::Function& function, Locations inputs);
  void reach(Instance& instance, std::vector<Instance*>& path);

  Program program_;
  std::map<const ir::Function*, std::unique_ptr<Timeline>> timelines_;
  std::map<std::pair<const ir::Function*, std::vector<const Location*>>, std::unique_ptr<Instance>>
      instances_;
  std::vector<Instance*> created_, entries_, reached_;
  std::set<const Instance*> seen_;
  bool changed_ = false;
};

// Drops from `active` the local variables that no output depends on.
void find_useful(Instance& instance);

}  // namespace adtool::analysis
