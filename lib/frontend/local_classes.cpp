#include "frontend/local_classes.h"

#include <set>

#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

std::set<std::string> words_of(const std::string& text, const LangOptions& language) {
  std::set<std::string> words;
  Lexer lexer(SourceLocation(), language, text.c_str(), text.c_str(), text.c_str() + text.size());
  Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.is(tok::raw_identifier)) words.insert(token.getRawIdentifier().str());
  }
  return words;
}

std::string constant(Spelling& spelling, const ValueDecl* decl, const std::string& value) {
  return "constexpr " + spelling.type(decl->getType().getUnqualifiedType()) + ' ' + name_of(decl) + " = " +
         value + ";\n";
}

// A declaration at namespace scope that means the same, or nothing.
std::string restated(Spelling& spelling, const NamedDecl* decl) {
  if (const auto* alias = dyn_cast<TypedefNameDecl>(decl))
    return "using " + name_of(decl) + " = " + spelling.type(alias->getUnderlyingType()) + ";\n";
  if (const auto* item = dyn_cast<EnumConstantDecl>(decl))
    return constant(spelling, item, llvm::toString(item->getInitVal(), 10));
  const auto* variable = dyn_cast<VarDecl>(decl);
  if (variable == nullptr || !variable->isUsableInConstantExpressions(decl->getASTContext())) return "";
  const APValue* value = variable->evaluateValue();
  if (value != nullptr && value->isInt())
    return constant(spelling, variable, llvm::toString(value->getInt(), 10));
  if (value == nullptr || !value->isFloat()) return "";
  llvm::SmallString<32> digits;
  value->getFloat().toString(digits, 0, 0);
  return constant(spelling, variable, digits.str().str());
}

}  // namespace

std::string local_class_definition(Spelling& spelling, const CXXRecordDecl* record, const std::string& name) {
  const ASTContext& ast = record->getASTContext();
  const SourceManager& sources = ast.getSourceManager();
  std::string text =
      Lexer::getSourceText(sources.getExpansionRange(record->getSourceRange()), sources, ast.getLangOpts())
          .str();
  std::set<std::string> words = words_of(text, ast.getLangOpts());
  std::string used;
  const auto consider = [&](const Decl* decl) {
    const auto* named = dyn_cast<NamedDecl>(decl);
    const std::string line =
        named != nullptr && words.contains(name_of(named)) ? restated(spelling, named) : "";
    if (!line.empty()) words.erase(name_of(named));
    used += line;
  };
  // The latest declaration of a name is the one that the class sees.
  const auto all = record->getDeclContext()->decls();
  const std::vector<const Decl*> earlier(all.begin(), llvm::find(all, record));
  for (const Decl* decl : llvm::reverse(earlier)) {
    consider(decl);
    if (const auto* items = dyn_cast<EnumDecl>(decl); items != nullptr && !items->isScoped())
      llvm::for_each(items->enumerators(), consider);
  }
  const auto* function = dyn_cast<FunctionDecl>(record->getDeclContext());
  if (const FunctionTemplateDecl* pattern = function != nullptr ? function->getPrimaryTemplate() : nullptr) {
    for (const auto& [parameter, given] :
         llvm::zip(*pattern->getTemplateParameters(), function->getTemplateSpecializationArgs()->asArray())) {
      const std::string list = spelling.arguments(given);
      if (!words.contains(name_of(parameter)) || given.getKind() == TemplateArgument::Pack) continue;
      used += (given.getKind() == TemplateArgument::Type ? "using " : "constexpr auto ") +
              name_of(parameter) + " = " + list.substr(1, list.size() - 2) + ";\n";
    }
  }
  if (record->getIdentifier() == nullptr) return "using " + name + " = " + text;
  if (name == record->getName() && used.empty()) return text;
  const std::string scope = ir::snake_case(name) + "_scope";
  return "namespace " + scope + " {\n" + used + text + ";\n}\nusing " + name + " = " + scope +
         "::" + name_of(record);
}

}  // namespace adtool::frontend
