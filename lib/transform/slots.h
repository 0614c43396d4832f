// Saves a value once for all the uses that see the same one, as early and as far out of loops as it can.
#pragma once

#include <map>
#include <unordered_map>

#include "transform/decision_log.h"
#include "transform/saved_layout.h"

namespace adtool::transform {

class Slots {
 public:
  Slots(ir::Module& module, const analysis::Instance& instance, SavedLayout& layout, ForwardEdits& edits,
        DecisionLog& log)
      : module_(module),
        instance_(instance),
        timeline_(instance.timeline),
        availability_(instance),
        layout_(layout),
        edits_(edits),
        log_(log) {}

  // `value` changes only when `source` does; they differ for a shadow pointer.
  [[nodiscard]] ir::ExprPtr find(const ir::ExprPtr& value, const ir::ExprPtr& source, ir::Point point) const;
  ir::ExprPtr save(const ir::ExprPtr& value, const ir::ExprPtr& source, ir::Point point);
  // The innermost loop around `point` in which the value changes.
  [[nodiscard]] const ir::Statement* varying_loop(const ir::ExprPtr& source, ir::Point point) const;

 private:
  struct Store {
    ir::ExprPtr value, slot;
    const ir::Block* block;
  };

  struct Position {
    ir::Block* code;
    const ir::Block* block;
    int time;  // writes up to this one have happened
  };

  [[nodiscard]] const ir::Statement* ancestor_in(const ir::Block* block,
                                                 const ir::Statement* statement) const;
  Position earliest(const analysis::Locations& reads, ir::Point point, const ir::Statement* loop);

  ir::Module& module_;
  const analysis::Instance& instance_;
  const analysis::Timeline& timeline_;
  analysis::Availability availability_;
  SavedLayout& layout_;
  ForwardEdits& edits_;
  DecisionLog& log_;
  std::unordered_map<std::size_t, std::multimap<int, Store>> stores_;  // by the value's hash, then by time
};

}  // namespace adtool::transform
