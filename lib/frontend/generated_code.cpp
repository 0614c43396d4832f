#include "frontend/generated_code.h"

#include <set>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;

namespace {

bool holds_redefined(QualType type, std::set<const Decl*>& seen);

bool holds_redefined(const CXXRecordDecl* record, std::set<const Decl*>& seen) {
  if (record == nullptr || !record->hasDefinition() || !seen.insert(record->getCanonicalDecl()).second)
    return false;
  record = record->getDefinition();
  if (is_simplified(record)) {
    return llvm::any_of(record->methods(), [](const CXXMethodDecl* method) {
      return method->isUserProvided() && method->isReferenced();
    });
  }
  if (!in_system_header(record))
    return llvm::any_of(record->fields(),
                        [&](auto* field) { return holds_redefined(field->getType(), seen); });
  const auto* instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  return instance != nullptr && instance->getTemplateArgs().size() > 0 &&
         instance->getTemplateArgs()[0].getKind() == TemplateArgument::Type &&
         holds_redefined(instance->getTemplateArgs()[0].getAsType(), seen);
}

bool holds_redefined(QualType type, std::set<const Decl*>& seen) {
  if (type->isPointerType() || type->isReferenceType()) return holds_redefined(type->getPointeeType(), seen);
  if (type->isArrayType()) return holds_redefined(type->getAsArrayTypeUnsafe()->getElementType(), seen);
  return holds_redefined(type->getAsCXXRecordDecl(), seen);
}

// The field that `template struct ad::Expose<Key, &Class::field>;` has given the key.
const FieldDecl* exposed_field(Unit& unit, QualType key) {
  for (const NamedDecl* found : unit.spelling.lookup(unit.ast.getTranslationUnitDecl(), "ad::Expose")) {
    for (const ClassTemplateSpecializationDecl* instance :
         cast<ClassTemplateDecl>(found)->specializations()) {
      const TemplateArgumentList& arguments = instance->getTemplateArgs();
      if (unit.ast.hasSameType(arguments[0].getAsType(), key))
        return dyn_cast<FieldDecl>(arguments[1].getAsDecl());
    }
  }
  return nullptr;
}

}  // namespace

bool is_private_to_output(const NamedDecl* decl) {
  const SourceManager& sources = decl->getASTContext().getSourceManager();
  return !decl->isExternallyVisible() && !sources.isInMainFile(decl->getLocation()) &&
         (sources.getFilename(decl->getLocation()).ends_with(".ad.cpp") ||
          sources.getFilename(decl->getLocation()).ends_with(".ad.cu"));
}

bool is_simplified(const CXXRecordDecl* record) {
  return has_mark(record, "ad.redefined");
}

bool is_redefined(const CXXRecordDecl* record) {
  // A copy has only the fields, which is all that a generated struct consists of.
  const auto* space = dyn_cast<NamespaceDecl>(record->getDeclContext());
  const bool is_generated = space != nullptr && space->isInline() && space->getName().ends_with("_ad");
  std::set<const Decl*> seen;
  return (is_generated || is_simplified(record)) && holds_redefined(record, seen);
}

bool is_redefined(const FunctionDecl* function) {
  const auto* method = dyn_cast<CXXMethodDecl>(function);
  if (method != nullptr && is_redefined(method->getParent())) return true;
  if (is_private_to_output(function)) return true;
  std::set<const Decl*> seen;
  return llvm::any_of(function->parameters(), [&](auto* p) { return holds_redefined(p->getType(), seen); });
}

// The functions of the runtime that stand for an operation of the IR.
ExprPtr Body::runtime_operation(const CallSite& site) {
  if (site.name == "zeros" && isa<CXXMethodDecl>(site.callee) && in_namespace(site.callee, "ad")) {
    const ir::Type* pointer = type(site.expr);
    std::vector<ExprPtr> operands = {ir::without_conversions(operand(site.arguments.back()))};
    if (site.has_object) operands.push_back(object_address(site.arguments[0]));
    const std::string owner = site.has_object ? ir::hole(ir::Hole::kMember, 1) : "ad::Scratch::";
    return allocate(pointer, std::move(operands),
                    owner + "zeros<" + ir::escape_pattern(ir::spell(pointer->element)) + ">(" +
                        ir::hole(ir::Hole::kValue, 0) + ')');
  }
  if (site.arguments.size() != 1 || site.has_object) return nullptr;
  const Expr* argument = site.arguments[0];
  const ir::Type* given = type(argument);
  if (site.name == "take" && ir::is_handle(given)) return ir::moved(operand(argument));
  if ((site.name == "real" || site.name == "imag") && library_class(argument->getType()) == "complex")
    return ir::member(as_place(operand(argument)), given->fields[site.name == "real" ? 0 : 1]);
  const TemplateArgumentList* arguments = site.callee->getTemplateSpecializationArgs();
  if (site.name == "field" && arguments != nullptr) {
    const FieldDecl* decl = exposed_field(unit_, arguments->get(0).getAsType());
    const ir::Field* field = decl != nullptr ? unit_.field(decl) : nullptr;
    return field != nullptr ? field_of(as_place(operand(argument)), field) : nullptr;
  }
  return nullptr;
}

}  // namespace adtool::frontend
