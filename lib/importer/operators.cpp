#include "importer/operators.h"

#include <llvm/ADT/StringExtras.h>

#include "importer/helpers.h"

namespace adtool::importer {

const Operator* find_operator(const std::string& op) {
  static const std::map<std::string, Operator> all = [] {
    std::map<std::string, Operator> by_name;
    for (const auto table :
         {elementwise_operators, layout_operators, layer_operators, image_operators, loss_operators}) {
      for (const Operator& each : table()) {
        for (const llvm::StringRef name : llvm::split(each.ops, ' ')) by_name.emplace(name, each);
      }
    }
    return by_name;
  }();
  const auto found = all.find(op);
  return found != all.end() ? &found->second : nullptr;
}

bool is_operator_name(const std::string& name) {
  static const std::set<std::string> others = {"copy_",   "clone",     "flatten",      "unflatten",
                                               "squeeze", "unsqueeze", "cross_entropy"};
  return others.contains(name) || find_operator(name) != nullptr;
}

std::function<Code(Call&)> calls(const char* description) {
  return [=](Call& call) {
    const std::string name = llvm::StringRef(description).split(' ').first.str();
    if (is_helper(name)) call.scope.helper(name);
    return call.call(name == "=" ? call.node.op + (description + 1) : description);
  };
}

std::function<Code(Call&)> computes(const char* formula, Level level) {
  return [=](Call& call) {
    if (llvm::StringRef(formula).contains("hardtanh(")) call.scope.helper("hardtanh");
    return call.formula(formula, level);
  };
}

std::function<Code(Call&)> refuses(const char* what) {
  return [=](Call&) -> Code { throw Unsupported{what}; };
}

}  // namespace adtool::importer
