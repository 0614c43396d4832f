#include "adtool/frontend/taped_source.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Tooling/Tooling.h>

#include "frontend/command_line.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

constexpr const char* kOpening =
    "// Written by `adtool verify`: the model on the scalar tape.\n"
    "#include <ad/detail/scalar/model.h>\n";

// A token as the parser saw it, after macros, and what is written in its place.
struct Word {
  Token token;
  std::string text;
};

std::string taped_name(QualType real) {
  if (real->isSpecificBuiltinType(BuiltinType::Float)) return "TapedFloat";
  return real->isSpecificBuiltinType(BuiltinType::LongDouble) ? "TapedLongDouble" : "TapedDouble";
}

// The type that a number such as `1e3f` turns into, or nothing if it is no floating-point literal.
std::string taped_name(llvm::StringRef literal) {
  const std::string text = literal.lower();
  const char* marks = text.starts_with("0x") ? "p" : ".e";
  if (literal.contains('_') || text.find_first_of(marks) == std::string::npos) return "";
  return text.ends_with('f') ? "TapedFloat" : text.ends_with('l') ? "TapedLongDouble" : "TapedDouble";
}

class Rewriter : public ASTConsumer {
 public:
  Rewriter(Preprocessor& preprocessor, std::optional<std::string>& result)
      : sources_(preprocessor.getSourceManager()), result_(result) {
    preprocessor.setTokenWatcher([this, &preprocessor](const Token& token) {
      if (token.isAnnotation() || token.is(tok::eof) || !is_users(token.getLocation())) return;
      places_[token.getLocation()] = words_.size();
      words_.push_back({token, preprocessor.getSpelling(token)});
    });
  }

  void HandleTranslationUnit(ASTContext& ast) override {
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    for (std::size_t i = 0; i < words_.size(); ++i) translate(i);
    for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
      if (!in_system_header(decl)) adapt(decl);
    });
    result_ = kOpening + system_includes() + text();
  }

 private:
  [[nodiscard]] bool is_users(SourceLocation where) const {
    return where.isValid() && !sources_.isInSystemHeader(sources_.getExpansionLoc(where));
  }

  void translate(std::size_t at) {
    Word& word = words_[at];
    if (word.text.empty()) return;
    if (word.token.is(tok::kw_float)) word.text = "TapedFloat";
    if (word.token.is(tok::kw_double)) {
      const bool is_long = at > 0 && words_[at - 1].token.is(tok::kw_long);
      if (is_long) words_[at - 1].text.clear();
      word.text = is_long ? "TapedLongDouble" : "TapedDouble";
    }
    if (word.token.is(tok::numeric_constant)) {
      if (const std::string type = taped_name(word.text); !type.empty())
        word.text = type + '(' + word.text + ')';
    }
    // Only Clang knows the marks of <ad/annotations.h>.
    if (word.token.is(tok::kw___attribute)) {
      word.text.clear();
      int depth = 0;
      do {
        Word& next = words_[++at];
        depth += next.token.is(tok::l_paren) ? 1 : next.token.is(tok::r_paren) ? -1 : 0;
        next.text.clear();
      } while (depth > 0 && at + 1 < words_.size());
    }
  }

  // Empty for what the source does not spell, such as the element of a range-for.
  llvm::MutableArrayRef<Word> words_of(const Stmt* statement) {
    const auto first = places_.find(statement->getBeginLoc());
    const auto last = places_.find(statement->getEndLoc());
    if (first == places_.end() || last == places_.end() || first->second > last->second ||
        words_[first->second].token.is(tok::colon))
      return {};
    return llvm::MutableArrayRef(words_).slice(first->second, last->second - first->second + 1);
  }

  // Inner expressions must be wrapped before outer ones.
  void wrap(const Expr* expr, const std::string& function) {
    const llvm::MutableArrayRef<Word> words = words_of(expr);
    if (words.empty() || words.front().token.is(tok::l_brace)) return;
    words.front().text.insert(0, function + "((");
    words.back().text += "))";
  }

  // A class gets only one implicit conversion of its own, and none from the scalar to a built-in type.
  void write_out(const ImplicitCastExpr* conversion) {
    if (conversion->isPartOfExplicitCast()) return;
    const CastKind kind = conversion->getCastKind();
    if (kind == CK_IntegralToFloating || kind == CK_FloatingCast)
      wrap(conversion, taped_name(conversion->getType()));
    if (kind == CK_FloatingToBoolean) wrap(conversion, "bool");
    if (kind == CK_FloatingToIntegral)
      wrap(conversion, "static_cast<" + conversion->getType().getCanonicalType().getAsString() + '>');
  }

  void adapt(const Stmt* root, bool is_constant) {
    std::vector<const Stmt*> inside;
    any_child(root, [&](const Stmt* each) {
      inside.push_back(each);
      return false;
    });
    for (const Stmt* each : llvm::reverse(inside)) {
      if (const auto* conversion = dyn_cast<ImplicitCastExpr>(each)) write_out(conversion);
      if (const auto* exit = dyn_cast<ReturnStmt>(each); exit != nullptr && is_constant) {
        if (exit->getRetValue() != nullptr) wrap(exit->getRetValue(), "::ad::detail::scalar::stopped");
      }
      const auto* call = dyn_cast<CallExpr>(each);
      const FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
      if (callee == nullptr || !callee->isVariadic()) continue;
      for (unsigned i = callee->getNumParams(); i < call->getNumArgs(); ++i) {
        if (call->getArg(i)->getType()->isFloatingType())
          wrap(call->getArg(i), "::ad::detail::scalar::value_of");
      }
    }
  }

  void adapt(const Decl* decl) {
    if (const auto* variable = dyn_cast<VarDecl>(decl)) adapt(variable->getInit(), false);
    const auto* function = dyn_cast<FunctionDecl>(decl);
    if (function == nullptr || !function->doesThisDeclarationHaveABody()) return;
    // The model's own `main` and its rules need not be able to take the scalar.
    if (!function->isReferenced() && !function->isMain() && !function->isOverloadedOperator() &&
        function->getDeclContext()->isFileContext() &&
        function->getTemplatedKind() == FunctionDecl::TK_NonTemplate) {
      const llvm::MutableArrayRef<Word> body = words_of(function->getBody());
      for (Word& word : body) word.text = &word == &body.front() ? ";" : "";
      return;
    }
    if (const auto* constructor = dyn_cast<CXXConstructorDecl>(function)) {
      for (const CXXCtorInitializer* initializer : constructor->inits()) {
        if (initializer->isWritten()) adapt(initializer->getInit(), false);
      }
    }
    adapt(function->getBody(),
          has_mark(function, "ad.const") && !function->getReturnType()->isReferenceType());
  }

  [[nodiscard]] std::string system_includes() const {
    std::string lines;
    for (unsigned i = 0; i < sources_.local_sloc_entry_size(); ++i) {
      const SrcMgr::SLocEntry& entry = sources_.getLocalSLocEntry(i);
      if (!entry.isFile() || !SrcMgr::isSystem(entry.getFile().getFileCharacteristic())) continue;
      const SourceLocation where = entry.getFile().getIncludeLoc();
      if (!is_users(where)) continue;
      const llvm::StringRef rest(sources_.getCharacterData(where));
      if (!rest.starts_with("<") && !rest.starts_with("\"")) continue;
      lines.append("#include ").append(rest.take_front(rest.find_first_of("\">", 1) + 1)).append("\n");
    }
    return lines;
  }

  // With the user's lines, for the compiler's errors.
  [[nodiscard]] std::string text() const {
    std::string text;
    llvm::raw_string_ostream out(text);
    std::pair<llvm::StringRef, unsigned> current;
    for (const Word& word : words_) {
      if (word.text.empty()) continue;
      const PresumedLoc where = sources_.getPresumedLoc(word.token.getLocation());
      const std::pair<llvm::StringRef, unsigned> line(llvm::sys::path::filename(where.getFilename()),
                                                      where.getLine());
      if (line != current) out << '\n';
      if (line != current && line != std::pair(current.first, current.second + 1)) {
        out << "#line " << line.second << " \"";
        out.write_escaped(line.first) << "\"\n";
      }
      current = line;
      out << word.text << ' ';
    }
    out << '\n';
    return text;
  }

  const SourceManager& sources_;
  std::optional<std::string>& result_;
  std::vector<Word> words_;
  llvm::DenseMap<SourceLocation, std::size_t> places_;
};

class RewritingAction : public ASTFrontendAction {
 public:
  explicit RewritingAction(std::optional<std::string>& result) : result_(result) {}

 protected:
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler, llvm::StringRef) override {
    return std::make_unique<Rewriter>(compiler.getPreprocessor(), result_);
  }

 private:
  std::optional<std::string>& result_;
};

}  // namespace

std::optional<std::string> taped_source(const Request& request) {
  std::optional<std::string> result;
  const auto files = llvm::makeIntrusiveRefCnt<FileManager>(FileSystemOptions());
  tooling::ToolInvocation invocation(
      command_line(request, request.model, {"-D__ADTOOL__", "-fno-caret-diagnostics"}),
      std::make_unique<RewritingAction>(result), files.get());
  IgnoringDiagConsumer silence;
  invocation.setDiagnosticConsumer(&silence);
  invocation.run();
  return result;
}

}  // namespace adtool::frontend
