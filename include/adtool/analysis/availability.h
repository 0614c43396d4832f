// Which memory still holds, when the backward pass runs, what the forward pass read from it.
#pragma once

#include <optional>

#include "adtool/analysis/activity.h"

namespace adtool::analysis {

// Tell each instance what its callers alias, and what they overwrite.
void share_aliases(const Activity& activity);
void share_contexts(const Activity& activity);

// A loop whose counter can be run backwards: `for (i = first; i < or > bound; i += stride)`.
struct CountedLoop {
  ir::ExprPtr first;
  ir::ExprPtr bound;   // exclusive
  ir::ExprPtr stride;  // positive
  bool is_down = false;

  [[nodiscard]] bool is_unit() const;
  // Whether the source gives it so few iterations that compilers unroll it.
  [[nodiscard]] bool is_short() const;
};

class Availability {
 public:
  explicit Availability(const Instance& instance) : instance_(instance), timeline_(instance.timeline) {}

  [[nodiscard]] bool may_alias(const Location* a, const Location* b) const;
  [[nodiscard]] bool may_alias(const Locations& a, const Locations& b) const;
  // The time of the last write in [from, to], or -1.
  [[nodiscard]] int last_write(const Locations& locations, int from, int to) const;
  [[nodiscard]] bool is_written_in(const Locations& locations, const ir::Statement* statement) const;
  // The region around the statement (see fusion.h); the body of a function that is not fused.
  [[nodiscard]] const ir::Block* region(const ir::Statement* statement) const;
  // Whether the function is fused, and the variable is still in scope where its uses are reversed.
  [[nodiscard]] bool is_in_scope(const ir::Variable* variable) const;
  // By this function, in a later statement or iteration, before the backward pass of `point` starts.
  [[nodiscard]] bool changes_after(const Location* location, ir::Point point) const;
  // The same for a vector's length, which a caller may change too before the backward pass comes back here.
  [[nodiscard]] bool is_resized(const Location* location, ir::Point point) const;
  // Whether it changes, and the backward pass has not undone that by the time that it reverses `point`.
  [[nodiscard]] bool is_lost(const Location* location, ir::Point point) const;
  // Whether the backward pass can read the caller's memory, or a variable that is in scope, again.
  [[nodiscard]] bool is_stable(const Location* location, ir::Point point) const;

  // The same for one place, which may be an element that no later iteration writes.
  [[nodiscard]] bool is_stable(const ir::ExprPtr& place, ir::Point point) const;
  [[nodiscard]] bool is_final(const ir::ExprPtr& place, ir::Point point) const;

  [[nodiscard]] bool can_keep(const ir::Variable* variable) const;
  // The local variable that all of `locations` lie in, if it could live in the saved struct instead.
  [[nodiscard]] const ir::Variable* keepable(const Locations& locations, ir::Point point) const;
  [[nodiscard]] const ir::Variable* keepable(const ir::ExprPtr& place, ir::Point point) const;
  // Whether the pointer can be worked out again from variables and indices.
  [[nodiscard]] bool is_static(const ir::ExprPtr& pointer) const;
  // The object behind a pointer argument, if the backward call should be given a copy of it: a small one, or
  // a vector of numbers that the callee would otherwise save an element of in each iteration of nested loops.
  [[nodiscard]] ir::ExprPtr copied_argument(const ir::Statement& call, std::size_t index) const;

  [[nodiscard]] std::optional<CountedLoop> counted(const ir::Statement& loop) const;

  // Set while a value is read at the start of this block's backward pass, not where its statement is
  // reversed.
  const ir::Block* read_early_in = nullptr;

 private:
  // Those around `point` that come back to the same object before its backward pass starts, outermost first.
  [[nodiscard]] std::vector<const ir::Statement*> repeating_loops(const Location* location,
                                                                  ir::Point point) const;
  // Whether the memory is as this function left it when the backward pass runs.
  [[nodiscard]] bool lasts(const Location* location) const;
  [[nodiscard]] bool is_undone(const Location* location, ir::Point point) const;

  const Instance& instance_;
  const Timeline& timeline_;
};

}  // namespace adtool::analysis
