// Passes through, as text, what the front end does not look into.
#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;
using ir::Hole;

namespace {

constexpr char kMarker = '\x01';

// Prints a marker for each variable of the function, and the full name of everything else.
class Holes : public PrinterHelper {
 public:
  Holes(Spelling& spelling, const std::map<const ValueDecl*, ExprPtr>& places, ExprPtr self)
      : spelling_(spelling), places_(places), this_(std::move(self)) {}

  bool handledStmt(Stmt* node, llvm::raw_ostream& out) override {
    if (isa<CXXThisExpr>(node) && this_) return mark(out, this_, Hole::kTightValue);
    const auto* member = dyn_cast<MemberExpr>(node);
    if (member != nullptr && member->isImplicitAccess() && this_) {
      mark(out, this_, Hole::kMember);
      out << name_of(member->getMemberDecl());
      return true;
    }
    const auto* name = dyn_cast<DeclRefExpr>(node);
    if (name == nullptr) return false;
    if (const auto found = places_.find(name->getDecl()); found != places_.end()) {
      return mark(out, ir::address_of(found->second), Hole::kTightPointee);
    }
    if (name->getDecl()->getParentFunctionOrMethod() != nullptr || name->hasExplicitTemplateArgs())
      return false;
    out << spelling_.name(name->getDecl());
    return true;
  }

  [[nodiscard]] std::string pattern(const std::string& printed) const {
    std::string text;
    std::size_t next = 0;
    for (const char c : ir::escape_pattern(printed))
      text += c == kMarker ? holes_[next++] : std::string(1, c);
    return text;
  }

  std::vector<ExprPtr> operands;

 private:
  bool mark(llvm::raw_ostream& out, ExprPtr operand, Hole kind) {
    holes_.push_back(ir::hole(kind, operands.size()));
    operands.push_back(std::move(operand));
    out << kMarker;
    return true;
  }

  Spelling& spelling_;
  const std::map<const ValueDecl*, ExprPtr>& places_;
  ExprPtr this_;
  std::vector<std::string> holes_;
};

// Whether control may leave the statement other than through its end or an exception.
bool jumps_out(const Stmt* statement, bool in_loop = false, bool in_switch = false) {
  if (statement == nullptr || isa<LambdaExpr>(statement)) return false;
  if (isa<ReturnStmt, GotoStmt, IndirectGotoStmt, CoreturnStmt>(statement)) return true;
  if (isa<BreakStmt>(statement)) return !in_loop && !in_switch;
  if (isa<ContinueStmt>(statement)) return !in_loop;
  return llvm::any_of(statement->children(), [&](const Stmt* child) {
    return jumps_out(child, in_loop || isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement),
                     in_switch || isa<SwitchStmt>(statement));
  });
}

}  // namespace

ExprPtr Body::unknown(ir::Function description, std::string pattern, std::vector<ExprPtr> operands) {
  const ir::Function* callee = module_.add(std::move(description));
  return ir::make({.kind = ir::ExprKind::kCall,
                   .type = callee->result,
                   .operands = std::move(operands),
                   .text = std::move(pattern),
                   .callee = callee});
}

ExprPtr Body::unknown_operation(const Expr* source, const std::string& pattern, std::vector<ExprPtr> operands,
                                const std::string& what, const std::string& why) {
  const bool is_place = source->isGLValue();
  const ExprPtr result =
      located(unknown({.name = "value",
                       .display = what,
                       .result = is_place ? ir::pointer_to(type(source), source->getType().isConstQualified())
                                          : type(source),
                       .returns_reference = is_place,
                       .is_pure = true,
                       .obstacle = why,
                       .advice = "keep differentiable values in numbers, tensors, structs, arrays and "
                                 "vectors of their own type"},
                      pattern, std::move(operands)),
              source->getExprLoc());
  return is_place ? ir::deref(result) : result;
}

ExprPtr Body::as_text(const Stmt* source, const std::string& what, const std::string& advice) {
  Holes holes(unit_.spelling, places_, this_);
  std::string printed;
  llvm::raw_string_ostream out(printed);
  source->printPretty(out, &holes, unit_.sema.getPrintingPolicy());
  const auto* expr = dyn_cast<Expr>(source);
  const bool is_place = expr != nullptr && expr->isGLValue();
  ir::Function description{.name = "value",
                           .display = what,
                           .returns_reference = is_place,
                           .touches_globals = true,
                           .is_statement = expr == nullptr,
                           .is_always_refused = jumps_out(source),
                           .advice = advice};
  if (expr != nullptr)
    description.result =
        is_place ? ir::pointer_to(type(expr), expr->getType().isConstQualified()) : type(expr);
  const std::string pattern = holes.pattern(llvm::StringRef(printed).trim().str());
  const ExprPtr result =
      located(unknown(std::move(description), expr != nullptr ? '(' + pattern + ')' : pattern,
                      std::move(holes.operands)),
              source->getBeginLoc());
  return is_place ? ir::deref(hoist(result)) : result;
}

void Body::refuse(const Stmt* source, const std::string& what, const std::string& advice) {
  const ExprPtr marker = unknown({.name = "refused",
                                  .display = what,
                                  .touches_globals = true,
                                  .is_always_refused = true,
                                  .advice = advice},
                                 "(void)0", {});
  emit(ir::evaluate(located(marker, source->getBeginLoc())));
}

// Keeps `assert(condition)` as the macro, so that NDEBUG still turns it off.
bool Body::assertion(const Expr* source) {
  const SourceManager& sources = unit_.ast.getSourceManager();
  const SourceLocation begin = source->getBeginLoc();
  if (!begin.isMacroID() || Lexer::getImmediateMacroName(begin, sources, unit_.ast.getLangOpts()) != "assert")
    return false;
  const auto* check = dyn_cast<ConditionalOperator>(source->IgnoreImplicit()->IgnoreParens());
  if (check == nullptr) return false;
  const Expr* tested = check->getCond()->IgnoreParenImpCasts();
  if (const auto* cast = dyn_cast<ExplicitCastExpr>(tested)) tested = cast->getSubExprAsWritten();
  const ExprPtr condition = load(operand(tested));
  const bool has_comma = ir::any_node(condition, [](const ExprPtr& node) {
    return node->kind == ir::ExprKind::kConstruct || node->text.find('<') != std::string::npos;
  });
  emit(ir::evaluate(unknown({.name = "assert", .is_constant = true},
                            "assert(" + ir::hole(has_comma ? Hole::kTightValue : Hole::kValue, 0) + ')',
                            {condition})));
  return true;
}

// No backward pass follows an exception, so its message may show differentiable values.
ExprPtr Body::throw_expression(const CXXThrowExpr* source) {
  const ExprPtr thrown = as_text(source, "this 'throw'", "");
  auto* description = const_cast<ir::Function*>(thrown->callee);
  description->is_constant = true;
  description->is_ignored = true;
  description->touches_globals = false;
  ir::Expr bare = *thrown;
  bare.text = bare.text.substr(1, bare.text.size() - 2);
  return ir::make(std::move(bare));
}

}  // namespace adtool::frontend
