#include "frontend/text_flow.h"

#include <llvm/ADT/StringSet.h>

#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;

namespace {

bool is_console(const Expr* stream) {
  static const llvm::StringSet<> names = {"cout", "cerr", "clog", "wcout", "wcerr", "stdout", "stderr"};
  const auto* name = dyn_cast<DeclRefExpr>(stream->IgnoreParenImpCasts());
  return name != nullptr && is_library(name->getDecl()) && names.contains(name_of(name->getDecl()));
}

// A function like `log(format, ...)`, which can only hand its arguments to a library's printer.
bool forwards_varargs(const FunctionDecl* callee) {
  return callee->isVariadic() && callee->hasBody() && !is_library(callee) &&
         !any_child(callee->getBody(), [](const Stmt* node) {
           const auto* call = dyn_cast<CallExpr>(node);
           const auto* expr = dyn_cast<Expr>(node);
           return isa<VAArgExpr>(node) || (expr != nullptr && expr->getType()->isRealFloatingType()) ||
                  (call != nullptr &&
                   (call->getDirectCallee() == nullptr || !is_library(call->getDirectCallee())));
         });
}

}  // namespace

TextFlow::Sink TextFlow::sink_of(const FunctionDecl* callee, llvm::ArrayRef<const Expr*> arguments) {
  if (forwards_varargs(callee)) return Sink::kString;
  if (!is_library(callee) || arguments.empty()) return Sink::kNone;
  const std::string name = name_of(callee);
  if (name == "printf" || name == "puts") return Sink::kConsole;
  if (name == "to_string" || name == "sprintf" || name == "snprintf" || name == "format")
    return Sink::kString;
  if (name == "fprintf" || name == "print" || name == "println")
    return is_console(arguments.front()) ? Sink::kConsole : Sink::kChannel;
  if (name == "fputs" || name == "fwrite")
    return is_console(arguments.back()) ? Sink::kConsole : Sink::kChannel;
  if (callee->getOverloadedOperator() != OO_LessLess) return Sink::kNone;
  const Expr* stream = arguments[0]->IgnoreParenImpCasts();
  while (isa<CXXOperatorCallExpr>(stream))
    stream = cast<CXXOperatorCallExpr>(stream)->getArg(0)->IgnoreParenImpCasts();
  const llvm::StringRef kind = library_class(stream->getType());
  if (!kind.ends_with("stream")) return Sink::kNone;
  return is_console(stream) ? Sink::kConsole : kind.contains("string") ? Sink::kString : Sink::kChannel;
}

void TextFlow::note_printer(ir::Function& printer, Sink sink) {
  printers_.emplace_back(&printer, sink);
}

void TextFlow::note_external(const ir::Function& function, const FunctionDecl* decl) {
  static const llvm::StringSet<> readers = {"strtod", "strtof", "strtold",    "atof",    "stod",
                                            "stof",   "stold",  "from_chars", "sscanf",  "fscanf",
                                            "fread",  "read",   "operator>>", "getline", "fgets"};
  if (is_library(decl)) {
    reads_channels_ = reads_channels_ || readers.contains(name_of(decl));
  } else if (!in_system_header(decl) && !function.is_constant && !function.has_rule() &&
             !forwards_varargs(decl)) {
    may_parse_ =
        may_parse_ || ir::reaches_reals(function.result) || llvm::any_of(function.parameters, [](auto* p) {
          return ir::holds_real_pointers(p->type) && !p->type->const_element;
        });
  }
}

void TextFlow::settle() {
  for (const auto& [printer, sink] : printers_) {
    if (sink == Sink::kConsole || !(reads_channels_ || (may_parse_ && sink == Sink::kString))) continue;
    printer->is_constant = false;
    printer->obstacle = "it prints a differentiable value, and the function may read that text back";
    printer->advice = "keep the value in a variable, or print it in a function marked AD_CONST";
  }
}

}  // namespace adtool::frontend
