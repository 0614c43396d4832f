// The arguments of one node, as C++. It notes which were looked at, since ignoring one would change the
// model.
#pragma once

#include <set>

#include "importer/scope.h"

namespace adtool::importer {

class Call {
 public:
  Call(const Node& node, Scope& scope) : node(node), scope(scope) {}

  [[nodiscard]] const Value& result() const { return *node.results.at(0); }
  const Argument& get(const std::string& name);
  bool has(const std::string& name) { return get(name).kind != Argument::Kind::kNone; }
  const Value& value(const std::string& name);
  // It must be a constant.
  double number(const std::string& name, double absent);
  // Counted from the start, in a tensor of that rank.
  int dimension(const std::string& name, int absent, int rank);

  Code spell(const Argument& argument, Level allowed = Level::kAny);
  std::string operator()(const std::string& name, Level allowed = Level::kAny) {
    return spell(get(name), allowed).as(allowed);
  }
  std::string either(const std::string& name, const std::string& absent) {
    return has(name) ? (*this)(name) : absent;
  }
  // "softmax self dim=-1": a function and its arguments. Absent ones at the end are left out.
  Code call(const std::string& description);
  // With `$name` for an argument.
  Code formula(const std::string& text, Level level);

  void require_all_used() const;

  const Node& node;
  Scope& scope;

 private:
  std::set<std::string> used_;
};

Code binary(const Code& left, const std::string& op, const Code& right);
std::string listed(const std::vector<std::string>& items);

}  // namespace adtool::importer
