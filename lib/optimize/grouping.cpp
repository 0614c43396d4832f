// A group stays open until a statement outside it needs one of its values or might change one of its inputs.
// Open groups merge when an operator takes values from both.
#include "optimize/grouping.h"

#include <cctype>
#include <list>
#include <optional>
#include <utility>

namespace adtool::optimize {

using namespace ir;
using Kind = Node::Kind;

namespace {

// They bound a kernel's registers, and the cost of finding it.
constexpr std::size_t kMostMembers = 96;
constexpr std::size_t kMostInputs = 12;
constexpr std::size_t kMostOpen = 16;
constexpr std::size_t kMostPieces = 8;

// Whether a kernel, which is compiled without the model, can spell it out.
bool is_written_out(const ExprPtr& expr) {
  return !any_node(expr, [](const ExprPtr& node) {
    if (node->kind == ExprKind::kCast) return !node->text.empty();
    if (node->kind != ExprKind::kLiteral)
      return node->kind != ExprKind::kUnary && node->kind != ExprKind::kBinary;
    if (node->type->is_enumeration) return !node->text.starts_with("ad::");
    return (std::isdigit(static_cast<unsigned char>(node->text[0])) == 0 && node->text[0] != '.') ||
           node->text.find('_') != std::string::npos;
  });
}

// The variable that is the place, or that names it.
const Variable* variable_of(const ExprPtr& place) {
  const bool is_referent = place->kind == ExprKind::kDeref && place->operands[0]->variable != nullptr &&
                           place->operands[0]->variable->is_reference;
  return is_referent ? place->operands[0]->variable : place->variable;
}

ExprPtr without_move(const ExprPtr& value) {
  const bool is_spent = value->kind == ExprKind::kMove && value->operands[0]->variable != nullptr &&
                        value->operands[0]->variable->is_temporary;
  return is_spent ? value->operands[0] : value;
}

// A statement that could be a member.
struct Step {
  std::optional<Node> node;  // none where it only names its one argument
  std::vector<ExprPtr> arguments;
  const Variable* variable = nullptr;  // that it sets; null if it stores elsewhere, or returns
};

struct Open {
  std::vector<std::size_t> members;
  std::vector<int> inputs;
  std::map<const Variable*, int> values;
  std::set<const Variable*> declared;
  Mentions read;  // by the inputs
  int stored = -1;
};

class Finder {
 public:
  Finder(const Subject& subject, const Block& block, const std::set<const Variable*>& exposed,
         std::set<std::size_t>& barred)
      : subject_(subject),
        block_(block),
        exposed_(exposed),
        barred_(barred),
        mentions_(count_mentions(block)) {}

  std::vector<Group> run() {
    for (std::size_t i = 0; i < block_.size(); ++i) {
      if (const std::optional<Step> joining = barred_.contains(i) ? std::nullopt : join_at(i)) {
        add(*joining, {i, i + 1});
        ++i;
      } else if (const std::optional<Step> step = barred_.contains(i) ? std::nullopt : step_of(block_[i])) {
        add(*step, {i});
      } else {
        Mentions mentioned;
        count_mentions(block_[i], mentioned);
        close_if([&](const Open& open) {
          return has_any(open, mentioned) || !leaves_alone(block_[i], open.read, exposed_);
        });
      }
    }
    close_if([](const Open&) { return true; });
    return std::move(groups_);
  }

 private:
  static bool has_any(const Open& open, const Mentions& variables) {
    return std::ranges::any_of(variables, [&](const auto& each) { return open.values.contains(each.first); });
  }

  // The node that the place holds, or -1.
  [[nodiscard]] int value_at(const Open& open, const ExprPtr& place) const {
    std::int64_t index = 0;
    const bool is_piece = place->kind == ExprKind::kElement && integer_value(place->operands[1], index);
    const auto found = open.values.find(variable_of(is_piece ? place->operands[0] : place));
    if (found == open.values.end() || !is_handle(place->type)) return -1;
    const Node& node = nodes_[found->second];
    if (is_piece)
      return std::cmp_less(index, node.call->type->length) ? found->second + 1 + static_cast<int>(index) : -1;
    return node.kind == Kind::kJoined || node.operation.drops_dim ? -1 : found->second;
  }

  [[nodiscard]] const Open* holder_of(const ExprPtr& place) const {
    const auto found =
        std::ranges::find_if(open_, [&](const Open& open) { return value_at(open, place) >= 0; });
    return found != open_.end() ? &*found : nullptr;
  }

  [[nodiscard]] const Variable* variable_set_by(const Statement& statement) const {
    if (statement.kind == StatementKind::kDeclare) return statement.variable;
    const Variable* target = statement.target ? statement.target->variable : nullptr;
    return target != nullptr && target->storage == Storage::kLocal && !target->is_static &&
                   !exposed_.contains(target)
               ? target
               : nullptr;
  }

  [[nodiscard]] std::optional<Step> naming_of(const Statement& statement) const {
    const Variable* variable = statement.value ? variable_set_by(statement) : nullptr;
    const bool is_plain = statement.kind == StatementKind::kDeclare
                              ? statement.op != "&" && !statement.variable->is_static
                              : statement.kind == StatementKind::kAssign && statement.op == "=";
    if (variable == nullptr || !is_plain || !is_handle(named(variable)->type)) return std::nullopt;
    const ExprPtr source = variable->is_reference ? deref(statement.value) : without_move(statement.value);
    const Variable* root = is_place(source) ? root_variable(source) : nullptr;
    // A reference would follow later assignments.
    const bool is_fixed = !variable->is_reference || source->kind == ExprKind::kElement ||
                          (root != nullptr && root->is_temporary);
    if (!is_place(source) || !is_fixed || holder_of(source) == nullptr) return std::nullopt;
    return Step{std::nullopt, {source}, variable};
  }

  [[nodiscard]] std::optional<Step> step_of(const Statement& statement) const {
    const ExprPtr call = own_call(statement);
    if (!call) return naming_of(statement);
    Node node{.call = call, .origin = statement.origin};
    std::vector<ExprPtr> arguments;
    if (std::optional<Operation> operation = operation_of(call)) {
      for (const std::size_t index : operation->arguments) arguments.push_back(argument(call, index));
      node.operation = std::move(*operation);
    } else if (operator_of(call) == "chunk" && call->type->kind == TypeKind::kArray &&
               call->type->length <= kMostPieces && statement.kind == StatementKind::kDeclare &&
               signed_value(argument(call, 1), node.dim)) {
      node.kind = Kind::kChunks;
      arguments = {argument(call, 0)};
    }
    const auto can_pass = [&](const ExprPtr& each) {
      return is_pure(each) && (is_handle(each->type) ? is_place(each) : !subject_.is_active(each));
    };
    if (arguments.empty() || !std::ranges::all_of(arguments, can_pass) ||
        (statement.target && !is_pure(statement.target)))
      return std::nullopt;
    return Step{std::move(node), std::move(arguments), variable_set_by(statement)};
  }

  // A list and its `cat`. Only pieces that come from a like `chunk` can be expected to be of one size.
  [[nodiscard]] std::optional<Step> join_at(std::size_t i) const {
    const Statement& list = block_[i];
    const ExprPtr call = i + 1 < block_.size() ? own_call(block_[i + 1]) : nullptr;
    Node node{.kind = Kind::kJoined, .call = call};
    if (operator_of(call) != "cat" || list.kind != StatementKind::kDeclare ||
        argument(call, 0)->variable != list.variable || !list.value ||
        list.value->kind != ExprKind::kConstruct || mentions_.at(list.variable) != 1 ||
        !signed_value(argument(call, 1), node.dim) || list.value->operands.empty() ||
        (block_[i + 1].target && !is_pure(block_[i + 1].target)))
      return std::nullopt;
    std::vector<ExprPtr> pieces;
    std::ranges::transform(list.value->operands, std::back_inserter(pieces), without_move);
    const Open* open = holder_of(pieces[0]);
    const auto is_alike = [&](int id) {
      return nodes_[id].kind == Kind::kChunks && nodes_[id].dim == node.dim &&
             nodes_[id].call->type->length == pieces.size();
    };
    if (open == nullptr || std::ranges::none_of(open->inputs, is_alike) ||
        !std::ranges::all_of(pieces, [&](const ExprPtr& each) { return holder_of(each) == open; }))
      return std::nullopt;
    node.origin = block_[i + 1].origin;
    return Step{std::move(node), std::move(pieces), variable_set_by(block_[i + 1])};
  }

  // Closes what the step cannot join or pass, and returns the groups that it takes values from.
  std::vector<const Open*> make_way(const Step& step, const Statement& statement) {
    const bool cuts = step.node && step.node->kind == Kind::kChunks;
    const auto feeds = [&](const Open& open) {
      return std::ranges::any_of(step.arguments,
                                 [&](const ExprPtr& each) { return value_at(open, each) >= 0; });
    };
    close_if([&](const Open& open) {
      Mentions needed;
      for (const ExprPtr& each : step.arguments) {
        if (cuts || value_at(open, each) < 0) count_mentions(evaluate(each), needed);
      }
      if (step.variable == nullptr && statement.target) count_mentions(evaluate(statement.target), needed);
      const bool is_overtaken = step.variable == nullptr || open.values.contains(step.variable) ||
                                open.read.contains(step.variable);
      return has_any(open, needed) || (is_overtaken && !feeds(open));
    });
    std::vector<const Open*> sources;
    std::size_t members = 1;
    std::size_t inputs = step.arguments.size() - 1;
    for (const Open& open : open_) {
      if (!feeds(open)) continue;
      sources.push_back(&open);
      members += open.members.size();
      inputs += open.inputs.size();
    }
    const bool only_renames = !step.node || step.node->kind == Kind::kJoined;
    if (only_renames || (members <= kMostMembers && inputs <= kMostInputs)) return sources;
    close_if(feeds);
    return {};
  }

  int add_node(Node node, std::size_t position) {
    nodes_.push_back(std::move(node));
    positions_.push_back(position);
    return static_cast<int>(nodes_.size()) - 1;
  }

  int add_input(Open& open, const ExprPtr& value, Node node, std::size_t position) {
    node.value = value;
    node.name = describe(value);
    node.is_active = subject_.is_active(value);
    const int id = add_node(std::move(node), position);
    if (nodes_[id].is_input()) open.inputs.push_back(id);
    count_mentions(evaluate(value), open.read);
    return id;
  }

  int add_value(Open& open, const Step& step, std::size_t position) {
    if (!step.node) return value_at(open, step.arguments[0]);
    Node node = *step.node;
    if (node.kind == Kind::kChunks) {
      const int whole = add_input(open, step.arguments[0], node, position);
      for (std::size_t i = 0; i < node.call->type->length; ++i) {
        add_node({.kind = Kind::kPiece,
                  .operands = {whole},
                  .piece = i,
                  .name = nodes_[whole].name + '_' + std::to_string(i),
                  .is_active = nodes_[whole].is_active},
                 position);
      }
      return whole;
    }
    for (const ExprPtr& each : step.arguments) {
      int id = value_at(open, each);
      const Kind kind = is_handle(each->type)  ? Kind::kTensor
                        : is_written_out(each) ? Kind::kConstant
                                               : Kind::kNumber;
      if (id < 0) id = add_input(open, each, {.kind = kind}, position);
      node.is_active =
          node.is_active || (nodes_[id].is_active && is_differentiable(node.operation, node.operands.size()));
      node.operands.push_back(id);
    }
    node.name = describe(node.call);
    return add_node(std::move(node), position);
  }

  void add(const Step& step, const std::vector<std::size_t>& positions) {
    const Statement& statement = block_[positions.back()];
    const std::vector<const Open*> sources = make_way(step, statement);
    const bool only_renames = !step.node || step.node->kind == Kind::kJoined;
    if (only_renames && sources.empty()) return close_if([](const Open&) { return true; });
    Open open;
    for (const Open* source : sources) {
      open.members.insert(open.members.end(), source->members.begin(), source->members.end());
      open.inputs.insert(open.inputs.end(), source->inputs.begin(), source->inputs.end());
      open.values.insert(source->values.begin(), source->values.end());
      open.declared.insert(source->declared.begin(), source->declared.end());
      open.read.insert(source->read.begin(), source->read.end());
    }
    open_.remove_if([&](const Open& each) { return std::ranges::count(sources, &each) > 0; });
    open.members.insert(open.members.end(), positions.begin(), positions.end());
    const int id = add_value(open, step, positions[0]);
    if (step.variable == nullptr) {
      open.stored = id;
      return close(open);
    }
    open.values[step.variable] = id;
    if (statement.kind == StatementKind::kDeclare) open.declared.insert(step.variable);
    if (step.variable->is_users && !nodes_[id].is_named && nodes_[id].kind != Kind::kChunks) {
      nodes_[id].name = step.variable->name;
      nodes_[id].is_named = true;
    }
    open_.push_back(std::move(open));
    if (open_.size() <= kMostOpen) return;
    close(open_.front());
    open_.pop_front();
  }

  template <class Test>
  void close_if(const Test& test) {
    open_.remove_if([&](Open& open) { return test(open) && (close(open), true); });
  }

  // Its statement must stay outside, and with it those without a derivative that lead up to it.
  void bar(int id) {
    if (!barred_.insert(positions_[id]).second) return;
    for (const int operand : nodes_[id].operands) {
      if (nodes_[operand].kind == Kind::kOperation && !nodes_[operand].is_active) bar(operand);
    }
  }

  // Copies the nodes into the chain, with all that they need, and returns where each went. Equal inputs
  // become one.
  std::map<int, int> collect(std::vector<int> rest, Chain& chain) const {
    std::map<int, int> copies;
    std::set<int> needed;
    while (!rest.empty()) {
      const int next = rest.back();
      rest.pop_back();
      if (needed.insert(next).second)
        rest.insert(rest.end(), nodes_[next].operands.begin(), nodes_[next].operands.end());
    }
    for (const int each : needed) {
      Node node = nodes_[each];
      for (int& operand : node.operands) operand = copies.at(operand);
      const auto same = std::ranges::find_if(chain.nodes, [&](const Node& other) {
        return (node.kind == Kind::kTensor || node.kind == Kind::kNumber) && other.kind == node.kind &&
               other.value->type == node.value->type && equal(other.value, node.value);
      });
      copies[each] = static_cast<int>(same - chain.nodes.begin());
      if (same == chain.nodes.end()) chain.nodes.push_back(std::move(node));
    }
    return copies;
  }

  void close(Open& open) {
    std::ranges::sort(open.members);
    Mentions own;
    for (const std::size_t member : open.members) count_mentions(block_[member], own);
    Group group{open.members, {}};
    for (const auto& [variable, id] : open.values) {
      const bool is_declared = open.declared.contains(variable);
      const auto total = mentions_.find(variable);
      if (!is_declared || (total != mentions_.end() && total->second > own[variable]))
        group.results.push_back({id, variable, is_declared});
    }
    std::ranges::sort(group.results, {},
                      [](const Group::Result& each) { return std::pair(each.node, each.variable->name); });
    if (open.stored >= 0) group.results.push_back({open.stored, nullptr, false});

    bool is_possible = !group.results.empty();
    for (const Group::Result& result : group.results) {
      const Node& node = nodes_[result.node];
      const bool is_computed = node.kind == Kind::kOperation || node.kind == Kind::kJoined;
      if (is_computed && node.is_active &&
          (result.variable == nullptr ||
           (!result.variable->is_reference && subject_.is_active(use(result.variable)))))
        continue;
      bar(result.node);
      is_possible = false;
    }
    if (!is_possible) return;
    std::vector<int> outputs;
    std::ranges::transform(group.results, std::back_inserter(outputs), &Group::Result::node);
    const std::map<int, int> copies = collect(std::move(outputs), group.chain);
    for (Group::Result& result : group.results) {
      group.chain.tensor = nodes_[result.node].call->type;
      result.node = copies.at(result.node);
      if (std::ranges::count(group.chain.outputs, result.node) == 0)
        group.chain.outputs.push_back(result.node);
    }
    groups_.push_back(std::move(group));
  }

  const Subject& subject_;
  const Block& block_;
  const std::set<const Variable*>& exposed_;
  std::set<std::size_t>& barred_;
  Mentions mentions_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> positions_;  // of each node's statement
  std::list<Open> open_;
  std::vector<Group> groups_;
};

}  // namespace

std::vector<Group> find_groups(const Subject& subject, const Block& block,
                               const std::set<const Variable*>& exposed) {
  constexpr int kMostRounds = 8;
  std::set<std::size_t> barred;
  for (int round = 1;; ++round) {
    const std::size_t before = barred.size();
    std::vector<Group> groups = Finder(subject, block, exposed, barred).run();
    if (barred.size() == before || round == kMostRounds) return groups;
  }
}

}  // namespace adtool::optimize
