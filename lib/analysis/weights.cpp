#include "analysis/weights.h"

#include "adtool/analysis/availability.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

// A longer weight is not worth evaluating twice.
constexpr int kMostNodes = 48;

// What the statement adds to or takes from its target, if it does nothing else.
ExprPtr added_term(const ir::Statement& statement) {
  if (statement.kind != StatementKind::kAssign || statement.target->variable == nullptr) return nullptr;
  if (statement.op == "+=" || statement.op == "-=") return statement.value;
  const ExprPtr& value = statement.value;
  const bool is_sum = statement.op == "=" && value->kind == ExprKind::kBinary &&
                      (value->text == "+" || value->text == "-") &&
                      ir::equal(value->operands[0], statement.target);
  return is_sum ? value->operands[1] : nullptr;
}

}  // namespace

std::unordered_map<const ir::Variable*, bool> find_sums(const ir::Statement& statement) {
  std::unordered_map<const ir::Variable*, bool> sums;
  const auto visit = [&](const ir::Statement& each) {
    const ExprPtr term = added_term(each);
    if (term) sums.try_emplace(each.target->variable, true);
    for (const ExprPtr& expr : {term ? nullptr : each.target, term ? term : each.value}) {
      ir::for_each_node(expr, [&](const ExprPtr& node) {
        if (node->variable != nullptr) sums[node->variable] = false;
      });
    }
  };
  visit(statement);
  ir::for_each_statement(statement.body, visit);
  ir::for_each_statement(statement.otherwise, visit);
  return sums;
}

Weights::Weights(const Instance& instance, const ir::Variable* seed,
                 const std::set<const ir::Variable*>& sums)
    : instance_(instance), seed_(seed), given_(sums) {}

ExprPtr Weights::of(const ir::Variable* variable) const {
  if (is_given(variable)) return ir::use(variable);
  if (const auto known = weights_.find(variable); known != weights_.end()) return known->second;
  return is_forgotten_ ? nullptr : ir::zero(variable->type);
}

// The factor with the variables that are declared too late replaced by their values.
ExprPtr Weights::hoisted(const ExprPtr& factor, ir::Point point, const ir::Statement& to, int& budget) const {
  const Timeline& timeline = instance_.timeline;
  const int from = timeline.span(&to).begin;
  const ExprPtr early = ir::rewrite(factor, [&](const ExprPtr& node) -> ExprPtr {
    const ir::Statement* declared = timeline.declaration(node->variable);
    if (--budget < 0 || declared == nullptr || timeline.span(declared).begin < from) return nullptr;
    const bool is_number = ir::is_real(node->type) || node->type->kind == ir::TypeKind::kDiscrete;
    ExprPtr start = is_number && timeline.is_fixed(node->variable) && declared->value->type == node->type
                        ? hoisted(declared->value, {declared, false}, to, budget)
                        : nullptr;
    if (!start) budget = -1;
    return start;
  });
  const bool is_steady =
      budget >= 0 && ir::is_pure(early) &&
      Availability(instance_).last_write(instance_.memory.reads(early), from, timeline.time(point) - 1) < 0;
  return is_steady ? early : nullptr;
}

ExprPtr Weights::before(const ir::Statement& statement, const ir::Variable* sum) const {
  int budget = kMostNodes;
  const ExprPtr weight = ir::rewrite(of(sum), [&](const ExprPtr& node) -> ExprPtr {
    if (node->kind != ExprKind::kPrimal) return nullptr;
    const ExprPtr early = hoisted(node->operands[0], node->point, statement, budget);
    if (!early) budget = -1;
    return early ? ir::primal(early, {&statement, false}) : node;
  });
  return budget < 0 ? nullptr : weight;
}

void Weights::add(const ir::Variable* variable, const ExprPtr& weight) {
  const ExprPtr known = of(variable);
  int nodes = 0;
  const ExprPtr sum = !known || !weight    ? nullptr
                      : ir::is_zero(known) ? weight
                                           : ir::binary(variable->type, "+", known, weight);
  weights_[variable] =
      ir::any_node(sum, [&](const ExprPtr&) { return ++nodes > kMostNodes; }) ? nullptr : sum;
}

void Weights::lose(const ExprPtr& value) {
  ir::for_each_node(value, [&](const ExprPtr& node) {
    if (node->variable != nullptr) weights_[node->variable] = nullptr;
  });
}

void Weights::spread(const ExprPtr& value, const ExprPtr& weight, ir::Point point) {
  const std::vector<ExprPtr>& operands = value->operands;
  const std::string& op = value->text;
  if (!weight || !ir::is_real(value->type)) return lose(value);
  if (value->variable != nullptr) return add(value->variable, weight);
  if (value->kind == ExprKind::kCast) return spread(operands[0], weight, point);
  if (value->kind != ExprKind::kBinary && value->kind != ExprKind::kUnary) return lose(value);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    ExprPtr share = weight;
    if (op == "-" && i + 1 == operands.size()) share = ir::unary("-", weight);
    if (op == "*" || op == "/") {
      share = op == "/" && i == 1 ? nullptr
                                  : ir::binary(value->type, op, weight, ir::primal(operands[1 - i], point));
    }
    spread(operands[i], share, point);
  }
}

void Weights::pass(const ir::Statement& statement) {
  const ir::Point point{&statement, false};
  const ExprPtr to = ir::destination(statement);
  if (statement.kind == StatementKind::kReturn) return spread(statement.value, ir::use(seed_), point);
  if (!to || to->variable == nullptr || !ir::is_real(to->type)) {
    for (const auto& [variable, is_sum] : find_sums(statement)) {
      if (!is_sum) weights_[variable] = nullptr;
    }
    return;
  }
  const ExprPtr weight = instance_.is_plain_local(to->variable) ? of(to->variable) : nullptr;
  const bool adds = statement.op == "+=" || statement.op == "-=";
  if (adds)
    return spread(statement.value, weight && statement.op == "-=" ? ir::unary("-", weight) : weight, point);
  weights_[to->variable] = ir::zero(to->type);
  if (!statement.value) return;
  const bool scales = statement.op == "*=" || statement.op == "/=";
  spread(scales ? ir::binary(to->type, statement.op.substr(0, 1), to, statement.value) : statement.value,
         weight, point);
}

void Weights::forget() {
  weights_.clear();
  is_forgotten_ = true;
}

}  // namespace adtool::analysis
