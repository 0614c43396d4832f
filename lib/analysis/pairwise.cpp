#include "adtool/analysis/pairwise.h"

#include <algorithm>

#include "adtool/analysis/availability.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;

namespace {

constexpr int kMostNodes = 256;

class Sources {
 public:
  Sources(const Instance& instance, const ir::Statement& outer, const ir::Statement& inner)
      : instance_(instance), availability_(instance), outer_(outer), inner_(inner) {}

  // Whether each element that the value comes from is chosen by one of the counters at most, and stays as it
  // is.
  bool are_apart(const ExprPtr& value) {
    if (--budget_ < 0) return false;
    if (const ExprPtr start = declared_value(value)) return are_apart(start);
    if (value->kind == ExprKind::kField && declared_value(value->operands[0]))
      return are_apart(value->operands[0]);
    if (value->variable == outer_.variable || value->variable == inner_.variable) return true;
    if (ir::is_place(value)) {
      return !ir::holds_pointers(value->type) &&
             !availability_.is_written_in(instance_.memory.places(value), &outer_) &&
             !(follows(value, outer_) && follows(value, inner_));
    }
    if (ir::is_call(value) && (!value->callee->is_pure || ir::holds_pointers(value->type))) return false;
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      const ExprPtr& operand = value->operands[i];
      const bool is_reference = ir::is_call(value) && i < value->callee->parameters.size() &&
                                value->callee->parameters[i]->is_reference;
      const ExprPtr given = is_reference ? ir::deref(operand) : operand;
      if (!ir::is_small(given->type) || ir::holds_pointers(given->type) || !are_apart(given)) return false;
    }
    return true;
  }

  // Whether the value may change with the loop's counter.
  bool follows(const ExprPtr& value, const ir::Statement& loop) {
    return ir::any_node(value, [&](const ExprPtr& node) {
      if (--budget_ < 0 || node->variable == loop.variable) return true;
      if (const ExprPtr start = declared_value(node)) return follows(start, loop);
      return node->variable != nullptr && node->variable != inner_.variable &&
             availability_.is_written_in(instance_.memory.places(node), &loop);
    });
  }

 private:
  // Of a variable that the outer loop declares.
  [[nodiscard]] ExprPtr declared_value(const ExprPtr& node) const {
    const Timeline& timeline = instance_.timeline;
    const ir::Statement* declared = timeline.declaration(node->variable);
    return declared != nullptr && timeline.span(declared).begin > timeline.span(&outer_).begin &&
                   timeline.is_fixed(node->variable)
               ? declared->value
               : nullptr;
  }

  const Instance& instance_;
  Availability availability_;
  const ir::Statement& outer_;
  const ir::Statement& inner_;
  int budget_ = kMostNodes;
};

}  // namespace

bool is_pairwise(const Instance& instance, const ExprPtr& value, const ir::Statement& statement) {
  const Availability availability(instance);
  std::vector<const ir::Statement*> loops;
  for (const ir::Statement* loop = instance.timeline.span(&statement).loop;
       loop != nullptr && loops.size() < 2; loop = instance.timeline.span(loop).loop) {
    const std::optional<CountedLoop> counted = availability.counted(*loop);
    if (!counted || instance.fusion.statements.contains(loop)) return false;
    if (!counted->is_short()) loops.push_back(loop);
  }
  if (loops.size() < 2) return false;
  Sources sources(instance, *loops[1], *loops[0]);
  return sources.are_apart(value) && sources.follows(value, *loops[0]) && sources.follows(value, *loops[1]);
}

}  // namespace adtool::analysis
