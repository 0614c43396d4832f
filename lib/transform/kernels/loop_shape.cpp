#include "transform/kernels/loop_shape.h"

#include <algorithm>
#include <bit>

namespace adtool::transform::kernels {

using namespace ir;

namespace {

constexpr int kLongestTrail = 64;

bool is_invariant(const Survey& survey, const Statement& loop, const ExprPtr& expr) {
  const std::vector<const Variable*> changed = changed_variables(loop);
  return !any_node(expr, [&](const ExprPtr& node) {
    const Statement* declared = survey.outline.declaration(node->variable);
    return std::ranges::count(changed, node->variable) > 0 ||
           (declared != nullptr && survey.outline.is_inside(declared, &loop));
  });
}

// The one statement that changes an integer or a pointer, if it does the same once in every iteration.
const Statement* step_of(const Survey& survey, const Statement& loop, const Variable* variable) {
  if (variable == nullptr ||
      (!is_pointer(variable->type) && !(is_discrete(variable->type) && variable->type->bytes >= sizeof(int))))
    return nullptr;
  std::vector<const Statement*> steps;
  for_all(loop, [&](const Statement& each) {
    for (const ExprPtr& place : written_places(each)) {
      if (!is_memory(place) && base_of(place) == variable) steps.push_back(&each);
    }
  });
  if (steps.size() != 1 || steps[0]->kind != StatementKind::kAssign ||
      survey.outline[steps[0]].parent != &loop)
    return nullptr;
  bool reads_memory = false;
  for_each_read(steps[0]->value,
                [&](const ExprPtr& place) { reads_memory = reads_memory || is_memory(place); });
  return !reads_memory && is_discrete(steps[0]->value->type) && is_pure(steps[0]->value) &&
                 is_invariant(survey, loop, steps[0]->value)
             ? steps[0]
             : nullptr;
}

// The comparison of the variable that lets the loop go on, past the flags of its exits.
ExprPtr test_of(const Statement& loop, const Variable* variable) {
  ExprPtr test = loop.value;
  while (test && test->text == "&&") test = test->operands[1];
  if (test && test->kind == ExprKind::kCast && test->operands[0]->variable == variable)
    return compare(">", use(variable), integer(0));
  const bool orders = test && test->kind == ExprKind::kBinary && test->text.find_first_of("<>") == 0 &&
                      test->type == bool_type();
  return orders && without_conversions(test->operands[0])->variable == variable ? test : nullptr;
}

// By how many bits each iteration shifts it to the left, or else to the right; 0 if it does neither.
int shift_of(const Survey& survey, const Statement& loop, const Statement& step) {
  const std::int64_t by = constant_value(step.value, survey.constants).value_or(0);
  if (by <= 0) return 0;
  if (step.op == "<<=" || step.op == ">>=") return static_cast<int>(step.op == "<<=" ? by : -by);
  if (!std::has_single_bit(static_cast<std::uint64_t>(by))) return 0;
  const int bits = std::countr_zero(static_cast<std::uint64_t>(by));
  const ExprPtr test = test_of(loop, step.target->variable);
  const bool stays_positive =
      test && test->text[0] == '>' && constant_value(test->operands[1], survey.constants).has_value();
  return step.op == "*=" ? bits : step.op == "/=" && stays_positive ? -bits : 0;
}

bool is_stop_flag(const ExprPtr& condition, const Variable* variable) {
  if (!condition) return false;
  if (condition->text == "&&")
    return is_stop_flag(condition->operands[0], variable) || is_stop_flag(condition->operands[1], variable);
  return condition->text == "!" && condition->operands[0]->variable == variable &&
         variable->type == bool_type();
}

bool is_positive(const Survey& survey, const ExprPtr& value) {
  if (value->kind == ExprKind::kCast) return is_positive(survey, value->operands[0]);
  if (survey.constants.contains(value->variable))
    return is_positive(survey, survey.constants.at(value->variable));
  if (value->text == "*")
    return is_positive(survey, value->operands[0]) && is_positive(survey, value->operands[1]);
  return analysis::coordinate_number(value->variable) >= analysis::kCoordinates ||
         constant_value(value, survey.constants).value_or(0) > 0;
}

// `for (i = 16; i > 0; i /= 2)` becomes `for (i = 1; i <= 16; i <<= 1)`, and the other way round.
std::optional<Statement> reversed_powers(const Survey& survey, const Statement& loop, const Statement& step) {
  const ExprPtr test = test_of(loop, loop.variable);
  const int shift = shift_of(survey, loop, step);
  const std::int64_t first = constant_value(loop.target, survey.constants).value_or(0);
  const std::int64_t bound = constant_value(test->operands[1], survey.constants).value_or(-1);
  const bool is_up = test->text[0] == '<';
  const auto goes_on = [&](std::int64_t value) {
    return value > 0 &&
           ((is_up ? value < bound : value > bound) || (test->text.size() == 2 && value == bound));
  };
  const auto next = [&](std::int64_t value) { return is_up ? value << shift : value >> -shift; };
  if ((shift > 0) != is_up || shift == 0 || std::abs(shift) > 8 || bound < 0 ||
      !std::has_single_bit(static_cast<std::uint64_t>(first)) || !goes_on(first) ||
      std::max(first, bound) > (1 << 20) || (!is_up && bound == 0 && test->text.size() == 2))
    return std::nullopt;
  std::int64_t last = first;
  while (goes_on(next(last))) last = next(last);
  return Statement{
      .kind = StatementKind::kLoop,
      .variable = loop.variable,
      .target = integer(last),
      .value = compare(is_up ? ">=" : "<=", use(loop.variable), loop.target),
      .otherwise = {assign(use(loop.variable), integer(std::abs(shift)), is_up ? ">>=" : "<<=")}};
}

}  // namespace

ExprPtr closed_form(const Survey& survey, const Statement& loop, const Variable* variable,
                    const ExprPtr& first, const ExprPtr& trip) {
  if (is_stop_flag(loop.value, variable)) return literal(bool_type(), "false");
  const Statement* step = step_of(survey, loop, variable);
  if (step == nullptr) return nullptr;
  const Type* type = variable->type;
  const auto times = [&](const ExprPtr& count, const ExprPtr& factor) {
    return equal(without_conversions(factor), integer(1)) ? count : binary(count->type, "*", count, factor);
  };
  if (step->op == "+=" || step->op == "-=") {
    // The product may need more bits than either factor.
    const Type* wide = is_pointer(type) ? size_type() : type;
    const ExprPtr moved = times(wide->bytes > sizeof(int) ? as_type(wide, trip) : trip, step->value);
    return is_zero(first) && step->op == "+=" ? moved : binary(type, step->op.substr(0, 1), first, moved);
  }
  const int shift = shift_of(survey, loop, *step);
  if (shift == 0) return nullptr;
  return binary(type, shift > 0 ? "<<" : ">>", as_type(type, without_conversions(first)),
                times(trip, integer(std::abs(shift))));
}

bool counts_up(const Survey& survey, const Statement& loop) {
  const Statement* step = step_of(survey, loop, loop.variable);
  return step != nullptr && survey.outline.is_fixed(loop.variable) && step->op == "+=" &&
         is_positive(survey, step->value);
}

std::optional<Statement> reversed_head(const Survey& survey, const Statement& loop) {
  const Variable* counter = loop.variable;
  const Statement* step = step_of(survey, loop, counter);
  const ExprPtr test = step != nullptr ? test_of(loop, counter) : nullptr;
  if (!test || test != loop.value || !survey.outline.is_fixed(counter)) return std::nullopt;
  if (step->op != "+=" && step->op != "-=") return reversed_powers(survey, loop, *step);
  if (counter->type->is_unsigned || !equal(without_conversions(step->value), integer(1)) ||
      test->operands[0]->variable != counter || test->operands[1]->type != counter->type ||
      !is_invariant(survey, loop, test->operands[1]) || !is_invariant(survey, loop, loop.target) ||
      without_conversions(loop.target)->type->is_unsigned || step->op != (test->text[0] == '<' ? "+=" : "-="))
    return std::nullopt;
  const bool was_up = step->op == "+=";
  const int beyond = test->text.size() == 2 ? 0 : 1;
  return Statement{.kind = StatementKind::kLoop,
                   .variable = counter,
                   .target = offset(test->operands[1], was_up ? -beyond : beyond),
                   .value = compare(was_up ? ">=" : "<=", use(counter), loop.target),
                   .otherwise = {assign(use(counter), integer(1), was_up ? "-=" : "+=")}};
}

std::optional<int> most_trips(const Survey& survey, const Statement& loop) {
  const Statement* step = step_of(survey, loop, loop.variable);
  const ExprPtr test = step != nullptr ? test_of(loop, loop.variable) : nullptr;
  if (!test) return std::nullopt;
  const bool is_up = test->text[0] == '<';
  const int shift = shift_of(survey, loop, *step);
  const auto first = constant_value(loop.target, survey.constants);
  const auto bound = constant_value(test->operands[1], survey.constants);
  if (shift != 0 && (shift > 0) == is_up) {
    const std::optional<std::int64_t>& largest = is_up ? bound : first;
    return largest ? static_cast<int>(std::bit_width(static_cast<std::uint64_t>(*largest))) + 1
                   : static_cast<int>(8 * loop.variable->type->bytes);
  }
  const std::int64_t stride = constant_value(step->value, survey.constants).value_or(0);
  if (!first || !bound || stride <= 0 || step->op != (is_up ? "+=" : "-=")) return std::nullopt;
  const std::int64_t trips = (std::abs(*bound - *first) - (test->text.size() == 1 ? 1 : 0)) / stride + 1;
  return trips <= kLongestTrail ? std::optional(std::max(static_cast<int>(trips), 1)) : std::nullopt;
}

}  // namespace adtool::transform::kernels
