// The order and nesting of a function's statements, and when each location is written.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "adtool/analysis/memory.h"

namespace adtool::analysis {

class Timeline {
 public:
  // A statement's own writes happen at `begin`, and those of the statements inside it before `end`.
  struct Span {
    int begin = 0, end = 0;
    const ir::Statement* parent = nullptr;
    const ir::Statement* loop = nullptr;  // the innermost one around it
    const ir::Block* block = nullptr;
    int depth = 0;  // in loops
  };

  struct Writes {
    const Location* location;
    std::vector<int> times;
  };

  Timeline(const ir::Function& function, const Memory& memory);

  [[nodiscard]] const Span& span(const ir::Statement* statement) const { return spans_.at(statement); }
  [[nodiscard]] int time(ir::Point point) const {
    return span(point.statement).begin + (point.after ? 1 : 0);
  }
  [[nodiscard]] const ir::Statement* statement_at(int time) const { return statements_[time / 2]; }
  // The declaration of a local variable, or the loop that it counts; null for any other variable.
  [[nodiscard]] const ir::Statement* declaration(const ir::Variable* variable) const;
  // Whether the variable keeps the value that it starts with.
  [[nodiscard]] bool is_fixed(const ir::Variable* variable) const;

  [[nodiscard]] const std::vector<Writes>& writes_to(const Location* object) const;
  [[nodiscard]] const std::vector<Writes>& external_writes() const { return external_writes_; }

 private:
  void number(const ir::Block& block, Span outer);

  const Memory& memory_;
  std::unordered_map<const ir::Statement*, Span> spans_;
  std::vector<const ir::Statement*> statements_;
  std::unordered_map<const ir::Variable*, const ir::Statement*> declarations_;
  std::unordered_map<const Location*, std::vector<Writes>> writes_;
  std::vector<Writes> external_writes_;
};

// Whether control may leave the statement other than at its end.
bool may_exit(const ir::Statement& statement);

}  // namespace adtool::analysis
