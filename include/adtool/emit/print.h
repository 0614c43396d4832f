// Prints the IR as C++, before formatting.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/ir/module.h"

namespace adtool::emit {

// The private fields that the output reaches, each with the name of its key for ad::field.
class PrivateFields {
 public:
  explicit PrivateFields(ir::Module& module) : module_(module) {}

  const ir::Type* key(const ir::Field* field);
  [[nodiscard]] const std::vector<std::pair<const ir::Field*, const ir::Type*>>& all() const { return keys_; }

 private:
  ir::Module& module_;
  std::vector<std::pair<const ir::Field*, const ir::Type*>> keys_;
};

// Gives each variable of one function a name that hides nothing, and keeps the user's where it can.
class Names {
 public:
  Names() = default;
  explicit Names(const ir::Function& function);

  const std::string& declare(const ir::Variable* variable);
  [[nodiscard]] const std::string& of(const ir::Variable* variable) const;
  [[nodiscard]] std::size_t mark() const { return declared_.size(); }
  // Ends the scope of all that was declared since `mark`.
  void leave(std::size_t mark);

 private:
  void reserve_words(const std::string& text);

  std::set<std::string> reserved_, users_, visible_;
  std::map<std::string, int> suffixes_;
  std::map<const ir::Variable*, std::string> names_;
  std::vector<const ir::Variable*> declared_;
};

class ExprPrinter {
 public:
  ExprPrinter(const Names& names, PrivateFields& private_fields)
      : names_(names), private_fields_(private_fields) {}

  std::string value(const ir::ExprPtr& expr);
  std::string pointee(const ir::ExprPtr& pointer);
  // As the left side of an assignment.
  std::string target(const ir::ExprPtr& place);
  // With the dot or arrow that reaches a member.
  std::string member_prefix(const ir::ExprPtr& place);
  // What follows the type's name in a construction.
  std::string arguments(const ir::ExprPtr& construction);

 private:
  struct Text {
    std::string text;
    int precedence;
  };

  Text print(const ir::ExprPtr& expr);
  Text print_pointee(const ir::ExprPtr& pointer);
  Text print_address(const ir::ExprPtr& place);
  Text print_field(const ir::ExprPtr& expr);
  Text print_cast(const ir::ExprPtr& expr, bool is_forced);
  Text print_unary(const ir::ExprPtr& expr);
  Text print_call(const ir::ExprPtr& expr);
  Text fill(const std::string& pattern, const std::vector<ir::ExprPtr>& operands, bool is_braced = false);
  static Text infix(const Text& left, const std::string& op, const Text& right);
  static std::string at_most(int precedence, const Text& text);

  const Names& names_;
  PrivateFields& private_fields_;
};

struct PrintedFunction {
  std::string declaration;  // without a semicolon
  std::string definition;
};

PrintedFunction print(const ir::Function& function, PrivateFields& private_fields, bool marks_lines);

}  // namespace adtool::emit
