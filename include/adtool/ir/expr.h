// Expressions. They are immutable and shared, and only a call at the top of a statement has effects.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adtool/ir/type.h"

namespace adtool::ir {

// A place in the source that only the front end can decode; 0 is nowhere.
using SourceLocation = std::uint64_t;

enum class Storage : std::uint8_t { kLocal, kParameter, kGlobal };

struct Variable {
  std::string name;  // a wish: the printer makes it unique. For a global, its spelling
  const Type* type = nullptr;
  Storage storage = Storage::kLocal;
  SourceLocation where = 0;
  bool is_reference = false;  // of pointer type, but declared and used as a reference
  bool is_rvalue_reference = false;
  bool is_const = false;
  bool is_static = false;
  bool is_restrict = false;
  bool is_constant = false;   // marked AD_CONST
  bool is_users = false;      // named in the source
  bool is_copied = false;     // a parameter that a local variable of the same name stands for
  bool is_temporary = false;  // holds a value that the source leaves unnamed
  bool is_shared = false;     // in a CUDA block's memory. No statement declares it; length 0 if it is dynamic
  bool is_on_device = false;  // a parameter that the function hands to a kernel
  bool is_aligned = false;    // for the widest vector
  std::optional<std::int64_t> value = {};  // of a global integer constant
};

enum class ExprKind : std::uint8_t {
  kLiteral,  // text
  // Places. As an operand, a place stands for its value.
  kVariable,
  kField,    // record
  kElement,  // array or vector, index; text is `at` where the index is checked
  kDeref,    // pointer
  // Values.
  kSize,       // vector
  kAddressOf,  // a place; or a value, where it is bound to a reference parameter
  kUnary,      // text is the operator
  kBinary,     // text is the operator
  kSelect,     // condition, if true, if false
  kCast,       // text is the keyword, empty for an implicit conversion, or a pattern for a tensor's data
  kCall,       // text is a pattern, or empty to call a function of the output by its name
  kConstruct,  // elements, or values for `fields`; text is a pattern for what follows the type
  kFill,       // a vector from its length and, optionally, a value
  kMove,       // the value of a place that is left unspecified
  kPrimal,     // in a backward pass: the value that the last operand had at `point` of the forward pass;
               // it changes when the first one does
};

struct Statement;

struct Point {
  const Statement* statement = nullptr;
  bool after = false;

  bool operator==(const Point&) const = default;
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Expr {
  ExprKind kind = ExprKind::kLiteral;
  const Type* type = nullptr;
  std::vector<ExprPtr> operands = {};
  std::string text = {};
  const Variable* variable = nullptr;
  const Field* field = nullptr;
  const Function* callee = nullptr;
  std::vector<const Field*> fields = {};  // the field that each operand sets, or null
  Point point = {};
  SourceLocation where = 0;
  std::size_t hash = 0;
};

// A pattern is C++ text with holes for operands. It keeps the spelling of what the IR does not look into.
enum class Hole : char {
  kValue = 'v',
  kTightValue = 'V',  // in parentheses unless it is a postfix expression
  kPointee = 'r',
  kTightPointee = 'R',
  kMember = 'm',  // `pointer->` or `pointee.`
};

std::string hole(Hole kind, std::size_t operand);
std::string escape_pattern(const std::string& text);
// `name(holes...)`, with each operand passed as the callee's parameter takes it.
std::string call_pattern(const std::string& name, const Function& callee, std::size_t first,
                         std::size_t last);

ExprPtr make(Expr expr);
ExprPtr literal(const Type* type, std::string text);
ExprPtr integer(std::int64_t value);
ExprPtr zero(const Type* type);
// The variable itself. For a reference that is its address: see `named`.
ExprPtr use(const Variable* variable);
// What the variable's name stands for in C++: the referent of a reference.
ExprPtr named(const Variable* variable);
ExprPtr member(ExprPtr record, const Field* field);
ExprPtr element(ExprPtr sequence, ExprPtr index);
ExprPtr deref(ExprPtr pointer);
// The same place, written `pointer[0]` and not `*pointer`.
ExprPtr subscript(ExprPtr pointer);
ExprPtr size_of(ExprPtr sequence);
ExprPtr address_of(ExprPtr place);
ExprPtr unary(const std::string& op, ExprPtr operand);
ExprPtr binary(const Type* type, std::string op, ExprPtr left, ExprPtr right);
ExprPtr compare(std::string op, ExprPtr left, ExprPtr right);
// `left + right` on integers or pointers, with constants folded.
ExprPtr offset(ExprPtr left, ExprPtr right);
ExprPtr offset(ExprPtr left, std::int64_t right);
ExprPtr select(ExprPtr condition, ExprPtr if_true, ExprPtr if_false);
ExprPtr convert(const Type* type, ExprPtr operand);
// A cast that is written out: `static_cast`, `const_cast`, or `get` for the pointer that another one owns.
ExprPtr cast(const std::string& keyword, const Type* type, ExprPtr operand);
ExprPtr call(const Function* callee, std::vector<ExprPtr> arguments);
// A call of the runtime, which no pass looks into. It may write what its pointer operands point to.
ExprPtr runtime_call(const Type* type, std::string pattern, std::vector<ExprPtr> operands);
ExprPtr moved(ExprPtr place);
ExprPtr primal(ExprPtr value, Point point);
ExprPtr with_operands(const ExprPtr& expr, std::vector<ExprPtr> operands);

bool is_place(const ExprPtr& expr);
bool is_zero(const ExprPtr& expr);
bool is_call(const ExprPtr& expr);
// Whether the expression is a whole number written in the source.
bool integer_value(const ExprPtr& expr, std::int64_t& value);
bool equal(const ExprPtr& a, const ExprPtr& b);
ExprPtr without_conversions(ExprPtr expr);
// The variable that a place is part of, or null if it is reached through a pointer.
const Variable* root_variable(const ExprPtr& place);
// A word for the value, to name a variable after it.
std::string describe(const ExprPtr& expr);

// Calls `visit` on the expression and then on everything inside it.
void for_each_node(const ExprPtr& expr, const std::function<void(const ExprPtr&)>& visit);
bool any_node(const ExprPtr& expr, const std::function<bool(const ExprPtr&)>& test);
bool mentions(const ExprPtr& expr, const Variable* variable);

// Returns the replacement for a node, or null to look inside it.
using Rewrite = std::function<ExprPtr(const ExprPtr&)>;
ExprPtr rewrite(const ExprPtr& expr, const Rewrite& replace);

}  // namespace adtool::ir
