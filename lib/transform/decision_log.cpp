#include "transform/decision_log.h"

#include <algorithm>
#include <climits>
#include <filesystem>

namespace adtool::transform {

using namespace ir;
using analysis::Location;

SourceLocation DecisionLog::where(const Statement* statement) const {
  for (; statement != nullptr; statement = timeline_.span(statement).parent) {
    if (statement->origin && statement->origin->where != 0) return statement->origin->where;
    if (statement->variable != nullptr && statement->variable->where != 0) return statement->variable->where;
  }
  return instance_.function.where;
}

Decision& DecisionLog::add(Kind kind, const Statement& statement, ExprPtr value, std::string reason) {
  // The user has no name for a temporary.
  const Statement* declared = value ? timeline_.declaration(value->variable) : nullptr;
  if (declared != nullptr && value->variable->is_temporary && declared->value) value = declared->value;
  return decisions_.all.emplace_back(
      Decision{kind, where(&statement), std::move(value), "", std::move(reason)});
}

Decision& DecisionLog::stored(Kind kind, const Statement& statement, ExprPtr value, std::string reason,
                              const Type* type, const Statement* loop) {
  Decision& decision = add(kind, statement, std::move(value), std::move(reason));
  decision.stored = type;
  decision.loop = loop != nullptr ? where(loop) : 0;
  return decision;
}

void DecisionLog::add_plans() {
  const analysis::Fusion& fusion = instance_.fusion;
  for_each_statement(instance_.function.body, [&](const Statement& statement) {
    const bool is_loop = statement.kind == StatementKind::kLoop;
    if (fusion.statements.contains(&statement) && is_loop) {
      add(Kind::kFused, statement, nullptr, "each iteration is reversed as soon as it has run").subject =
          "the loop";
    } else if (fusion.statements.contains(&statement) && !is_compound(statement)) {
      add(Kind::kFused, statement, statement.value, "its adjoint is known beforehand");
    } else if (const auto obstacle = fusion.obstacles.find(&statement); obstacle != fusion.obstacles.end()) {
      add(Kind::kNotFused, statement, nullptr, obstacle->second).subject = "the loop";
    }
  });
  for (const auto& [object, rewound] : instance_.rewound) {
    if (rewound.region == nullptr) continue;
    add(Kind::kRewound, *timeline_.statement_at(rewound.from), use(object->variable),
        "its elements are read more often than written, so each write is undone");
  }
}

std::string DecisionLog::why_lost(const Location* location, Point point) const {
  const analysis::Availability availability(instance_);
  if (!availability.changes_after(location, point)) return "";
  if (instance_.rewound.contains(location->object)) return "the backward pass puts it back";
  const int written = availability.last_write({location}, 0, INT_MAX);
  const bool is_own =
      location->is_external
          ? std::ranges::any_of(instance_.memory.writes(*timeline_.statement_at(written)),
                                [&](const Location* l) { return l->object == location->object; })
          : true;
  return (is_own ? "it is overwritten at " : "it may share memory with what is written at ") +
         std::filesystem::path(module_.locate(where(timeline_.statement_at(written)))).filename().string();
}

std::string DecisionLog::why_saved(const ExprPtr& value, Point point) const {
  if (is_call(value) && value->callee != nullptr && !value->callee->is_cheap)
    return "it is costly to compute";
  if (!is_place(value) && value->kind != ExprKind::kSize) return "its operands would take as much room";
  const analysis::Locations places = instance_.memory.places(value);
  for (const Location* location : places) {
    if (std::string reason = why_lost(location, point); !reason.empty()) return reason;
  }
  if (std::ranges::any_of(places, &Location::is_external))
    return holds_handles(value->type) ? "it is a tensor of the caller's"
                                      : "a caller overwrites it or lets it go";
  const Statement* declared = timeline_.declaration(value->variable);
  if (declared == nullptr || !timeline_.is_fixed(value->variable))
    return "its life ends before the backward pass";
  const auto is_costly = [](const ExprPtr& node) { return is_call(node) && !node->callee->is_cheap; };
  return any_node(declared->value, is_costly) ? "it is costly to compute"
                                              : "what it is computed from is gone";
}

}  // namespace adtool::transform
