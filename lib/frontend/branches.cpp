#include "frontend/branches.h"

#include <clang/AST/StmtOpenMP.h>
#include <llvm/ADT/StringExtras.h>

namespace adtool::frontend {

using namespace clang;

namespace {

using Kind = Survey::Branch::Kind;

bool ends_in_failure(const Stmt* statement) {
  if (const auto* marked = dyn_cast_or_null<AttributedStmt>(statement))
    return ends_in_failure(marked->getSubStmt());
  if (const auto* block = dyn_cast_or_null<CompoundStmt>(statement))
    return !block->body_empty() && ends_in_failure(block->body_back());
  const auto* expr = dyn_cast_or_null<Expr>(statement);
  if (expr == nullptr) return false;
  expr = expr->IgnoreImplicit()->IgnoreParens();
  const auto* call = dyn_cast<CallExpr>(expr);
  return isa<CXXThrowExpr>(expr) ||
         (call != nullptr && call->getDirectCallee() != nullptr && call->getDirectCallee()->isNoReturn());
}

std::string on_one_line(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words);
  return llvm::join(words, " ");
}

class Finder {
 public:
  Finder(const ASTContext& ast, UserFiles& files) : ast_(ast), files_(files) {}

  void visit(const Stmt* statement) {
    // OpenMP takes a loop only in its plain form.
    if (statement == nullptr || isa<OMPExecutableDirective>(statement)) return;
    if (const auto* choice = dyn_cast<IfStmt>(statement)) {
      if (!choice->isConstexpr() && !choice->hasVarStorage() && !ends_in_failure(choice->getThen()) &&
          !ends_in_failure(choice->getElse()))
        add_condition(Kind::kChoice, choice->getCond(), choice->getIfLoc());
    } else if (const auto* select = dyn_cast<ConditionalOperator>(statement)) {
      if (!ends_in_failure(select->getTrueExpr()) && !ends_in_failure(select->getFalseExpr()))
        add_condition(Kind::kChoice, select->getCond(), select->getQuestionLoc());
    } else if (const auto* counted = dyn_cast<ForStmt>(statement)) {
      if (counted->getConditionVariable() == nullptr)
        add_condition(Kind::kLoop, counted->getCond(), counted->getForLoc());
    } else if (const auto* loop = dyn_cast<WhileStmt>(statement)) {
      if (!loop->hasVarStorage()) add_condition(Kind::kLoop, loop->getCond(), loop->getWhileLoc());
    } else if (const auto* ranged = dyn_cast<CXXForRangeStmt>(statement)) {
      add_range_loop(ranged);
    } else if (const auto* cases = dyn_cast<SwitchStmt>(statement)) {
      add_cases(cases);
    }
    for (const Stmt* child : statement->children()) visit(child);
  }

 private:
  [[nodiscard]] bool varies(const Expr* condition) const {
    return condition != nullptr && !condition->containsErrors() &&
           (condition->isInstantiationDependent() || !condition->isEvaluatable(ast_));
  }

  void add(Kind kind, SourceLocation where, SourceRange shown, std::size_t begin, std::size_t end) {
    const auto extent = files_.extent(shown, where);
    if (!extent || !files_.holds(where)) return;
    Survey::File& file = files_.file(where);
    file.branches.push_back({kind, files_.line(where),
                             on_one_line(llvm::StringRef(file.text).slice(extent->first, extent->second)),
                             begin, end});
  }

  void add_condition(Kind kind, const Expr* condition, SourceLocation keyword) {
    if (!varies(condition) || condition->getType()->isVectorType()) return;
    if (const auto extent = files_.extent(condition->getSourceRange(), keyword))
      add(kind, keyword, condition->getSourceRange(), extent->first, extent->second);
  }

  void add_range_loop(const CXXForRangeStmt* loop) {
    const std::optional<Token> open =
        Lexer::findNextToken(loop->getForLoc(), ast_.getSourceManager(), ast_.getLangOpts());
    if (loop->getInit() != nullptr || !open || !open->is(tok::l_paren) || !loop->getRParenLoc().isFileID())
      return;
    add(Kind::kRangeLoop, loop->getForLoc(), loop->getRangeInit()->getSourceRange(),
        files_.offset(open->getLocation()) + 1, files_.offset(loop->getRParenLoc()) + 1);
  }

  void add_cases(const SwitchStmt* cases) {
    const auto* block = dyn_cast<CompoundStmt>(cases->getBody());
    if (block == nullptr || cases->hasVarStorage() || !varies(cases->getCond())) return;
    const auto subject = files_.extent(cases->getCond()->getSourceRange(), cases->getSwitchLoc());
    if (!subject) return;
    for (const Stmt* statement : block->body()) {
      // Labels that stand together are one branch.
      const auto* first = dyn_cast<SwitchCase>(statement);
      if (first == nullptr) continue;
      const SwitchCase* last = first;
      while (isa<SwitchCase>(last->getSubStmt())) last = cast<SwitchCase>(last->getSubStmt());
      if (!last->getColonLoc().isFileID() || ends_in_failure(last->getSubStmt()) ||
          !files_.extent(cases->getSwitchLoc(), first->getKeywordLoc()))
        continue;
      add(Kind::kCase, first->getKeywordLoc(), {first->getKeywordLoc(), last->getColonLoc()}, subject->first,
          files_.offset(last->getColonLoc()) + 1);
    }
  }

  const ASTContext& ast_;
  UserFiles& files_;
};

}  // namespace

void find_branches(const FunctionDecl* function, UserFiles& files) {
  if (!function->isConsteval()) Finder(function->getASTContext(), files).visit(function->getBody());
}

}  // namespace adtool::frontend
