#include "adtool/emit/explanation.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "adtool/emit/print.h"
#include "adtool/ir/text.h"

namespace adtool::emit {

using namespace ir;

namespace {

const char* verb(Decision::Kind kind) {
  switch (kind) {
    case Decision::Kind::kSaved:
      return "saves";
    case Decision::Kind::kKept:
      return "keeps";
    case Decision::Kind::kRecomputed:
      return "recomputes";
    case Decision::Kind::kRewound:
      return "rewinds";
    case Decision::Kind::kFused:
      return "fuses";
    case Decision::Kind::kNotFused:
      return "cannot fuse";
    case Decision::Kind::kCheckpointed:
      return "checkpoints";
  }
  return "";
}

std::string spelling(Module& module, const ExprPtr& value) {
  Names names;
  std::set<const Variable*> seen = {nullptr};
  for_each_node(value, [&](const ExprPtr& node) {
    if (seen.insert(node->variable).second) names.declare(node->variable);
  });
  PrivateFields private_fields(module);
  ExprPrinter printer(names, private_fields);
  return value->variable != nullptr ? names.of(value->variable) : printer.value(value);
}

std::string brief_place(const Module& module, SourceLocation where) {
  return std::filesystem::path(module.locate(where)).filename().string();
}

std::string amount(const Module& module, const Decision& decision) {
  const Type* type = decision.stored;
  if (type == nullptr) return "";
  const bool is_sized = type->is_trivial && !type->is_generated && type->bytes > 0;
  const std::string size =
      is_sized ? concat(std::to_string(type->bytes), type->bytes == 1 ? " byte" : " bytes") : spell(type);
  return concat(
      " (", size,
      decision.loop != 0 ? " for each iteration at " + brief_place(module, decision.loop) : ", once", ')');
}

}  // namespace

std::string explain(Module& module, const Output& output) {
  std::string text;
  for (const Decisions& function : std::views::reverse(output.decisions)) {
    std::vector<Decision> decisions = function.all;
    std::ranges::stable_sort(decisions, {}, &Decision::where);
    text += concat(text.empty() ? "" : "\n", function.derivative, ", for ", function.function->display,
                   " at ", brief_place(module, function.function->where), '\n');
    std::set<std::string> said;
    for (const Decision& decision : decisions) {
      const std::string line =
          concat("  ", brief_place(module, decision.where), ": ", verb(decision.kind), ' ',
                 decision.value ? concat('\'', spelling(module, decision.value), '\'') : decision.subject,
                 amount(module, decision), ": ", decision.reason, '\n');
      if (said.insert(line).second) text += line;
    }
    if (std::ranges::none_of(decisions, [](const Decision& each) { return each.stored != nullptr; }))
      text += "  saves nothing\n";
  }
  return text;
}

}  // namespace adtool::emit
