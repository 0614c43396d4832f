#include "importer/function_text.h"

#include "importer/call.h"
#include "importer/names.h"

namespace adtool::importer {

std::string FunctionText::declare(std::size_t value, const std::string& name) {
  // An adjoint's name starts with `d_`.
  const std::string free =
      name.starts_with("d_") ? "the_" + name
      : is_called(name) || (taken_.contains(name) && name.size() > 1 && !numbered_.contains(name))
          ? name + "_out"
          : name;
  numbered_.insert(free);
  return names_[value] = claim(taken_, nouns_ != nullptr ? free : 'v' + std::to_string(names_.size()));
}

std::string FunctionText::declare(std::size_t value) {
  return declare(value, nouns_ != nullptr ? nouns_->at(value) : "");
}

std::string FunctionText::spell(const Code& code) {
  return with_references(code.text, [&](const Reference& each) {
    if (each.kind == Reference::Kind::kValue) return names_.at(each.id);
    uses_weights_ = true;
    return each.kind == Reference::Kind::kInLoop ? "layer" + path_between(layer_, tree_[each.id])
                                                 : 'w' + path_between(own_, tree_[each.id]);
  });
}

std::string FunctionText::loop(const Statement& statement) {
  layer_ = statement.array->children.at(statement.first);
  const std::string array = 'w' + path_between(own_, *statement.array);
  const std::string layer = reference_to(*layer_) + " layer";
  const std::string body = print(statement.body);
  if (statement.count == statement.array->children.size())
    return "for (" + layer + " : " + array + ") " +
           (statement.body.size() == 1 ? body : "{\n" + body + "}\n");
  return "for (int i = " + std::to_string(statement.first) + "; i < " +
         std::to_string(statement.first + statement.count) + "; ++i) {\n" + layer + " = " + array + "[i];\n" +
         body + "}\n";
}

std::string FunctionText::print(const Block& block) {
  std::string text;
  for (const Statement& each : block) {
    if (each.array != nullptr) {
      text += loop(each);
      continue;
    }
    const std::string value = spell(each.code);
    std::vector<std::string> names;
    names.reserve(each.results.size());
    for (const std::size_t result : each.results)
      names.push_back(each.is_assignment ? names_.at(result) : declare(result));
    if (names.size() > 1) text += "auto [" + listed(names) + "] = ";
    if (names.size() == 1) text += (each.is_assignment ? "" : "Tensor ") + names[0] + " = ";
    text += (each.is_return ? "return " : "") + value + ";\n";
  }
  return text;
}

}  // namespace adtool::importer
