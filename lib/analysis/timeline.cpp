#include "adtool/analysis/timeline.h"

#include <algorithm>

namespace adtool::analysis {

using ir::StatementKind;

Timeline::Timeline(const ir::Function& function, const Memory& memory) : memory_(memory) {
  number(function.body, {});
  for (const auto& [object, writes] : writes_) {
    if (object->is_external) external_writes_.insert(external_writes_.end(), writes.begin(), writes.end());
  }
}

void Timeline::number(const ir::Block& block, Span outer) {
  for (const ir::Statement& statement : block) {
    Span span = outer;
    span.block = &block;
    span.begin = 2 * static_cast<int>(statements_.size());
    statements_.push_back(&statement);
    if (statement.variable != nullptr) declarations_[statement.variable] = &statement;
    for (const Location* location : memory_.writes(statement)) {
      std::vector<Writes>& known = writes_[location->object];
      auto found = std::ranges::find(known, location, &Writes::location);
      if (found == known.end()) found = known.insert(found, {location, {}});
      found->times.push_back(span.begin);
    }
    Span inner = span;
    inner.parent = &statement;
    if (statement.kind == StatementKind::kLoop) {
      inner.loop = &statement;
      ++inner.depth;
    }
    number(statement.body, inner);
    number(statement.otherwise, inner);
    span.end = 2 * static_cast<int>(statements_.size()) - 1;
    spans_[&statement] = span;
  }
}

const ir::Statement* Timeline::declaration(const ir::Variable* variable) const {
  const auto found = declarations_.find(variable);
  return found == declarations_.end() ? nullptr : found->second;
}

const std::vector<Timeline::Writes>& Timeline::writes_to(const Location* object) const {
  static const std::vector<Writes> none;
  const auto found = writes_.find(object);
  return found == writes_.end() ? none : found->second;
}

bool Timeline::is_fixed(const ir::Variable* variable) const {
  const std::vector<Writes>& writes = writes_to(memory_.table().variable(variable));
  const ir::Statement* declared = declaration(variable);
  if (declared == nullptr) return writes.empty() && variable->storage == ir::Storage::kParameter;
  return declared->kind == StatementKind::kDeclare && declared->value && writes.size() == 1 &&
         writes[0].times.size() == 1;
}

namespace {

bool leaves(const ir::Statement& statement, std::vector<int>& inside) {
  if (statement.kind == StatementKind::kReturn) return true;
  if (statement.kind == StatementKind::kExit)
    return std::ranges::find(inside, statement.label) == inside.end();
  inside.push_back(statement.label);
  const auto test = [&](const ir::Statement& inner) { return leaves(inner, inside); };
  const bool found =
      std::ranges::any_of(statement.body, test) || std::ranges::any_of(statement.otherwise, test);
  inside.pop_back();
  return found;
}

}  // namespace

bool may_exit(const ir::Statement& statement) {
  std::vector<int> inside;
  return leaves(statement, inside);
}

}  // namespace adtool::analysis
