// Statements: structured control flow around assignments and calls.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "adtool/ir/expr.h"

namespace adtool::ir {

// The source statement that some IR statements came from.
struct Origin {
  std::string text;  // on one line; empty where a comment would only repeat the code below it
  SourceLocation where = 0;
};

enum class StatementKind : std::uint8_t {
  kDeclare,   // variable [= value]
  kAssign,    // target op value
  kEvaluate,  // value, a call
  kAppend,    // target.push_back(value)
  kResize,    // target.resize(value)
  kSwap,      // std::swap(target, value)
  kIf,        // if (value) body else otherwise
  kReached,   // body: the rest of a block, after a statement that may have left it
  kLoop,      // for ([variable = target]; [value]; otherwise) body
  kScope,     // { body } label:
  kExit,      // to the end of the loop or scope `label`, or to that loop's next iteration
  kReturn,    // [value]
};

// An OpenMP directive on a loop. The IR means the sequential program; this is the user's word that
// iterations write different memory.
struct Directive {
  bool is_simd = false;      // otherwise `parallel for`
  std::string clauses;       // those that name no variable
  std::string obstacle;      // why it is not followed, if it is not
  bool is_reversed = false;  // the word was given for the loop that this one is the adjoint of

  [[nodiscard]] std::shared_ptr<const Directive> with(std::string other_obstacle,
                                                      bool reversed = false) const {
    return std::make_shared<Directive>(Directive{is_simd, clauses, std::move(other_obstacle), reversed});
  }
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  StatementKind kind = StatementKind::kEvaluate;
  const Variable* variable = nullptr;
  ExprPtr target = {};
  ExprPtr value = {};
  // An assignment's operator, a scope's name, an exit's keyword. For a declaration: `const`, or `&` to make
  // the variable another name for its value. For an `if`: `flat` if the source has no `else` around the rest.
  // For a loop: `checkpoint` if it is marked AD_CHECKPOINT, `parallel` if its iterations may run in any
  // order.
  std::string op = {};
  Block body = {};
  Block otherwise = {};
  int label = 0;
  std::shared_ptr<const Origin> origin = {};

  std::shared_ptr<const Directive> directive = {};
  bool is_atomic = false;  // other threads may add to the same target
  // Only the printer reads these: a comment, and a call whose pattern follows `#pragma`.
  std::string remark = {};
  ExprPtr pragma = {};
};

Statement declare(const Variable* variable, ExprPtr value = {});
Statement assign(ExprPtr target, ExprPtr value, std::string op = "=");
Statement evaluate(ExprPtr call);
Statement resize(ExprPtr vector, ExprPtr length);
Statement branch(ExprPtr condition, Block body, Block otherwise = {});
// for (counter = begin; counter < end; ++counter)
Statement count_up(const Variable* counter, ExprPtr begin, ExprPtr end, Block body);
Statement return_value(ExprPtr value);

void append(Block& block, Block more);
// The place that a declaration or an assignment writes, or null.
ExprPtr destination(const Statement& statement);
bool is_compound(const Statement& statement);
// Whether control never runs off the end of the block.
bool always_exits(const Block& block);

// Outer statements come before inner ones.
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit);
// Inner blocks come before outer ones.
void for_each_block(Block& block, const std::function<void(Block&)>& visit);
// Visits every node of every expression in the statement and in those inside it.
void for_each_node(const Statement& statement, const std::function<void(const ExprPtr&)>& visit);
void rewrite(Statement& statement, const Rewrite& replace);
void rewrite(Block& block, const Rewrite& replace);

}  // namespace adtool::ir
