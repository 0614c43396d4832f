// Lowers library calls that stand for other calls, by having Clang build those and lowering them instead.
#include <clang/Sema/Initialization.h>
#include <llvm/ADT/StringSet.h>

#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;

namespace {

// An expression that does not compile is no error of the user's: the original call stays unknown.
Expr* quietly(Sema& sema, const std::function<ExprResult()>& build) {
  DiagnosticsEngine& diagnostics = sema.getDiagnostics();
  diagnostics.setSuppressAllDiagnostics(true);
  const DiagnosticErrorTrap errors(diagnostics);
  const ExprResult built = build();
  diagnostics.setSuppressAllDiagnostics(false);
  return built.isUsable() && !errors.hasErrorOccurred() ? built.get() : nullptr;
}

bool is_iterator(QualType type) {
  return type->isPointerType() || library_class(type).contains("iter");
}

}  // namespace

Expr* Body::stand_for(ExprPtr lowered, QualType type, ExprValueKind kind, SourceLocation where) {
  auto* made = new (unit_.ast) OpaqueValueExpr(where, type, kind);
  stand_ins_[made] = std::move(lowered);
  return made;
}

Expr* Body::evaluated_once(const Expr* source) {
  if (source->getType()->isFunctionType()) return const_cast<Expr*>(source);
  const ExprPtr held = source->isGLValue() ? ir::deref(address(source)) : load(operand(source));
  const bool needs_object =
      source->isPRValue() && source->getType()->isRecordType() && !ir::is_pointer(held->type);
  if (!needs_object) return stand_for(held, source->getType(), source->getValueKind(), source->getExprLoc());
  const ExprPtr object = held->kind == ExprKind::kMove ? held->operands[0] : spill(held, "argument");
  return stand_for(object, source->getType(), VK_XValue, source->getExprLoc());
}

Expr* Body::call_of(const Expr* callee, Arguments arguments, SourceLocation where) {
  if (callee == nullptr || llvm::is_contained(arguments, nullptr)) return nullptr;
  std::vector<Expr*> given;
  for (const Expr* argument : arguments) given.push_back(const_cast<Expr*>(argument));
  return quietly(unit_.sema, [&] {
    return unit_.sema.BuildCallExpr(nullptr, const_cast<Expr*>(callee), where, given, where);
  });
}

Expr* Body::call_of(llvm::StringRef in_std, Arguments arguments, SourceLocation where) {
  Sema& sema = unit_.sema;
  LookupResult found(sema, &unit_.ast.Idents.get(in_std), where, Sema::LookupOrdinaryName);
  found.suppressDiagnostics();
  if (!sema.LookupQualifiedName(found, sema.getStdNamespace())) return nullptr;
  return call_of(quietly(sema, [&] { return sema.BuildDeclarationNameExpr(CXXScopeSpec(), found, false); }),
                 arguments, where);
}

Expr* Body::converted_to(QualType type, Expr* source) {
  if (source == nullptr) return nullptr;
  const SourceLocation where = source->getExprLoc();
  const InitializedEntity entity = InitializedEntity::InitializeTemporary(type);
  const InitializationKind kind = InitializationKind::CreateDirect(where, where, where);
  if (!type->isRecordType())
    return quietly(unit_.sema, [&] { return unit_.sema.PerformCopyInitialization(entity, where, source); });
  return quietly(unit_.sema, [&] {
    return InitializationSequence(unit_.sema, entity, kind, source).Perform(unit_.sema, entity, kind, source);
  });
}

// std::invoke and std::apply.
ExprPtr Body::invocation(const CallSite& site) {
  const SourceLocation where = site.expr->getExprLoc();
  if (site.arguments[0]->getType()->isMemberPointerType()) return nullptr;
  if (site.name == "invoke") {
    const Expr* call = call_of(site.arguments[0], Arguments(site.arguments).drop_front(), where);
    return call != nullptr ? value(call) : nullptr;
  }
  const QualType whole = site.arguments[1]->getType();
  const ir::Type* lowered = unit_.type(whole);
  if (!lowered->is_library && lowered->kind != ir::TypeKind::kArray) return nullptr;
  std::vector<QualType> types(lowered->length, whole);
  const TemplateArgumentList& given =
      cast<ClassTemplateSpecializationDecl>(whole->getAsCXXRecordDecl())->getTemplateArgs();
  std::ranges::fill(types, given[0].getKind() == TemplateArgument::Type ? given[0].getAsType() : whole);
  if (lowered->is_library) {
    for (const TemplateArgument& item :
         library_class(whole) == "tuple" ? given[0].pack_elements() : given.asArray())
      types.push_back(item.getAsType());
  }
  const ExprPtr tuple = ir::deref(address(site.arguments[1]));
  std::vector<const Expr*> parts;
  for (const QualType part : types) {
    const std::size_t i = parts.size();
    const bool is_own = !part->isReferenceType();
    parts.push_back(
        stand_for(lowered->is_library ? field_of(tuple, lowered->fields[i])
                                      : ir::element(tuple, ir::integer(static_cast<std::int64_t>(i))),
                  is_own && whole.isConstQualified() ? part.withConst() : part.getNonReferenceType(),
                  is_own ? site.arguments[1]->getValueKind() : VK_LValue, where));
  }
  if (const Expr* call = call_of(site.arguments[0], parts, where)) return value(call);
  refuse(site.expr, "this call of 'std::apply'", "call the function with the items of the tuple");
  return ir::zero(type(site.expr));
}

// `std::ranges::sort(v)` is `std::sort(std::begin(v), std::end(v))`.
ExprPtr Body::range_algorithm(const CallSite& site) {
  static const llvm::StringSet<> same_result = {
      "max_element", "min_element", "find",    "find_if",   "lower_bound", "upper_bound", "count", "count_if",
      "any_of",      "all_of",      "none_of", "is_sorted", "max",         "min",         "clamp"};
  static const llvm::StringSet<> other_result = {
      "copy",        "copy_if",     "copy_n",       "fill",         "fill_n",    "generate",
      "transform",   "for_each",    "reverse",      "reverse_copy", "rotate",    "sort",
      "stable_sort", "nth_element", "partial_sort", "replace",      "replace_if"};
  const auto* object = dyn_cast<DeclRefExpr>(site.arguments[0]->IgnoreParenImpCasts());
  if (object == nullptr || !object->getDecl()->getQualifiedNameAsString().starts_with("std::ranges::"))
    return nullptr;
  std::string name = name_of(object->getDecl());
  if (!same_result.contains(name) && !(other_result.contains(name) && discarded_ == site.expr))
    return nullptr;
  std::vector<const Expr*> written;
  for (std::size_t i = 1; i < site.arguments.size() && !site.arguments[i]->isDefaultArgument(); ++i) {
    if (name_of(site.callee->getParamDecl(i - 1)).starts_with("__proj")) return nullptr;
    written.push_back(site.arguments[i]);
  }
  const auto is_range = [&](const Expr* argument) {
    return ir::is_sequence(type(argument)) || type(argument)->is_view;
  };
  const bool is_extreme = name == "max" || name == "min";
  const bool has_range = is_range(written[0]) && name != "clamp";
  if (!has_range && !is_iterator(written[0]->getType()) && !is_extreme && name != "clamp") return nullptr;
  // With a second range the shorter one ends the algorithm.
  if (name == "transform" && written.size() != (has_range ? 3U : 4U)) return nullptr;

  const SourceLocation where = site.expr->getExprLoc();
  if (has_range) {
    const Expr* range = stand_for(ir::deref(address(written[0])), written[0]->getType(), VK_LValue, where);
    written[0] = call_of("end", {range}, where);
    written.insert(written.begin(), call_of("begin", {range}, where));
    if (is_extreme) name += "_element";
  }
  if (const Expr* call = call_of(name, written, where))
    return is_extreme && has_range ? ir::deref(operand(call)) : value(call);
  refuse(site.expr, "this call of 'std::ranges::" + name_of(object->getDecl()) + "'", "write it as a loop");
  return ir::zero(type(site.expr));
}

}  // namespace adtool::frontend
