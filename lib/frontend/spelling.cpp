#include "frontend/spelling.h"

#include <utility>

#include "adtool/ir/text.h"
#include "frontend/generated_code.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

constexpr std::size_t kLongestComment = 300;

const NamedDecl* template_or_self(const NamedDecl* decl) {
  if (const auto* record = dyn_cast<ClassTemplateSpecializationDecl>(decl)) {
    return record->getSpecializedTemplate();
  }
  if (const auto* variable = dyn_cast<VarTemplateSpecializationDecl>(decl)) {
    return variable->getSpecializedTemplate();
  }
  const auto* function = dyn_cast<FunctionDecl>(decl);
  if (function == nullptr) return decl;
  if (function->getPrimaryTemplate() != nullptr) return function->getPrimaryTemplate();
  if (function->getDescribedFunctionTemplate() != nullptr) return function->getDescribedFunctionTemplate();
  return decl;
}

// The namespace, class or scoped enumeration whose name has to come before that of `decl`.
const NamedDecl* named_parent(const Decl* decl) {
  for (const DeclContext* context = decl->getDeclContext(); context != nullptr;
       context = context->getParent()) {
    const auto* space = dyn_cast<NamespaceDecl>(context);
    if (space != nullptr && !space->isInline() && !space->isAnonymousNamespace()) return space;
    if (isa<TagDecl>(context) && !context->isTransparentContext()) return cast<TagDecl>(context);
  }
  return nullptr;
}

std::string operator_word(const FunctionDecl* function) {
  const bool is_unary = function->getNumParams() + (isa<CXXMethodDecl>(function) ? 1 : 0) == 1;
  switch (function->getOverloadedOperator()) {
    case OO_Plus:
      return is_unary ? "plus" : "add";
    case OO_Minus:
      return is_unary ? "negate" : "subtract";
    case OO_Star:
      return is_unary ? "dereference" : "multiply";
    case OO_Slash:
      return "divide";
    case OO_Equal:
      return "assign";
    case OO_PlusEqual:
      return "add_assign";
    case OO_MinusEqual:
      return "subtract_assign";
    case OO_StarEqual:
      return "multiply_assign";
    case OO_SlashEqual:
      return "divide_assign";
    case OO_Call:
      return "call";
    case OO_Subscript:
      return "at";
    default:
      return isa<CXXConversionDecl>(function) ? "convert" : "apply";
  }
}

}  // namespace

Spelling::Spelling(Sema& sema, ir::Module& module, std::vector<const DeclContext*> homes)
    : sema_(sema), module_(module), homes_(std::move(homes)) {}

std::vector<const NamedDecl*> Spelling::members(const DeclContext* context, DeclarationName name) {
  if (!context->isLookupContext() || context->isDependentContext()) return {};
  LookupResult result(sema_, name, SourceLocation(), Sema::LookupOrdinaryName);
  result.suppressDiagnostics();
  sema_.LookupQualifiedName(result, const_cast<DeclContext*>(context));
  std::vector<const NamedDecl*> found;
  for (const NamedDecl* decl : result) found.push_back(decl->getUnderlyingDecl());
  return found;
}

std::vector<const NamedDecl*> Spelling::lookup(const DeclContext* context, llvm::StringRef qualifier,
                                               DeclarationName name) {
  if (qualifier.empty()) {
    for (; context != nullptr; context = context->getParent()) {
      if (auto found = members(context, name); !found.empty()) return found;
    }
    return {};
  }
  if (qualifier == "::") return members(sema_.Context.getTranslationUnitDecl(), name);
  for (const NamedDecl* decl : lookup(context, qualifier.drop_back(2))) {
    if (const auto* alias = dyn_cast<TypedefNameDecl>(decl))
      decl = alias->getUnderlyingType()->getAsTagDecl();
    if (const auto* inner = dyn_cast_or_null<DeclContext>(decl)) return members(inner, name);
  }
  return {};
}

std::vector<const NamedDecl*> Spelling::lookup(const DeclContext* context, llvm::StringRef qualified) {
  const std::size_t split = qualified.rfind("::");
  const std::size_t start = split == llvm::StringRef::npos ? 0 : split + 2;
  return lookup(context, qualified.take_front(start), &sema_.Context.Idents.get(qualified.drop_front(start)));
}

bool Spelling::is_visible(const NamedDecl* decl, Seen seen) {
  const Decl* wanted = template_or_self(decl)->getCanonicalDecl();
  const auto finds = [&](const DeclContext* home) {
    return llvm::any_of(lookup(home, "", decl->getDeclName()),
                        [&](const NamedDecl* found) { return found->getCanonicalDecl() == wanted; });
  };
  return seen == Seen::kFromHome ? llvm::all_of(homes_, finds)
                                 : finds(sema_.Context.getTranslationUnitDecl());
}

bool Spelling::is_unclaimed(DeclarationName name) {
  return llvm::all_of(homes_, [&](const DeclContext* home) {
    return llvm::all_of(lookup(home, "", name), [](const NamedDecl* found) {
      return is_library(found) && found->getAsFunction() != nullptr;
    });
  });
}

const std::string& Spelling::local_class(const TagDecl* decl, const std::string& wish) {
  std::string& name = local_classes_[decl->getCanonicalDecl()];
  if (!name.empty()) return name;
  const auto* record = dyn_cast<CXXRecordDecl>(decl);
  if (record != nullptr && record->isLambda()) {
    const auto* owner = dyn_cast<FunctionDecl>(decl->getDeclContext());
    std::string stem = owner != nullptr ? identifier_for(owner) : "";
    name = module_.claim_name(ir::camel_case(wish.empty() ? stem + "_lambda" : wish + "_lambda"));
  } else {
    name = module_.claim_name(decl->getIdentifier() != nullptr ? decl->getName().str() : "Unnamed");
  }
  return name;
}

// The arguments of an explicit instantiation are exempt from access control, so one can give the type an
// alias.
const std::string& Spelling::private_type(const TagDecl* decl) {
  if (const auto found = private_types_.find(decl->getCanonicalDecl()); found != private_types_.end())
    return found->second;
  const std::string full =
      name(named_parent(decl), Seen::kFromGlobalScope) + "::" + unqualified(decl, Seen::kFromGlobalScope);
  std::string alias;
  for (const char c : full) {
    if (llvm::isAlnum(c))
      alias += c;
    else if (!alias.empty() && alias.back() != '_')
      alias += '_';
  }
  const std::string key = "ad_private::" + alias + "_key";
  module_.type_aliases += ir::concat(
      "\n#ifndef AD_ALIAS_", alias, "\n#define AD_ALIAS_", alias, "\nnamespace ad_private { struct ", alias,
      "_key; }\ntemplate struct ad::detail::ExposeType<", key, ", ", full,
      ">;\nnamespace ad_private { using ", alias, " = ad::detail::Exposed<", key, ">; }\n#endif\n");
  return private_types_[decl->getCanonicalDecl()] = "ad_private::" + alias;
}

std::string Spelling::unqualified(const NamedDecl* decl, Seen seen) {
  if (const auto* variable = dyn_cast<VarTemplateSpecializationDecl>(decl)) {
    return name_of(decl) + arguments(variable->getTemplateArgs().asArray(), seen);
  }
  const auto* record = dyn_cast<ClassTemplateSpecializationDecl>(decl);
  if (record == nullptr) return name_of(decl);
  const llvm::ArrayRef<TemplateArgument> all = record->getTemplateArgs().asArray();
  const TemplateParameterList* parameters = record->getSpecializedTemplate()->getTemplateParameters();
  llvm::ArrayRef<TemplateArgument> written = all;
  while (!written.empty() &&
         isSubstitutedDefaultArgument(sema_.Context, written.back(), parameters->getParam(written.size() - 1),
                                      all, parameters->getDepth())) {
    written = written.drop_back();
  }
  const std::string spelled = name_of(decl) + arguments(written, seen);
  return spelled == "basic_string<char>" ? "string" : spelled;
}

std::string Spelling::name(const NamedDecl* decl, Seen seen) {
  if (const auto* tag = dyn_cast<TagDecl>(decl)) {
    const auto* record = dyn_cast<CXXRecordDecl>(tag);
    if (tag->getDeclContext()->isFunctionOrMethod() ||
        (record != nullptr && (record->isLambda() || is_redefined(record)))) {
      if (seen == Seen::kFromHome) return local_class(tag);
      return (module_.home.empty() ? "::" : "::" + module_.home + "::") + local_class(tag);
    }
    if (tag->getAccess() == AS_private || tag->getAccess() == AS_protected) {
      if (!in_system_header(tag)) return private_type(tag);
    }
    if (tag->getTypedefNameForAnonDecl() != nullptr) return name(tag->getTypedefNameForAnonDecl(), seen);
  }
  const NamedDecl* parent = named_parent(decl);
  std::string own = unqualified(decl, seen);
  // The specialisations of ad::Fields look names up in `ad` first.
  if (parent == nullptr && (own == "std" || own == "ad")) return own;
  if (parent == nullptr && seen == Seen::kFromGlobalScope) return "::" + own;
  if (!in_namespace(decl, "std") && seen == Seen::kFromHome && is_visible(decl, seen)) return own;
  return (parent == nullptr ? "" : name(parent, seen)) + "::" + own;
}

std::string Spelling::argument(const TemplateArgument& argument, Seen seen) {
  switch (argument.getKind()) {
    case TemplateArgument::Type:
      return type(argument.getAsType(), seen);
    case TemplateArgument::Pack: {
      const std::string list = arguments(argument.getPackAsArray(), seen);
      return list.substr(1, list.size() - 2);
    }
    case TemplateArgument::Declaration:
      return name(argument.getAsDecl(), seen);
    case TemplateArgument::Integral: {
      const QualType integral = argument.getIntegralType();
      const std::string value = llvm::toString(argument.getAsIntegral(), 10);
      if (integral->isBooleanType()) return value == "0" ? "false" : "true";
      return integral->isEnumeralType() ? "static_cast<" + type(integral, seen) + ">(" + value + ")" : value;
    }
    default: {
      std::string text;
      llvm::raw_string_ostream out(text);
      argument.print(sema_.getPrintingPolicy(), out, true);
      return text;
    }
  }
}

std::string Spelling::arguments(llvm::ArrayRef<TemplateArgument> arguments, Seen seen) {
  std::string list;
  for (const TemplateArgument& each : arguments) {
    const std::string text = argument(each, seen);
    list += (list.empty() || text.empty() ? "" : ", ") + text;
  }
  return '<' + list + '>';
}

std::string Spelling::type(QualType type, Seen seen) {
  const ASTContext& ast = sema_.Context;
  type = type.getCanonicalType();
  if (type->isReferenceType()) {
    return this->type(type->getPointeeType(), seen) + (type->isLValueReferenceType() ? "&" : "&&");
  }
  if (const ArrayType* array = ast.getAsArrayType(type)) {
    std::string bounds;
    for (; array != nullptr; array = ast.getAsArrayType(array->getElementType())) {
      const auto* fixed = dyn_cast<ConstantArrayType>(array);
      bounds += '[' + (fixed != nullptr ? std::to_string(fixed->getSize().getZExtValue()) : "") + ']';
    }
    return this->type(ast.getBaseElementType(type), seen) + bounds;
  }
  if (const auto* function = type->getAs<FunctionProtoType>()) {
    std::string list;
    for (const QualType parameter : function->param_types()) {
      list += (list.empty() ? "" : ", ") + this->type(parameter, seen);
    }
    return this->type(function->getReturnType(), seen) + '(' + list +
           (function->isVariadic() ? ", ...)" : ")");
  }
  if (const auto* member = type->getAs<MemberPointerType>()) {
    const std::string owner = name(member->getMostRecentCXXRecordDecl(), seen);
    const auto* method = member->getPointeeType()->getAs<FunctionProtoType>();
    const std::string pointee = this->type(member->getPointeeType(), seen);
    return (method == nullptr ? pointee
                              : "std::type_identity_t<" + pointee + (method->isConst() ? " const>" : ">")) +
           ' ' + owner + "::*";
  }
  if (type->isPointerType()) {
    const QualType pointee = type->getPointeeType();
    const std::string inner = this->type(pointee, seen);
    const bool is_nested = pointee->isFunctionType() || pointee->isArrayType();
    return (is_nested ? "std::add_pointer_t<" + inner + '>' : inner + '*') +
           (type.isConstQualified() ? " const" : "");
  }
  const std::string qualifier = type.isConstQualified() ? "const " : "";
  type = type.getUnqualifiedType();
  // The output has pointers for iterators, also inside other types.
  if (library_class(type) == "__normal_iterator" || library_class(type) == "__wrap_iter") {
    const auto* iterator = cast<ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
    return this->type(iterator->getTemplateArgs()[0].getAsType(), seen) + (qualifier.empty() ? "" : " const");
  }
  if (const TagDecl* tag = type->getAsTagDecl()) {
    const auto* enumeration = dyn_cast<EnumDecl>(tag);
    const bool is_nameless =
        enumeration != nullptr && (tag->getDeclContext()->isFunctionOrMethod() || !tag->hasNameForLinkage());
    return qualifier + (is_nameless ? this->type(enumeration->getIntegerType(), seen) : name(tag, seen));
  }
  if (ast.hasSameType(type, ast.getSizeType())) return qualifier + "std::size_t";
  if (type == ast.LongTy && ast.getTypeSize(type) == 64) return qualifier + "std::int64_t";
  if (type->isNullPtrType()) return qualifier + "std::nullptr_t";
  return qualifier + type.getAsString(sema_.getPrintingPolicy());
}

std::string Spelling::source_line(SourceRange range) const {
  const SourceManager& sources = sema_.getSourceManager();
  const LangOptions& language = sema_.getLangOpts();
  const std::string text = Lexer::getSourceText(sources.getExpansionRange(range), sources, language).str();
  Lexer lexer(SourceLocation(), language, text.c_str(), text.c_str(), text.c_str() + text.size());
  std::string line;
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    const bool is_apart = token.hasLeadingSpace() || token.isAtStartOfLine();
    if (!line.empty() && is_apart && line.back() != '(') line += ' ';
    if (line.size() + token.getLength() > kLongestComment) return line + "...";
    line.append(lexer.getBufferLocation() - token.getLength(), token.getLength());
  }
  // A literal may span lines, and the text ends up in a // comment.
  std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

std::string namespace_of(const Decl* decl) {
  std::string path;
  for (const DeclContext* context = decl->getDeclContext(); context != nullptr;
       context = context->getParent()) {
    const auto* space = dyn_cast<NamespaceDecl>(context);
    if (space == nullptr || space->isAnonymousNamespace()) continue;
    path.insert(0, name_of(space) + (path.empty() ? "" : "::"));
  }
  return path;
}

std::string identifier_for(const FunctionDecl* function) {
  std::string own =
      function->getIdentifier() != nullptr ? function->getName().str() : operator_word(function);
  if (isa<CXXConstructorDecl>(function)) own = "construct";
  const auto* method = dyn_cast<CXXMethodDecl>(function);
  const CXXRecordDecl* owner = method != nullptr ? method->getParent() : nullptr;
  if (method == nullptr && function->isOverloadedOperator()) {
    for (const ParmVarDecl* parameter : llvm::reverse(function->parameters())) {
      const CXXRecordDecl* operand = parameter->getType().getNonReferenceType()->getAsCXXRecordDecl();
      if (operand != nullptr && !has_mark(operand, "ad.handle")) owner = operand;
    }
  }
  if (owner == nullptr || owner->getIdentifier() == nullptr) return own;
  return ir::snake_case(owner->getName().str()) + '_' + own;
}

}  // namespace adtool::frontend
