// What each pointer may point to, and what each statement reads and writes. The results hold for every
// caller of a function, and ignore the order of its statements.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "adtool/analysis/location.h"
#include "adtool/ir/function.h"

namespace adtool::analysis {

class Program;

using Contents = std::map<const Location*, Locations, ByCreation>;

// What a caller can see of a function.
struct Summary {
  Locations reads, writes;
  Contents stores;  // the pointers that it leaves in the caller's memory, in its result and on the heap
  bool has_effects = false;
  bool changes_storage = false;  // behind one of the caller's handles

  bool operator==(const Summary&) const = default;
};

class Memory {
 public:
  Memory(Program& program, const ir::Function& function);

  // Returns whether the summary changed.
  bool analyse();

  // Where the value of an expression lies.
  [[nodiscard]] Locations places(const ir::ExprPtr& expr) const;
  [[nodiscard]] Locations targets(const ir::ExprPtr& pointer) const;
  // The locations themselves, and all that their pointers lead to.
  [[nodiscard]] Locations reachable(Locations from) const;
  // What a value gives access to, apart from itself.
  [[nodiscard]] Locations beyond(const ir::ExprPtr& expr) const;
  // What a location of the callee's is in this function.
  [[nodiscard]] Locations at_call(const ir::ExprPtr& call, const Location* theirs) const;

  [[nodiscard]] Locations reads(const ir::ExprPtr& expr) const;
  [[nodiscard]] Locations writes(const ir::ExprPtr& expr) const;
  // Without those of the statements inside it.
  [[nodiscard]] Locations writes(const ir::Statement& statement) const;

  [[nodiscard]] const Summary& summary() const { return summary_; }
  // Null for a callee without a body.
  [[nodiscard]] const Summary* summary_of(const ir::ExprPtr& call) const;
  [[nodiscard]] const Contents& contents() const { return contents_; }
  [[nodiscard]] const Location* result() const { return result_; }
  [[nodiscard]] LocationTable& table() const;

 private:
  [[nodiscard]] Locations children(const Locations& parents, Step step, const ir::Type* type,
                                   const ir::Field* field = nullptr) const;
  [[nodiscard]] Locations pointees(const Locations& cells, const ir::Type* type) const;
  [[nodiscard]] Locations opaque_targets(const ir::ExprPtr& call) const;
  void for_each_cell(const Location* location, const ir::Type* type,
                     const std::function<void(const Location*)>& visit) const;
  void add_reads(const ir::ExprPtr& expr, Locations& found, bool is_loaded) const;

  void point(const Locations& cells, const Locations& targets);
  void copy(const Locations& to, const Locations& from, const ir::Type* type);
  void store(const Locations& to, const ir::ExprPtr& value);
  void hand_over(const ir::ExprPtr& from, const Locations& to);
  void follow(const ir::ExprPtr& expr);
  void follow(const ir::Statement& statement);
  [[nodiscard]] Summary summarise() const;

  Program& program_;
  const ir::Function& function_;
  const Location* result_;
  Contents contents_;
  Summary summary_;
  bool changed_ = false;
};

// The memory analysis of some functions and all that they call.
class Program {
 public:
  void add(const ir::Function& function);

  [[nodiscard]] const Memory& memory(const ir::Function& function) const { return *memories_.at(&function); }

  LocationTable table;

 private:
  void discover(const ir::Function& function, std::vector<Memory*>& callees_first);

  std::map<const ir::Function*, std::unique_ptr<Memory>> memories_;
};

}  // namespace adtool::analysis
