// Printing a value is harmless until something reads the text back, as no derivative follows it there.
#pragma once

#include <vector>

#include "adtool/ir/function.h"
#include "frontend/clang.h"

namespace adtool::frontend {

class TextFlow {
 public:
  // Where a call prints to. A stream or a file of unknown origin is a channel.
  enum class Sink : std::uint8_t { kNone, kConsole, kChannel, kString };

  static Sink sink_of(const clang::FunctionDecl* callee, llvm::ArrayRef<const clang::Expr*> arguments);

  void note_printer(ir::Function& printer, Sink sink);
  void note_external(const ir::Function& function, const clang::FunctionDecl* decl);
  // The program takes a character for a number, which is how a parser of its own would start.
  void note_character_read() { may_parse_ = true; }

  // Takes away the exemption of each printer whose text may be read back.
  void settle();

 private:
  std::vector<std::pair<ir::Function*, Sink>> printers_;
  bool reads_channels_ = false;
  bool may_parse_ = false;
};

}  // namespace adtool::frontend
