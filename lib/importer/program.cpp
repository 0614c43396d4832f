#include "importer/program.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <stdexcept>
#include <utility>

namespace adtool::importer {

const DType* dtype_numbered(std::int64_t number) {
  static const std::map<std::int64_t, DType> known = {
      {4, {"kInt32", "I32", 4, false}},    {5, {"kInt64", "I64", 8, false}},
      {6, {"kFloat16", "F16", 2, true}},   {7, {"kFloat32", "F32", 4, true}},
      {8, {"kFloat64", "F64", 8, true}},   {12, {"kBool", "BOOL", 1, false}},
      {13, {"kBFloat16", "BF16", 2, true}}};
  static const DType other{nullptr, nullptr, 1, false};
  const auto found = known.find(number);
  return found != known.end() ? &found->second : &other;
}

const DType* bool_dtype() {
  return dtype_numbered(12);
}

std::optional<double> Argument::number() const {
  if (kind == Kind::kReal) return real;
  if ((kind == Kind::kSize || kind == Kind::kBool) && size.is_constant())
    return static_cast<double>(size.value);
  return std::nullopt;
}

const Argument& Node::operator[](const std::string& name) const {
  static const Argument none;
  const auto found = arguments.find(name);
  return found != arguments.end() ? found->second : none;
}

std::optional<double> Node::number(const std::string& name, double absent) const {
  return (*this)[name].kind == Argument::Kind::kNone ? absent : (*this)[name].number();
}

std::vector<const Value*> Node::operands() const {
  std::vector<const Value*> all;
  for (const Argument& argument : std::views::values(arguments)) {
    all.push_back(argument.tensor);
    for (const Argument& item : argument.items) all.push_back(item.tensor);
  }
  std::erase(all, nullptr);
  return all;
}

void Node::replace_operands(const std::function<const Value*(const Value*)>& replacement) {
  for (Argument& argument : std::views::values(arguments)) {
    if (argument.tensor != nullptr) argument.tensor = replacement(argument.tensor);
    for (Argument& item : argument.items) {
      if (item.tensor != nullptr) item.tensor = replacement(item.tensor);
    }
  }
}

Node Node::beside(std::string other_op, std::map<std::string, Argument> other_arguments,
                  std::vector<const Value*> other_results) const {
  return {std::move(other_op), shown, std::move(other_arguments), std::move(other_results), stack, is_unseen};
}

const Node* made_by(const Value* value, const std::string& op) {
  return value != nullptr && value->producer != nullptr && value->producer->op == op ? value->producer
                                                                                     : nullptr;
}

bool have_one_place(const Node& a, const Node& b) {
  return std::ranges::equal(a.stack, b.stack, {}, &Frame::call, &Frame::call);
}

void Obstacles::add(const std::string& what, const std::vector<Frame>& stack) {
  std::vector<std::string>& places = places_[what];
  const std::string place =
      stack.empty() ? "the top module" : stack.back().path + " (" + stack.back().type + ')';
  if (std::ranges::count(places, place) == 0) places.push_back(place);
}

void Obstacles::throw_if_any() const {
  constexpr std::size_t kMostPlaces = 4;
  if (places_.empty()) return;
  std::string text = "it has what adtool does not support:";
  for (const auto& [what, places] : places_) {
    text += "\n  " + what + ", in ";
    for (std::size_t i = 0; i < std::min(places.size(), kMostPlaces); ++i)
      text += (i > 0 ? ", " : "") + places[i];
    if (places.size() > kMostPlaces) text += " and " + std::to_string(places.size() - kMostPlaces) + " more";
  }
  throw std::runtime_error(
      text +
      "\nWrite these modules with other operators, or save the program's run_decompositions(), "
      "which does so for some");
}

Value* Program::add(Value value) {
  value.id = values_.size();
  return &values_.emplace_back(std::move(value));
}

const Node& Program::append(Node node) {
  Node& added = all_nodes_.emplace_back(std::move(node));
  for (const Value*& result : added.results)
    result = add(Value{.dtype = result->dtype, .sizes = result->sizes, .producer = &added});
  nodes.push_back(&added);
  return added;
}

const Value* append(Program& program, const Node& like, std::string op,
                    std::map<std::string, Argument> arguments, const Value& result) {
  return program.append(like.beside(std::move(op), std::move(arguments), {&result})).results[0];
}

std::vector<const Node*> needed(const std::vector<const Node*>& nodes,
                                const std::vector<const Value*>& outputs) {
  std::set<const Value*> live(outputs.begin(), outputs.end());
  std::vector<const Node*> kept;
  for (const Node* node : std::views::reverse(nodes)) {
    const bool has_effect =
        node->results.empty() || (node->op == "batch_norm" && node->number("training", 0) == 1 &&
                                  node->tensor("running_mean") != nullptr);
    if (!has_effect && std::ranges::none_of(node->results, [&](auto* each) { return live.contains(each); }))
      continue;
    kept.push_back(node);
    for (const Value* operand : node->operands()) live.insert(operand);
  }
  std::ranges::reverse(kept);
  return kept;
}

void rewrite_nodes(Program& program, const Rewrite& rewrite) {
  std::map<const Value*, const Value*> replaced;
  const auto current = [&](const Value* value) {
    const auto found = replaced.find(value);
    return found != replaced.end() ? found->second : value;
  };
  for (const Node* old : std::exchange(program.nodes, {})) {
    Node node = *old;
    node.replace_operands(current);
    std::optional<std::vector<const Value*>> results = rewrite(node);
    if (!results) results = program.append(std::move(node)).results;
    for (std::size_t i = 0; i < std::min(results->size(), old->results.size()); ++i)
      replaced[old->results[i]] = (*results)[i];
  }
  std::ranges::transform(program.outputs, program.outputs.begin(), current);
}

}  // namespace adtool::importer
