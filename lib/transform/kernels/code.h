// Questions about flattened device code, and the pieces that backward kernels are built from.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "adtool/ir/module.h"

namespace adtool::transform::kernels {

using Variables = std::set<const ir::Variable*>;

// The variable that a place or a pointer starts from, if there is one.
const ir::Variable* base_of(const ir::ExprPtr& expr);
// Whether the place lies in global or shared memory, and not in a variable of the thread's.
bool is_memory(const ir::ExprPtr& place);
bool points_to_memory(const ir::ExprPtr& pointer);
// Visits the whole places whose values the expression reads. Of an `address`, only its indices count.
void for_each_read(const ir::ExprPtr& expr, const std::function<void(const ir::ExprPtr&)>& visit,
                   bool is_address = false);
// The same for a statement, without those inside it.
void for_each_read(const ir::Statement& statement, const std::function<void(const ir::ExprPtr&)>& visit);
// What a statement writes, without those inside it.
std::vector<ir::ExprPtr> written_places(const ir::Statement& statement);
// The thread's variables that the statement changes and does not declare, in order of their first change.
std::vector<const ir::Variable*> changed_variables(const ir::Statement& statement);
bool mentions_any(const ir::ExprPtr& expr, const Variables& variables);
bool mentions(const ir::Statement& statement, const ir::Variable* variable);

// These include the statement itself.
void for_all(const ir::Statement& statement, const std::function<void(const ir::Statement&)>& visit);
bool any_statement(const ir::Statement& statement, const std::function<bool(const ir::Statement&)>& test);

ir::Intrinsic intrinsic_of(const ir::ExprPtr& expr);
bool is_shuffle(const ir::ExprPtr& expr);
bool is_block_barrier(const ir::Statement& statement);
// Of the block or of a warp.
bool is_barrier(const ir::Statement& statement);
ir::Statement block_barrier();
// The first barrier inside, with one of the block before any of a warp; or null.
const ir::Statement* barrier_in(const ir::Block& block);

// The initial values of the variables that never change.
using Constants = std::map<const ir::Variable*, ir::ExprPtr>;
Constants constants_of(const ir::Block& body);
std::optional<std::int64_t> constant_value(const ir::ExprPtr& expr, const Constants& constants);

// `ad::cuda::name(operands...)`, or the plain name if it has a scope or is CUDA's. A hole is chosen by the
// letter in `holes`: `v` for a value, `r` for the place that the operand points to, and `a` for that place's
// address.
ir::ExprPtr helper(const std::string& name, const ir::Type* result, const std::string& holes,
                   std::vector<ir::ExprPtr> operands);
// A class of the runtime that is only declared and passed on.
const ir::Type* helper_type(ir::Module& module, const std::string& name, const std::string& arguments);
// `value`, converted in so many words if its type is another.
ir::ExprPtr as_type(const ir::Type* type, ir::ExprPtr value);
// Calls `visit` with each real in `whole`, and the same part of `other`.
void for_each_real(const ir::ExprPtr& whole, const ir::ExprPtr& other,
                   const std::function<void(const ir::ExprPtr&, const ir::ExprPtr&)>& visit);

// Where each statement of a block stands.
class Outline {
 public:
  struct Position {
    const ir::Block* block = nullptr;
    const ir::Statement* parent = nullptr;
    int order = 0;
  };

  explicit Outline(const ir::Block& body) { add(body, nullptr); }

  [[nodiscard]] const Position& operator[](const ir::Statement* statement) const {
    return positions_.at(statement);
  }
  // The statement of `block` that is, or has inside it, the given one; or null.
  [[nodiscard]] const ir::Statement* within(const ir::Block* block, const ir::Statement* statement) const;
  [[nodiscard]] bool is_inside(const ir::Statement* inner, const ir::Statement* outer) const;
  // The innermost block around all of them.
  [[nodiscard]] const ir::Block* common_block(const std::vector<const ir::Statement*>& statements) const;
  // Null for a parameter or a global.
  [[nodiscard]] const ir::Statement* declaration(const ir::Variable* variable) const;
  // Whether the variable has one value in all of its scope, or a counter in all of an iteration.
  [[nodiscard]] bool is_fixed(const ir::Variable* variable) const { return !assigned_.contains(variable); }

 private:
  void add(const ir::Block& block, const ir::Statement* parent);

  std::map<const ir::Statement*, Position> positions_;
  std::map<const ir::Variable*, const ir::Statement*> declarations_;
  Variables assigned_;
};

// Reports a fault of a kernel at a statement, or keeps it until the kernel turns out to need a derivative.
using Refusals = std::vector<ir::Refusal>;
void refuse(Refusals& refusals, ir::SourceLocation where, const std::string& what, const std::string& advice);
ir::SourceLocation where_is(const ir::Statement& statement);

}  // namespace adtool::transform::kernels
