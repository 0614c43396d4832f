#include "importer/call.h"

#include <cmath>

#include <llvm/ADT/StringExtras.h>

namespace adtool::importer {

using Kind = Argument::Kind;

const Argument& Call::get(const std::string& name) {
  used_.insert(name);
  return node[name];
}

const Value& Call::value(const std::string& name) {
  if (get(name).tensor == nullptr) throw Unsupported{" where '" + name + "' is no tensor"};
  return *get(name).tensor;
}

double Call::number(const std::string& name, double absent) {
  if (!has(name)) return absent;
  const std::optional<double> constant = get(name).number();
  if (!constant) throw Unsupported{" where '" + name + "' is no constant"};
  return *constant;
}

int Call::dimension(const std::string& name, int absent, int rank) {
  const double dim = number(name, absent);
  if (!(dim >= -rank && dim < rank)) throw Unsupported{" on a dimension that the tensor lacks"};
  return static_cast<int>(dim < 0 ? dim + rank : dim);
}

Code Call::spell(const Argument& argument, Level allowed) {
  std::vector<std::string> items;
  switch (argument.kind) {
    case Kind::kNone:
      return {"{}"};
    case Kind::kTensor:
      return {scope.tensor(argument.tensor, allowed)};
    case Kind::kSize:
      return scope.size(argument.size);
    case Kind::kReal:
      return {spell_real(argument.real), std::signbit(argument.real) ? Level::kUnary : Level::kCall};
    case Kind::kBool:
      return {argument.size == 1 ? "true" : "false"};
    case Kind::kList:
      for (const Argument& item : argument.items) items.push_back(spell(item).text);
      return {'{' + listed(items) + '}'};
    default:
      throw Unsupported{" with an argument that is no tensor and no number"};
  }
}

Code Call::call(const std::string& description) {
  const auto [function, rest] = llvm::StringRef(description).split(' ');
  std::vector<std::string> arguments;
  std::size_t given = 0;
  for (const llvm::StringRef each : llvm::split(rest, ' ')) {
    const auto [name, absent] = each.split('=');
    if (absent.empty() && !has(name.str())) throw Unsupported{" without '" + name.str() + "'"};
    arguments.push_back(either(name.str(), absent.rtrim('!').str()));
    // A `!` marks a default that is not the runtime's.
    if (has(name.str()) || absent.ends_with("!")) given = arguments.size();
  }
  arguments.resize(given);
  return {function.str() + '(' + listed(arguments) + ')'};
}

Code Call::formula(const std::string& text, Level level) {
  std::string result;
  for (llvm::StringRef rest = text; !rest.empty();) {
    const auto [before, after] = rest.split('$');
    const llvm::StringRef name =
        after.take_while([](char letter) { return llvm::isAlnum(letter) || letter == '_'; });
    rest = after.drop_front(name.size());
    const bool is_argument =
        (before.ends_with("(") || before.ends_with(", ")) && (rest.starts_with(",") || rest.starts_with(")"));
    result +=
        before.str() + (name.empty() ? "" : (*this)(name.str(), is_argument ? Level::kAny : Level::kCall));
  }
  return {result, level};
}

void Call::require_all_used() const {
  // The result's type says what `dtype` does, and the others only choose where and how it is stored.
  static const std::set<std::string> idle = {"dtype",         "device",        "layout",
                                             "pin_memory",    "memory_format", "cudnn_enable",
                                             "cudnn_enabled", "sparse_grad",   "half_to_float"};
  for (const auto& [name, argument] : node.arguments) {
    if (argument.kind != Kind::kNone && !used_.contains(name) && !idle.contains(name))
      throw Unsupported{" with '" + name + "'"};
  }
}

Code binary(const Code& left, const std::string& op, const Code& right) {
  const Level level = op == "*" || op == "/"   ? Level::kProduct
                      : op == "+" || op == "-" ? Level::kSum
                                               : Level::kComparison;
  const auto tighter = static_cast<Level>(static_cast<int>(level) - 1);
  // A reference that stands alone learns here what may take its place.
  const auto placed = [](const Code& operand, Level allowed) {
    std::vector<Reference> all = references_in(operand.text);
    if (all.size() != 1 || all[0].text() != operand.text) return operand.as(allowed);
    all[0].allowed = allowed;
    return all[0].text();
  };
  return {
      placed(left, level == Level::kComparison ? tighter : level) + ' ' + op + ' ' + placed(right, tighter),
      level};
}

std::string listed(const std::vector<std::string>& items) {
  return llvm::join(items, ", ");
}

}  // namespace adtool::importer
