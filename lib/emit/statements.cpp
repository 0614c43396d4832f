#include <algorithm>
#include <ranges>

#include "adtool/emit/print.h"
#include "adtool/ir/text.h"
#include "emit/line_marks.h"

namespace adtool::emit {

using namespace ir;

namespace {

constexpr std::size_t kLongestUnbroken = 96;

std::string declarator_of(const Variable& variable, const std::string& name, const std::string& how = "") {
  const Type* type = variable.type;
  if (variable.is_reference)
    return declarator(type->element, (variable.is_rvalue_reference ? "&&" : "&") + name, type->const_element);
  const bool is_const = variable.is_const || how == "const";
  return concat(variable.is_shared ? (variable.type->kind == TypeKind::kArray && variable.type->length == 0
                                          ? "extern __shared__ "
                                          : "__shared__ ")
                                   : "",
                variable.is_aligned ? "__align__(16) " : "") +
         declarator(type,
                    (how == "&"             ? "&"
                     : variable.is_restrict ? " __restrict "
                                            : "") +
                        name,
                    is_const);
}

// The library's own name for an iterator or a proxy means nothing to another library.
bool is_unspeakable(const Type* type) {
  return type->kind == TypeKind::kOpaque && type->spelling.find("::_") != std::string::npos;
}

bool is_assignable(const Type* type) {
  const bool is_optional = type->spelling.starts_with("std::optional<") && type->element != nullptr;
  if (is_optional || type->kind == TypeKind::kArray) return is_assignable(type->element);
  return std::ranges::all_of(type->fields, [](const Field* field) {
    return !field->is_read_only && !field->is_reference && is_assignable(field->type);
  });
}

// Or 0, for a statement that only serves the one around it.
SourceLocation source_of(const Statement& statement) {
  if (statement.origin) return statement.origin->where;
  return statement.variable != nullptr ? statement.variable->where : 0;
}

class FunctionPrinter {
 public:
  FunctionPrinter(const Function& function, PrivateFields& private_fields, bool marks_lines)
      : function_(function), names_(function), exprs_(names_, private_fields), marks_lines_(marks_lines) {}

  PrintedFunction run() {
    std::set<const Variable*> used;
    for (const Statement& statement : function_.body) {
      for_each_node(statement, [&](const ExprPtr& node) { used.insert(node->variable); });
    }
    std::string declared;
    std::string defined;
    for (const Variable* parameter : function_.parameters) {
      const std::string separator = declared.empty() ? "" : ", ";
      const std::string name = names_.declare(parameter);
      declared += separator + declarator_of(*parameter, name);
      defined +=
          separator + declarator_of(*parameter, used.contains(parameter) ? name : concat(" /*", name, "*/"));
    }
    const Variable result{.name = "", .type = function_.result, .is_reference = function_.returns_reference};
    const auto signature = [&](const std::string& parameters) {
      return function_.specifiers + declarator_of(result, function_.name + '(' + parameters + ')');
    };
    return {signature(declared),
            from(function_.where, signature(defined) + ' ' + braces(function_.body)) + '\n'};
  }

 private:
  [[nodiscard]] std::string from(SourceLocation where, const std::string& code) const {
    return marks_lines_ ? marked(where, code) : code;
  }

  std::string braces(const Block& block) {
    const std::size_t mark = names_.mark();
    const std::string text = "{\n" + statements(block) + '}';
    names_.leave(mark);
    return text;
  }

  std::string statements(const Block& block) {
    std::string text;
    const Origin* shown = nullptr;
    for (const Statement& statement : block) {
      const Origin* origin =
          statement.origin && !statement.origin->text.empty() ? statement.origin.get() : nullptr;
      if (origin != shown && !text.empty()) text += '\n';
      // A comment that starts in the column of a pragma would be left there.
      const std::string slashes = statement.pragma ? " // " : "// ";
      const std::string quote = origin != shown && origin != nullptr
                                    ? slashes + origin->text + (origin->text.ends_with('\\') ? " ;\n" : "\n")
                                    : "";
      shown = origin;
      std::string remark;
      for (const auto line : std::views::split(statement.remark, '\n'))
        remark += slashes + std::string(line.begin(), line.end()) + '\n';
      // The formatter would run the remark on from a quote that it has to break.
      text += quote.size() > kLongestUnbroken ? remark + quote : quote + remark;
      const std::string pragma = statement.pragma ? "#pragma " + exprs_.value(statement.pragma) + '\n' : "";
      text += pragma + from(source_of(statement), this->statement(statement)) + '\n';
    }
    return text;
  }

  std::string declaration(const Variable& variable, const ExprPtr& value, const std::string& how) {
    const bool is_built = value && how != "&" && !variable.is_reference && value->type == variable.type &&
                          (value->kind == ExprKind::kFill ||
                           (value->kind == ExprKind::kConstruct && !value->text.starts_with('(')));
    const bool is_const = variable.is_const || how == "const";
    std::string start;
    if (is_built) {
      const bool is_default = value->operands.empty() && (is_handle(value->type) || is_vector(value->type));
      start = is_default && !is_const ? "" : (is_c_array(value->type) ? " = " : "") + exprs_.arguments(value);
    } else if (value && !variable.is_reference && how != "&" && is_record(value->type) &&
               value->type != variable.type) {
      start = '(' + exprs_.value(value) + ')';
    } else if (value) {
      start = " = " + (variable.is_reference ? exprs_.pointee(value) : exprs_.value(value));
    }
    const std::string name = names_.declare(&variable);
    const Type* referent = variable.is_reference ? variable.type->element : variable.type;
    if (value && is_unspeakable(referent))
      return (variable.is_reference ? "auto&& " : "auto ") + name + start;
    return (variable.is_static ? "static " : "") + declarator_of(variable, name, how) + start;
  }

  std::string simple(const Statement& statement) {
    std::int64_t step = 0;
    switch (statement.kind) {
      case StatementKind::kDeclare:
        return declaration(*statement.variable, statement.value, statement.op);
      case StatementKind::kAssign: {
        const bool is_step = (statement.op == "+=" || statement.op == "-=") &&
                             integer_value(statement.value, step) && step == 1;
        const std::string target = exprs_.target(statement.target);
        const std::string place = statement.target->kind == ExprKind::kDeref &&
                                          statement.target->operands[0]->kind == ExprKind::kSelect
                                      ? '(' + target + ')'
                                      : target;
        if (is_step && !is_real(statement.target->type)) return std::string(2, statement.op[0]) + place;
        const bool is_cleared = statement.value->kind == ExprKind::kConstruct &&
                                statement.value->operands.empty() &&
                                statement.value->type == statement.target->type &&
                                (statement.target->type->is_generated || is_handle(statement.target->type));
        if (is_cleared && !is_assignable(statement.target->type)) return "ad::detail::renew(" + place + ')';
        return place + ' ' + statement.op + ' ' + (is_cleared ? "{}" : exprs_.value(statement.value));
      }
      case StatementKind::kAppend:
        return exprs_.member_prefix(statement.target) + "push_back(" + exprs_.value(statement.value) + ')';
      case StatementKind::kResize:
        if (is_zero(statement.value)) return exprs_.member_prefix(statement.target) + "clear()";
        if (equal(statement.value, offset(size_of(statement.target), -1)))
          return exprs_.member_prefix(statement.target) + "pop_back()";
        return exprs_.member_prefix(statement.target) + "resize(" + exprs_.value(statement.value) + ')';
      case StatementKind::kSwap:
        return "std::swap(" + exprs_.value(statement.target) + ", " + exprs_.value(statement.value) + ')';
      case StatementKind::kReturn:
        if (!statement.value) return "return";
        return "return " + (function_.returns_reference ? exprs_.pointee(statement.value)
                                                        : exprs_.value(statement.value));
      case StatementKind::kExit:
        return labels_.contains(statement.label) ? "goto " + labels_.at(statement.label) : statement.op;
      default: {
        const Function* callee = statement.value->callee;
        return callee != nullptr && callee->returns_reference ? exprs_.pointee(statement.value)
                                                              : exprs_.value(statement.value);
      }
    }
  }

  // A single short statement goes on its head's line.
  std::string body(const Block& block, bool may_be_bare) {
    const bool is_bare = may_be_bare && block.size() == 1 && !is_compound(block[0]) &&
                         block[0].kind != StatementKind::kDeclare && block[0].remark.empty() &&
                         !block[0].pragma && !(block[0].origin && !block[0].origin->text.empty()) &&
                         !(is_call(block[0].value) && block[0].value->callee != nullptr &&
                           block[0].value->callee->is_statement);
    if (!is_bare) return braces(block);
    const std::string line = statement(block[0]);
    const std::string code = from(source_of(block[0]), line);
    return line.size() <= kLongestBare ? code : "{\n" + code + "\n}";
  }

  std::string branch(const Statement& statement, bool is_chained) {
    if (statement.body.empty())
      return "if (" + exprs_.value(unary("!", statement.value)) + ") " + braces(statement.otherwise);
    const bool is_flat = statement.op == "flat" && always_exits(statement.body) && !is_chained;
    std::string text = "if (" + exprs_.value(statement.value) + ") ";
    text += body(statement.body, !is_chained && (statement.otherwise.empty() || is_flat));
    if (statement.otherwise.empty()) return text;
    if (is_flat) {
      text += '\n' + statements(statement.otherwise);
      text.pop_back();
      return text;
    }
    const Statement& next = statement.otherwise[0];
    const bool continues = statement.otherwise.size() == 1 && next.kind == StatementKind::kIf &&
                           next.remark.empty() && !(next.origin && !next.origin->text.empty());
    return text + " else " +
           (continues ? from(source_of(next), branch(next, true)) : braces(statement.otherwise));
  }

  std::string loop(const Statement& statement) {
    const std::size_t mark = names_.mark();
    std::string head;
    if (statement.variable == nullptr && statement.otherwise.empty()) {
      head = "while (" + (statement.value ? exprs_.value(statement.value) : "true") + ") ";
    } else {
      head = "for (" +
             (statement.variable != nullptr ? declaration(*statement.variable, statement.target, "") : "") +
             "; ";
      head += (statement.value ? exprs_.value(statement.value) : "") + "; ";
      for (const Statement& step : statement.otherwise)
        head += (&step == statement.otherwise.data() ? "" : ", ") + simple(step);
      head += ") ";
    }
    head += body(statement.body, true);
    names_.leave(mark);
    return head;
  }

  std::string statement(const Statement& statement) {
    if (statement.kind == StatementKind::kIf) return branch(statement, false);
    if (statement.kind == StatementKind::kLoop) return loop(statement);
    if (!is_compound(statement)) {
      const bool is_whole = is_call(statement.value) && statement.value->callee != nullptr &&
                            statement.value->callee->is_statement;
      return simple(statement) + (is_whole ? "" : ";");
    }
    if (statement.label == 0) return braces(statement.body);
    const int uses = ++label_uses_[statement.op];
    const std::string label = labels_[statement.label] =
        statement.op + (uses > 1 ? '_' + std::to_string(uses) : "");
    return braces(statement.body) + '\n' + label + ":;";
  }

  static constexpr std::size_t kLongestBare = 56;

  const Function& function_;
  Names names_;
  ExprPrinter exprs_;
  bool marks_lines_;
  std::map<int, std::string> labels_;
  std::map<std::string, int> label_uses_;
};

}  // namespace

PrintedFunction print(const Function& function, PrivateFields& private_fields, bool marks_lines) {
  return FunctionPrinter(function, private_fields, marks_lines).run();
}

}  // namespace adtool::emit
