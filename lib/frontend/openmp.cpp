// Lowers OpenMP as one thread runs it. A loop keeps its directive, so that both passes can share it out
// again.
#include <clang/AST/DeclOpenMP.h>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

using Directive = OMPExecutableDirective;

const VarDecl* variable_named(const Stmt* expr) {
  const auto* name = dyn_cast_or_null<DeclRefExpr>(expr);
  return name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

template <class Clause>
std::vector<const VarDecl*> listed(const Directive* source) {
  std::vector<const VarDecl*> variables;
  for (const Clause* clause : source->getClausesOfKind<Clause>()) {
    if (clause->isImplicit()) continue;
    for (const Stmt* each : clause->children()) variables.push_back(variable_named(each));
  }
  return variables;
}

bool is_number(const VarDecl* variable) {
  return variable != nullptr && variable->getType()->isArithmeticType() &&
         !isa<OMPCapturedExprDecl>(variable);
}

bool mentions(const Stmt* statement, const VarDecl* variable) {
  return any_child(statement, [&](const Stmt* node) { return variable_named(node) == variable; });
}

bool declares(const Stmt* statement, const VarDecl* variable) {
  return any_child(statement, [&](const Stmt* node) {
    return isa<DeclStmt>(node) && llvm::is_contained(cast<DeclStmt>(node)->decls(), variable);
  });
}

// Why the iterations may write the same memory once the loop stands alone.
std::string obstacle_of(const Directive* loop, llvm::ArrayRef<const Directive*> around) {
  const auto is_own = [&](const VarDecl* variable) {
    return !is_number(variable) && (variable == nullptr || (!variable->getType().isConstQualified() &&
                                                            mentions(loop->getRawStmt(), variable)));
  };
  for (const Directive* each : around) {
    if (llvm::any_of(listed<OMPReductionClause>(each), is_own))
      return "it has a reduction of more than a local number";
    if (llvm::any_of(listed<OMPFirstprivateClause>(each), is_own) ||
        llvm::any_of(listed<OMPLastprivateClause>(each), is_own) ||
        (each != loop && llvm::any_of(listed<OMPPrivateClause>(each), is_own)))
      return "each thread has memory of its own";
    if (each->hasClausesOfKind<OMPIfClause>() || each->hasClausesOfKind<OMPOrderedClause>())
      return "its directive has an 'if' or 'ordered' clause";
    if (each->hasClausesOfKind<OMPSafelenClause>()) return "its directive has a 'safelen' clause";
    const bool asks_for_thread = any_child(each->getRawStmt(), [](const Stmt* node) {
      return isa<DeclRefExpr>(node) && name_of(cast<DeclRefExpr>(node)->getDecl()) == "omp_get_thread_num";
    });
    if (asks_for_thread) return "it asks for its thread's number";
    const bool uses_region = each != loop && any_child(loop->getRawStmt(), [&](const Stmt* node) {
                               const VarDecl* variable = variable_named(node);
                               return variable != nullptr && !is_number(variable) &&
                                      declares(each->getRawStmt(), variable) &&
                                      !declares(loop->getRawStmt(), variable);
                             });
    if (uses_region) return "each thread has memory of its own";
  }
  const auto starts_threads = [](const Directive* each) {
    return isOpenMPParallelDirective(each->getDirectiveKind());
  };
  if (isOpenMPWorksharingDirective(loop->getDirectiveKind()) && llvm::none_of(around, starts_threads))
    return "its threads are started elsewhere";
  return "";
}

std::string schedule_of(const Directive* loop, const ASTContext& ast) {
  const auto* schedule = loop->getSingleClause<OMPScheduleClause>();
  if (schedule == nullptr) return "";
  std::string text = getOpenMPSimpleClauseTypeName(llvm::omp::OMPC_schedule, schedule->getScheduleKind());
  if (const Expr* chunk = schedule->getChunkSize(); chunk != nullptr && chunk->isIntegerConstantExpr(ast))
    text += ", " + std::to_string(chunk->EvaluateKnownConstInt(ast).getExtValue());
  return " schedule(" + text + ')';
}

// The counter of `for (i = ...`, which is private unasked.
const VarDecl* outer_counter(const Directive* source) {
  const auto* loop = isa<OMPLoopDirective>(source) ? dyn_cast<ForStmt>(source->getRawStmt()) : nullptr;
  const auto* start = loop != nullptr ? dyn_cast_or_null<BinaryOperator>(loop->getInit()) : nullptr;
  return start != nullptr ? variable_named(start->getLHS()) : nullptr;
}

}  // namespace

// Declares the copies of the variables in `private` clauses, or else of those in `firstprivate` ones.
void Body::privatize(const Directive* source, bool is_in_iteration) {
  for (const VarDecl* decl :
       is_in_iteration ? listed<OMPPrivateClause>(source) : listed<OMPFirstprivateClause>(source)) {
    if (decl == nullptr || decl == outer_counter(source)) continue;
    const QualType declared = decl->getType().getNonReferenceType();
    if (declared.isConstQualified()) continue;
    ir::Variable* copy = unit_.variable(name_of(decl), declared, ir::Storage::kLocal);
    copy->is_users = true;
    if (is_in_iteration) {
      emit(ir::declare(copy));
    } else {
      const ExprPtr original = places_.contains(decl) ? places_.at(decl) : ir::named(unit_.global(decl));
      emit(ir::declare(copy, ir::is_c_array(copy->type) ? nullptr : original));
      if (ir::is_c_array(copy->type)) this->copy(ir::use(copy), original);
    }
    places_[decl] = ir::use(copy);
  }
}

void Body::directed_loop(const OMPLoopDirective* source) {
  ir::Block copies = capture([&] { privatize(source, true); });
  statement(source->getRawStmt());
  ir::Statement* loop = &block_->back();
  while (loop->kind == StatementKind::kScope && !loop->body.empty()) loop = &loop->body.back();
  if (loop->kind != StatementKind::kLoop) return;
  loop->body.insert(loop->body.begin(), copies.begin(), copies.end());
  const bool shares = isOpenMPWorksharingDirective(source->getDirectiveKind());
  if (!shares && source->getDirectiveKind() != llvm::omp::OMPD_simd) return;
  loop->directive = std::make_shared<ir::Directive>(
      ir::Directive{!shares, schedule_of(source, unit_.ast), obstacle_of(source, directives_)});
}

void Body::directive(const Directive* source) {
  if (!source->hasAssociatedStmt()) return;
  const bool is_in_loop = llvm::any_of(directives_, [](auto* each) { return isa<OMPLoopDirective>(each); });
  const std::map<const ValueDecl*, ExprPtr> outer = places_;
  directives_.push_back(source);
  ir::Block inside = capture([&] {
    privatize(source, false);
    if (const auto* loop = dyn_cast<OMPLoopDirective>(source)) return directed_loop(loop);
    privatize(source, true);
    ir::append(*block_, block(source->getRawStmt()));
  });
  directives_.pop_back();
  places_ = outer;
  if (isa<OMPAtomicDirective, OMPCriticalDirective, OMPOrderedDirective>(source)) {
    const bool is_sum = !inside.empty() && inside.back().kind == StatementKind::kAssign &&
                        (inside.back().op == "+=" || inside.back().op == "-=") &&
                        (inside.size() == 1 || isa<OMPAtomicDirective>(source)) &&
                        !source->hasClausesOfKind<OMPCaptureClause>();
    if (is_sum && is_in_loop) {
      inside.back().is_atomic = true;
    } else if (is_in_loop || directives_.empty()) {
      function_.synchronizes = true;
    }
  }
  ir::append(*block_, std::move(inside));
}

}  // namespace adtool::frontend
