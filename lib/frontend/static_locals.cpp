#include "frontend/static_locals.h"

#include <set>

#include "frontend/marks.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;

namespace {

const VarDecl* variable_named(const Stmt* node) {
  const auto* expr = dyn_cast_or_null<Expr>(node);
  const auto* name = expr != nullptr ? dyn_cast<DeclRefExpr>(expr->IgnoreParenImpCasts()) : nullptr;
  return name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

const VarDecl* flag_of(const IfStmt* guard) {
  const auto* test = dyn_cast<UnaryOperator>(guard->getCond()->IgnoreParenImpCasts());
  const VarDecl* flag =
      test != nullptr && test->getOpcode() == UO_LNot ? variable_named(test->getSubExpr()) : nullptr;
  const auto sets_it = [&](const Stmt* node) {
    const auto* op = dyn_cast_or_null<BinaryOperator>(node);
    bool value = false;
    return op != nullptr && op->getOpcode() == BO_Assign && variable_named(op->getLHS()) == flag &&
           op->getRHS()->EvaluateAsBooleanCondition(value, flag->getASTContext()) && value;
  };
  const bool is_guard = flag != nullptr && flag->isStaticLocal() && guard->getElse() == nullptr &&
                        isa<CompoundStmt>(guard->getThen()) &&
                        llvm::count_if(guard->getThen()->children(), sets_it) == 1;
  const auto uses = [&] {
    int count = 0;
    any_child(guard->getThen(), [&](const Stmt* node) {
      count += isa<DeclRefExpr>(node) && variable_named(node) == flag ? 1 : 0;
      return false;
    });
    return count;
  };
  return is_guard && uses() == 1 ? flag : nullptr;
}

// Whether the block gives the same values in each call, and does nothing else.
bool computes_constants(const Stmt* block) {
  std::set<const Decl*> own;
  any_child(block, [&](const Stmt* node) {
    if (const auto* declared = dyn_cast<DeclStmt>(node))
      own.insert(declared->decl_begin(), declared->decl_end());
    return false;
  });
  return !any_child(block, [&](const Stmt* node) {
    if (const auto* call = dyn_cast<CallExpr>(node))
      return call->getDirectCallee() == nullptr || !is_math_function(call->getDirectCallee());
    const VarDecl* variable = isa<DeclRefExpr>(node) ? variable_named(node) : nullptr;
    if (variable == nullptr)
      return isa<CXXThisExpr, ReturnStmt, GotoStmt, LabelStmt, CXXConstructExpr, CXXNewExpr, CXXThrowExpr,
                 AsmStmt>(node);
    const ASTContext& ast = variable->getASTContext();
    if (own.contains(variable)) return variable->isStaticLocal();
    if (variable->isUsableInConstantExpressions(ast) && variable->getType()->isArithmeticType()) return false;
    const bool starts_fixed = !variable->hasInit() || variable->getInit()->isEvaluatable(ast);
    const QualType item = ast.getBaseElementType(variable->getType());
    return !starts_fixed || !item->isArithmeticType() ||
           !(variable->isStaticLocal() ? is_only_read(variable, block)
                                       : item.isConstQualified() && variable->hasInit());
  });
}

}  // namespace

bool is_filled_once(const VarDecl* variable) {
  const auto* owner = dyn_cast<FunctionDecl>(variable->getDeclContext());
  const auto* body = owner != nullptr ? dyn_cast_or_null<CompoundStmt>(owner->getBody()) : nullptr;
  if (body == nullptr) return false;
  const auto uses_it = [&](const Stmt* node) {
    return isa<DeclRefExpr>(node) && variable_named(node) == variable;
  };
  const auto* first = llvm::find_if(body->body(), [&](const Stmt* each) { return any_child(each, uses_it); });
  const auto* guard = first != body->body_end() ? dyn_cast<IfStmt>(*first) : nullptr;
  const bool may_skip = any_child(body, [](const Stmt* node) { return isa<GotoStmt>(node); });
  return guard != nullptr && !may_skip && flag_of(guard) != nullptr && computes_constants(guard->getThen());
}

const VarDecl* static_handed_out(const FunctionDecl* function) {
  const auto* body = dyn_cast_or_null<CompoundStmt>(function->getBody());
  const auto* method = dyn_cast<CXXMethodDecl>(function);
  if (body == nullptr || body->size() != 2 || !function->param_empty() ||
      function->isTemplateInstantiation() ||
      (method != nullptr && (method->isInstance() || method->getAccess() != AS_public)))
    return nullptr;
  const auto* declared = dyn_cast<DeclStmt>(body->body_front());
  const auto* returned = dyn_cast<ReturnStmt>(body->body_back());
  const VarDecl* variable = returned != nullptr ? variable_named(returned->getRetValue()) : nullptr;
  if (declared == nullptr || variable == nullptr || !variable->isStaticLocal() || !declared->isSingleDecl())
    return nullptr;
  const ASTContext& ast = function->getASTContext();
  const QualType result = function->getReturnType();
  const ArrayType* array = ast.getAsArrayType(variable->getType());
  const bool is_itself =
      result->isPointerType()
          ? array != nullptr && ast.hasSameType(result->getPointeeType(), array->getElementType())
          : result->isLValueReferenceType() && ast.hasSameType(result->getPointeeType(), variable->getType());
  const bool reads_variables = any_child(variable->getInit(), [&](const Stmt* node) {
    const VarDecl* read = variable_named(node);
    return read != nullptr && !ast.getBaseElementType(read->getType()).isConstQualified();
  });
  return is_itself && !reads_variables ? variable : nullptr;
}

}  // namespace adtool::frontend
