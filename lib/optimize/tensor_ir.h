// Reading and building calls of tensor operators.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/ir/module.h"

namespace adtool::optimize {

// Such as `tanh` or `operator+`. Empty unless it calls an operator of the runtime under the runtime's own
// rule.
std::string operator_of(const ir::ExprPtr& expr);

// What is passed for a parameter: the referent, for a reference.
ir::ExprPtr argument(const ir::ExprPtr& call, std::size_t index);

bool is_empty_tensor(const ir::ExprPtr& value);
// Whether the value is a number written in the source, or its negative.
bool signed_value(const ir::ExprPtr& expr, std::int64_t& value);
bool is_enumerator(const ir::ExprPtr& expr, const std::string& name);

ir::SourceLocation place_of(const ir::Statement& statement);
// The statement's own call: that of a declaration, a plain assignment or a return. Null for others.
ir::ExprPtr own_call(const ir::Statement& statement);

using Mentions = std::map<const ir::Variable*, int>;
void count_mentions(const ir::Statement& statement, Mentions& mentions);
Mentions count_mentions(const ir::Block& block);

// The variables that something other than their own name may lead to.
std::set<const ir::Variable*> find_exposed(const ir::Block& body);

// Whether expressions that mention the variables `read` have the same value before the statement and after.
bool leaves_alone(const ir::Statement& statement, const Mentions& read,
                  const std::set<const ir::Variable*>& exposed);

// With variables of its own. `replaced` has what stands for some of the old ones, and gets the others.
ir::Block copy_of(ir::Module& module, const ir::Block& body,
                  std::map<const ir::Variable*, ir::ExprPtr>& replaced);
// A function for the output to define.
ir::Function* copy_of(ir::Module& module, const ir::Function& function, const std::string& name);

// Makes the types and the functions that the optimiser brings into a model.
class Library {
 public:
  explicit Library(ir::Module& module) : module_(module) {}

  const ir::Type* opaque(const std::string& spelling);
  const ir::Type* spec();
  const ir::Type* array(const ir::Type* element, std::size_t length);
  // A struct of the runtime with tensors in it.
  const ir::Type* saved(const std::string& spelling, const ir::Type* tensor);

  // A pure function, known by its backward rule. `rule` has a word for each parameter of that: a parameter's
  // name, the same after `spec:` or `d_`, `result`, `saved` or `d_result`.
  ir::Function* with_rule(const std::string& spelling, std::vector<const ir::Variable*> parameters,
                          const ir::Type* result, const std::string& rule_spelling,
                          const std::vector<std::string>& rule);
  const ir::Variable* tensor_parameter(const std::string& name, const ir::Type* tensor);

  // `arguments` are values, also for references. Empty tensors at the end are left to the defaults.
  static ir::ExprPtr call(const ir::Function* function, const std::vector<ir::ExprPtr>& arguments,
                          ir::SourceLocation where);

 private:
  ir::Module& module_;
  std::map<std::string, const ir::Type*> types_;
};

}  // namespace adtool::optimize
