#include "transform/kernels/code.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "adtool/ir/text.h"

namespace adtool::transform::kernels {

using namespace ir;

const Variable* base_of(const ExprPtr& expr) {
  if (expr->kind == ExprKind::kVariable) return expr->variable;
  if (expr->operands.empty() || is_call(expr) || expr->kind == ExprKind::kConstruct) return nullptr;
  if (expr->kind != ExprKind::kSelect) return base_of(expr->operands[0]);
  const Variable* first = base_of(expr->operands[1]);
  return first != nullptr ? first : base_of(expr->operands[2]);
}

bool points_to_memory(const ExprPtr& pointer) {
  if (pointer->kind == ExprKind::kAddressOf) return is_memory(pointer->operands[0]);
  if (pointer->kind == ExprKind::kBinary || pointer->kind == ExprKind::kCast)
    return points_to_memory(pointer->operands[0]);
  if (pointer->kind == ExprKind::kSelect)
    return points_to_memory(pointer->operands[1]) && points_to_memory(pointer->operands[2]);
  return true;
}

bool is_memory(const ExprPtr& place) {
  if (place->kind == ExprKind::kVariable) return place->variable->is_shared;
  if (place->kind == ExprKind::kDeref) return points_to_memory(place->operands[0]);
  return (place->kind == ExprKind::kField || place->kind == ExprKind::kElement) &&
         is_memory(place->operands[0]);
}

void for_each_read(const ExprPtr& expr, const std::function<void(const ExprPtr&)>& visit, bool is_address) {
  if (!expr) return;
  if (is_place(expr) && !is_address) visit(expr);
  const bool has_base =
      expr->kind == ExprKind::kAddressOf || (is_place(expr) && expr->kind != ExprKind::kDeref);
  for (std::size_t i = 0; i < expr->operands.size(); ++i) {
    const ExprPtr& operand = expr->operands[i];
    if (is_call(expr) && is_pointer(operand->type)) {
      for_each_read(deref(operand), visit);
    } else {
      for_each_read(operand, visit, has_base && i == 0);
    }
  }
}

void for_each_read(const Statement& statement, const std::function<void(const ExprPtr&)>& visit) {
  for_each_read(statement.value, visit);
  for_each_read(statement.target, visit, statement.kind == StatementKind::kAssign);
}

std::vector<ExprPtr> written_places(const Statement& statement) {
  std::vector<ExprPtr> places;
  if (const ExprPtr to = destination(statement)) places.push_back(to);
  if (!is_call(statement.value) || is_pure(statement.value)) return places;
  for (const ExprPtr& operand : statement.value->operands) {
    if (is_pointer(operand->type) && !operand->type->const_element && base_of(operand) != nullptr)
      places.push_back(deref(operand));
  }
  return places;
}

std::vector<const Variable*> changed_variables(const Statement& statement) {
  std::vector<const Variable*> changed;
  Variables seen;
  for_all(statement, [&](const Statement& each) {
    seen.insert(each.variable);
    for (const ExprPtr& place : written_places(each)) {
      if (!is_memory(place) && seen.insert(base_of(place)).second) changed.push_back(base_of(place));
    }
  });
  return changed;
}

bool mentions_any(const ExprPtr& expr, const Variables& variables) {
  return any_node(expr, [&](const ExprPtr& node) {
    return node->variable != nullptr && variables.contains(node->variable);
  });
}

bool mentions(const Statement& statement, const Variable* variable) {
  return any_statement(statement, [&](const Statement& each) {
    return ir::mentions(each.target, variable) || ir::mentions(each.value, variable);
  });
}

void for_all(const Statement& statement, const std::function<void(const Statement&)>& visit) {
  visit(statement);
  for_each_statement(statement.body, visit);
  for_each_statement(statement.otherwise, visit);
}

bool any_statement(const Statement& statement, const std::function<bool(const Statement&)>& test) {
  const auto has_one = [&](const Statement& inner) { return any_statement(inner, test); };
  return test(statement) || std::ranges::any_of(statement.body, has_one) ||
         std::ranges::any_of(statement.otherwise, has_one);
}

Intrinsic intrinsic_of(const ExprPtr& expr) {
  return is_call(expr) && expr->callee != nullptr ? expr->callee->intrinsic : Intrinsic::kNone;
}

bool is_shuffle(const ExprPtr& expr) {
  return intrinsic_of(expr) >= Intrinsic::kShuffle && intrinsic_of(expr) <= Intrinsic::kShuffleXor;
}

bool is_block_barrier(const Statement& statement) {
  return intrinsic_of(statement.value) == Intrinsic::kBarrier;
}

bool is_barrier(const Statement& statement) {
  return is_block_barrier(statement) || intrinsic_of(statement.value) == Intrinsic::kWarpBarrier;
}

Statement block_barrier() {
  static const Function barrier{.name = "__syncthreads", .intrinsic = Intrinsic::kBarrier};
  return evaluate(
      make({.kind = ExprKind::kCall, .type = void_type(), .text = "__syncthreads()", .callee = &barrier}));
}

const Statement* barrier_in(const Block& block) {
  const Statement* found = nullptr;
  for_each_statement(block, [&](const Statement& each) {
    if (found == nullptr ? is_barrier(each) : is_block_barrier(each) && !is_block_barrier(*found))
      found = &each;
  });
  return found;
}

Constants constants_of(const Block& body) {
  Constants constants;
  for_each_statement(body, [&](const Statement& each) {
    if (each.kind == StatementKind::kDeclare && each.value) constants[each.variable] = each.value;
  });
  for_each_statement(body, [&](const Statement& each) {
    if (each.kind != StatementKind::kLoop && each.target) constants.erase(root_variable(each.target));
    for (const ExprPtr& expr : {each.value, each.target}) {
      for_each_node(expr, [&](const ExprPtr& node) {
        if (node->kind == ExprKind::kAddressOf && !node->type->const_element)
          constants.erase(root_variable(node->operands[0]));
      });
    }
  });
  return constants;
}

std::optional<std::int64_t> constant_value(const ExprPtr& expr, const Constants& constants) {
  constexpr std::int64_t kLargest = 1 << 30;
  const std::vector<ExprPtr>& operands = expr->operands;
  if (expr->kind == ExprKind::kField && constants.contains(operands[0]->variable)) {
    const ExprPtr& whole = constants.at(operands[0]->variable);
    return whole->kind == ExprKind::kConstruct ? constant_value(member(whole, expr->field), constants)
                                               : std::nullopt;
  }
  if (!is_discrete(expr->type) || expr->type->bytes < sizeof(int)) return std::nullopt;
  if (const Variable* variable = expr->variable) {
    if (variable->storage == Storage::kGlobal && variable->name == "warpSize") return 32;
    return constants.contains(variable) ? constant_value(constants.at(variable), constants) : variable->value;
  }
  if (expr->kind == ExprKind::kLiteral) {
    const std::string digits = expr->text.substr(0, expr->text.find_first_of("uUlL"));
    std::int64_t value = 0;
    return integer_value(literal(int_type(), digits), value) ? std::optional(value) : std::nullopt;
  }
  if (expr->kind == ExprKind::kCast) return constant_value(operands[0], constants);
  if (expr->kind != ExprKind::kBinary) return std::nullopt;
  const std::int64_t a = constant_value(operands[0], constants).value_or(-1);
  const std::int64_t b = constant_value(operands[1], constants).value_or(-1);
  if (a < 0 || b < 0 || a > kLargest || b > kLargest) return std::nullopt;
  const std::string& op = expr->text;
  if (op == "+" || (op == "-" && a >= b)) return op == "+" ? a + b : a - b;
  if (op == "*" || (op == "/" && b > 0)) return op == "*" ? a * b : a / b;
  if ((op == "<<" || op == ">>") && b < 31) return op == "<<" ? a << b : a >> b;
  return std::nullopt;
}

ExprPtr helper(const std::string& name, const Type* result, const std::string& holes,
               std::vector<ExprPtr> operands) {
  const bool is_whole = name.starts_with("ad::") || name.starts_with("atomic");
  const bool is_method = name.starts_with('.');
  std::string pattern = is_method ? hole(Hole::kMember, 0) + name.substr(1)
                                  : (is_whole ? "" : "ad::cuda::") + escape_pattern(name);
  pattern += '(';
  for (std::size_t i = is_method ? 1 : 0; i < operands.size(); ++i) {
    char kind = holes[std::min(i, holes.size() - 1)];
    if (kind == 'a' && operands[i]->variable != nullptr) kind = 'v';
    pattern += concat(pattern.back() == '(' ? "" : ", ", kind == 'a' ? "&" : "",
                      hole(kind == 'v' ? Hole::kValue : Hole::kPointee, i));
  }
  return runtime_call(result, pattern + ')', std::move(operands));
}

const Type* helper_type(Module& module, const std::string& name, const std::string& arguments) {
  const std::string spelling = concat("ad::cuda::", name, "<", arguments, ">");
  return module.add(
      Type{.spelling = spelling, .global_spelling = spelling, .name = name, .is_trivial = false});
}

ExprPtr as_type(const Type* type, ExprPtr value) {
  return value->type == type ? value : cast("static_cast", type, std::move(value));
}

void for_each_real(const ExprPtr& whole, const ExprPtr& other,
                   const std::function<void(const ExprPtr&, const ExprPtr&)>& visit) {
  if (is_real(whole->type)) return visit(whole, other);
  if (!holds_reals(whole->type)) return;
  for (const Field* field : whole->type->fields) {
    if (!field->is_constant) for_each_real(member(whole, field), member(other, field), visit);
  }
  for (std::size_t i = 0; i < whole->type->length; ++i) {
    const ExprPtr index = integer(static_cast<std::int64_t>(i));
    for_each_real(element(whole, index), element(other, index), visit);
  }
}

void Outline::add(const Block& block, const Statement* parent) {
  for (const Statement& each : block) {
    const auto order = static_cast<int>(positions_.size());
    positions_[&each] = {&block, parent, order};
    if (each.variable != nullptr) declarations_[each.variable] = &each;
    const bool is_step =
        parent != nullptr && parent->kind == StatementKind::kLoop && &block == &parent->otherwise;
    for (const ExprPtr& place : written_places(each)) {
      const Variable* written = is_memory(place) ? nullptr : base_of(place);
      if (written != nullptr && written != each.variable && !(is_step && written == parent->variable))
        assigned_.insert(written);
    }
    add(each.body, &each);
    add(each.otherwise, &each);
  }
}

const Statement* Outline::within(const Block* block, const Statement* statement) const {
  while (statement != nullptr && (*this)[statement].block != block) statement = (*this)[statement].parent;
  return statement;
}

bool Outline::is_inside(const Statement* inner, const Statement* outer) const {
  return within((*this)[outer].block, inner) == outer;
}

const Block* Outline::common_block(const std::vector<const Statement*>& statements) const {
  for (const Statement* around = statements.front();; around = (*this)[around].parent) {
    const Block* block = (*this)[around].block;
    if (std::ranges::all_of(statements,
                            [&](const Statement* each) { return within(block, each) != nullptr; }))
      return block;
  }
}

const Statement* Outline::declaration(const Variable* variable) const {
  const auto found = declarations_.find(variable);
  return found == declarations_.end() ? nullptr : found->second;
}

void refuse(Refusals& refusals, SourceLocation where, const std::string& what, const std::string& advice) {
  const std::string rule = "give the host function that launches the kernel an AD_RULE";
  refusals.push_back({where,
                      "cannot differentiate " + what,
                      {{where, advice.empty() ? rule : concat(advice, ", or ", rule)}}});
}

SourceLocation where_is(const Statement& statement) {
  return statement.origin ? statement.origin->where : 0;
}

}  // namespace adtool::transform::kernels
