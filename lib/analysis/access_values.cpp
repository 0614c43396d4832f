// The symbolic values of expressions, and what conditions tell about them.
#include <algorithm>
#include <utility>

#include "analysis/access_finder.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using Kind = Access::Kind;

namespace {

constexpr std::size_t kMostTerms = 64;
constexpr std::size_t kDeepestCall = 12;
constexpr int kMostCalls = 200;
constexpr std::int64_t kWarp = 32;
constexpr std::int64_t kLongestShift = 30;

bool is_index(const ir::Type* type) {
  return ir::is_discrete(type) && type->bytes >= sizeof(int);
}

// Padding is left out, which keeps fields apart all the same.
std::int64_t offset_of(const ir::Field* field, const ir::Type* record) {
  std::int64_t offset = 0;
  for (const ir::Field* before : record->fields) {
    if (before == field) break;
    offset += width_of(before->type);
  }
  return offset;
}

std::string key_of(const void* pointer) {
  return std::to_string(std::hash<const void*>{}(pointer));
}

bool takes_by_reference(const ExprPtr& call, std::size_t index) {
  if (call->text.empty()) return call->callee->parameters[index]->is_reference;
  return call->text.find(ir::hole(ir::Hole::kValue, index)) == std::string::npos &&
         call->text.find(ir::hole(ir::Hole::kTightValue, index)) == std::string::npos;
}

}  // namespace

std::int64_t width_of(const ir::Type* type) {
  if (type->kind == ir::TypeKind::kArray && type->bytes == 0)
    return static_cast<std::int64_t>(type->length) * width_of(type->element);
  std::int64_t sum = 0;
  for (const ir::Field* field : type->fields) sum += width_of(field->type);
  return std::max({sum, static_cast<std::int64_t>(type->bytes), std::int64_t{1}});
}

int coordinate_number(const ir::Variable* variable) {
  static const std::array<std::string, 4> owners = {"threadIdx.", "blockIdx.", "blockDim.", "gridDim."};
  if (variable == nullptr || variable->storage != ir::Storage::kGlobal) return -1;
  for (int i = 0; i < 4; ++i) {
    if (variable->name.starts_with(owners[i])) return 3 * i + (variable->name.back() - 'x');
  }
  return -1;
}

Polynomial AccessFinder::unknown(unsigned varies) {
  return symbols_.add({.varies = varies, .loops = {loops_.begin(), loops_.end()}});
}

unsigned AccessFinder::varies(const Value& value) const {
  return symbols_.varies(value.number) | found_.varies(value.target);
}

AccessFinder::Value AccessFinder::opaque(const ExprPtr& expr, const std::vector<Polynomial>& operands) {
  std::vector<ExprPtr> spelled;
  for (const Polynomial& operand : is_index(expr->type) ? operands : std::vector<Polynomial>{})
    spelled.push_back(symbols_.expression(operand));
  const bool is_spelled = expr->kind == ExprKind::kBinary && spelled.size() == 2 && spelled[0] && spelled[1];
  const std::string name = std::to_string(static_cast<int>(expr->kind)) + expr->text + key_of(expr->type) +
                           key_of(expr->field) + (expr->text.empty() ? key_of(expr->callee) : "");
  return {symbols_.function_of(name, operands,
                               {.expr = is_spelled ? ir::with_operands(expr, spelled) : nullptr})};
}

Address AccessFinder::address(const ExprPtr& place) {
  if (place->kind == ExprKind::kVariable) {
    const auto alias = aliases_.find(place->variable);
    return alias != aliases_.end() ? alias->second : Address{place->variable, {0}};
  }
  if (place->kind == ExprKind::kDeref) return value(place->operands[0]).target;
  if (place->kind != ExprKind::kField && place->kind != ExprKind::kElement)
    return {nullptr, {value(place).number}};
  const ir::Type* whole = place->operands[0]->type;
  Address inside = address(place->operands[0]);
  if (inside.offsets.empty() || ir::is_vector(whole)) inside.offsets.emplace_back(0);
  if (place->kind == ExprKind::kField) {
    inside.offsets.back() = inside.offsets.back() + offset_of(place->field, whole);
    return inside;
  }
  const Polynomial index = value(place->operands[1]).number;
  inside.offsets.back() = inside.offsets.back() + index * width_of(place->type);
  // These hold until the end of the statement.
  if (!ir::is_vector(whole) && whole->length > 0)
    facts_.naturals.insert(facts_.naturals.end(),
                           {index, static_cast<std::int64_t>(whole->length) - 1 - index});
  return inside;
}

AccessFinder::Value AccessFinder::variable(const ExprPtr& expr) {
  const ir::Variable* named = expr->variable;
  if (const auto own = state_.values.find(named); own != state_.values.end()) return own->second;
  if (const int number = coordinate_number(named); number >= 0) {
    const Polynomial& known = coordinates_[number];
    if (!known.constant()) symbols_[known.atoms()[0]].expr = expr;
    return {known};
  }
  if (named->value) return {*named->value};
  if (named->name == "warpSize" && named->storage == ir::Storage::kGlobal) return {kWarp};
  if (aliases_.contains(named) || named->is_shared) return load(expr);
  if (ir::is_pointer(expr->type)) return {0, {named, {0, 0}}};
  if (ir::reaches_reals(expr->type) || ir::is_discrete(expr->type)) record(Kind::kLoad, expr, {named, {0}});
  const auto [known, is_new] = outer_.try_emplace(named);
  if (is_new) known->second = symbols_.add({.expr = expr, .is_natural = expr->type->is_unsigned});
  return {known->second};
}

AccessFinder::Value AccessFinder::load(const ExprPtr& place) {
  const Address from = address(place);
  const unsigned along = found_.varies(from);
  Value loaded;
  if (const auto own = state_.values.find(from.root);
      own != state_.values.end() && !from.is_vague && !ir::is_pointer(from.root->type)) {
    // The thread's own struct may point to memory that is not its own.
    return {unknown(along | varies(own->second)), {.is_vague = ir::is_pointer(place->type)}};
  } else if (from.root == nullptr || from.is_vague || written_.contains(found_.team_.memory_of(from.root))) {
    record(Kind::kLoad, place, from);
    loaded = {unknown(along | kBlocks | kExchanged)};
  } else {
    record(Kind::kLoad, place, from);
    const bool is_named = !ir::any_node(place, [&](const ExprPtr& node) {
      return state_.values.contains(node->variable) || aliases_.contains(node->variable);
    });
    loaded = {
        symbols_.function_of(key_of(from.root) + key_of(place->type), from.offsets,
                             {.expr = is_named ? place : nullptr, .is_natural = place->type->is_unsigned})};
  }
  if (!ir::is_pointer(place->type)) return loaded;
  loaded.target = from;
  loaded.target.offsets.emplace_back(0);
  // Pointers in different cells may be equal.
  const Symbol& cell = symbols_[loaded.number.atoms()[0]];
  loaded.target.is_vague = from.is_vague || cell.varies != 0 || !cell.loops.empty();
  return loaded;
}

AccessFinder::Value AccessFinder::arithmetic(const ExprPtr& expr) {
  const std::string& op = expr->text;
  Value left = value(expr->operands[0]);
  const std::size_t known = facts_.naturals.size();
  const Value right = value(expr->operands[1]);
  if (op == "&&" || op == "||") facts_.naturals.resize(known);
  const Polynomial& a = left.number;
  const Polynomial& b = right.number;
  if (ir::is_pointer(expr->type)) {
    if (left.target.offsets.empty()) return left;
    Polynomial& offset = left.target.offsets.back();
    offset = offset + b * (width_of(expr->type->element) * (op == "-" ? -1 : 1));
    return left;
  }
  if (ir::is_pointer(expr->operands[0]->type)) return {unknown(varies(left) | varies(right))};
  if (!is_index(expr->type)) {
    // `threadIdx.x < 64` is the same for a whole warp.
    const Polynomial rest = a - b - coordinates_[0] + (op == "<=" || op == ">" ? -1 : 0);
    const bool splits_warps = op.find_first_of("<>") == 0 && rest.constant() && *rest.constant() % kWarp == 0;
    const Value result = opaque(expr, {a, b});
    if (splits_warps) symbols_[result.number.atoms()[0]].varies &= ~kLanes;
    return result;
  }
  const std::int64_t by = b.constant().value_or(-1);
  if (op == "+" || op == "-") return {op == "+" ? a + b : a - b};
  if (op == "*" && a.size() * b.size() <= kMostTerms) return {a * b};
  if ((op == "/" || op == "%") && by != 0) return {symbols_.divide(a, b, facts_)[op == "/" ? 0 : 1]};
  if (op == "<<" && by >= 0 && by <= kLongestShift) return {a * (std::int64_t{1} << by)};
  if (symbols_.is_natural(a, {})) {
    if (op == ">>" && by >= 0 && by <= kLongestShift)
      return {symbols_.divide(a, std::int64_t{1} << by, facts_)[0]};
    if (op == "&" && by > 0 && (by & (by + 1)) == 0) return {symbols_.divide(a, by + 1, facts_)[1]};
  }
  return opaque(expr, {a, b});
}

AccessFinder::Value AccessFinder::call(const ExprPtr& expr) {
  const ir::Function* callee = expr->callee;
  if (const ExprPtr index = inlined_index(expr)) return value(index);
  std::vector<Value> given;
  std::vector<Polynomial> numbers;
  unsigned along = 0;
  for (const ExprPtr& operand : expr->operands) {
    numbers.push_back(given.emplace_back(value(operand)).number);
    along |= varies(given.back());
  }
  const ir::Intrinsic intrinsic = callee != nullptr ? callee->intrinsic : ir::Intrinsic::kNone;
  if (intrinsic == ir::Intrinsic::kBarrier) {
    state_.open.clear();
    state_.fresh_loops = 0;
  }
  if (intrinsic != ir::Intrinsic::kNone) {
    found_.conditions_[statement_] = given.size() > 2 ? varies(given[2]) : 0;
    return {unknown(kBlocks | kExchanged)};
  }
  const bool has_pointers = std::ranges::any_of(
      expr->operands, [](const ExprPtr& operand) { return ir::holds_pointers(operand->type); });
  const bool is_quiet = callee != nullptr && callee->is_pure && !callee->is_derived;
  if (callee != nullptr && callee->has_body && (has_pointers || !is_quiet) && calls_.size() < kDeepestCall &&
      std::ranges::count(calls_, callee) == 0 && ++followed_calls_ <= kMostCalls) {
    calls_.push_back(callee);
    for (std::size_t i = 0; i < std::min(given.size(), callee->parameters.size()); ++i)
      state_.values[callee->parameters[i]] = given[i];
    block(callee->body);
    calls_.pop_back();
    return {unknown(along | kExchanged), {.is_vague = ir::is_pointer(expr->type)}};
  }
  if (is_quiet && !callee->has_body && is_index(expr->type) && given.size() == 2 &&
      expr->operands[0]->type == expr->type && expr->operands[1]->type == expr->type &&
      (callee->name == "min" || callee->name == "max") && callee->is_cheap) {
    const Polynomial chosen = opaque(expr, numbers).number;
    const int sign = callee->name == "min" ? 1 : -1;
    symbols_[chosen.atoms()[0]].facts = {(numbers[0] - chosen) * sign, (numbers[1] - chosen) * sign};
    return {chosen};
  }
  if (is_quiet && !has_pointers && !callee->has_body)
    return callee->touches_globals ? Value{unknown(along | kBlocks | kExchanged)} : opaque(expr, numbers);
  if (callee != nullptr && (callee->touches_globals || callee->has_body) && !is_quiet)
    record(Kind::kStore, expr, {.is_vague = true}, 0, expr);
  Value result{
      unknown(along | (callee != nullptr && (callee->has_body || callee->touches_globals) ? kAnything : 0U)),
      {.is_vague = ir::is_pointer(expr->type)}};
  for (std::size_t i = 0; i < given.size(); ++i) {
    const ExprPtr& operand = expr->operands[i];
    if (!ir::is_pointer(operand->type)) continue;
    Address target = given[i].target;
    if (!takes_by_reference(expr, i) && !target.offsets.empty()) target.offsets.back() = unknown(kAnything);
    // The runtime's stacks and rows hand out parts of themselves.
    const std::string& wrapper = operand->type->element->wrapper;
    if (i == 0 && callee == nullptr && (wrapper == "ad::Stack" || wrapper == "ad::Row")) {
      result.target = target;
      result.target.offsets.push_back(result.number);
    }
    record(is_quiet || operand->type->const_element ? Kind::kLoad : Kind::kStore, ir::deref(operand), target,
           0, expr);
  }
  return result;
}

AccessFinder::Value AccessFinder::value(const ExprPtr& expr) {
  if (std::int64_t number = 0; ir::integer_value(expr, number)) return {number};
  const std::vector<ExprPtr>& operands = expr->operands;
  switch (expr->kind) {
    case ExprKind::kVariable:
      return variable(expr);
    case ExprKind::kField:
    case ExprKind::kElement:
    case ExprKind::kDeref:
      return load(expr);
    case ExprKind::kSize: {
      const Address vector = address(operands[0]);
      if (state_.values.contains(vector.root) || vector.is_vague) return {unknown(kAnything)};
      const bool is_named = found_.varies(vector) == 0 && calls_.empty();
      return {symbols_.function_of("size" + key_of(vector.root), vector.offsets,
                                   {.expr = is_named ? expr : nullptr, .is_natural = true})};
    }
    case ExprKind::kAddressOf:
      return {0, address(operands[0])};
    case ExprKind::kBinary:
      return arithmetic(expr);
    case ExprKind::kCall:
      return call(expr);
    case ExprKind::kMove:
      write(operands[0], Kind::kStore, {});
      return value(operands[0]);
    default:
      break;
  }
  if (expr->kind == ExprKind::kCast && expr->text != "get" &&
      (ir::is_pointer(expr->type) || (is_index(expr->type) && is_index(operands[0]->type))))
    return value(operands[0]);
  const bool is_view = expr->kind == ExprKind::kConstruct && ir::is_pointer(expr->type) &&
                       !operands.empty() && ir::is_pointer(operands[0]->type);
  if (expr->kind == ExprKind::kUnary && expr->text == "-" && is_index(expr->type))
    return {value(operands[0]).number * -1};
  std::vector<Polynomial> numbers;
  Value result;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Facts facts = facts_;
    const std::size_t guards = guards_.size();
    const bool is_arm = expr->kind == ExprKind::kSelect && i > 0;
    if (is_arm) assume(operands[0], i == 1);
    const Value operand = value(operands[i]);
    numbers.push_back(ir::is_pointer(operands[i]->type) ? unknown(varies(operand)) : operand.number);
    if (is_view ? i == 0 : operand.target.root != nullptr) result.target = operand.target;
    if (is_arm) facts_ = facts;
    guards_.resize(guards);
  }
  result.number = opaque(expr, numbers).number;
  if (!ir::is_pointer(expr->type)) return {result.number};
  if (!is_view) result.target.is_vague = expr->kind != ExprKind::kLiteral;
  return result;
}

void AccessFinder::assume(const ExprPtr& condition, bool holds) {
  const std::string& op = condition->text;
  const std::vector<ExprPtr>& operands = condition->operands;
  if (condition->kind == ExprKind::kUnary && op == "!") return assume(operands[0], !holds);
  if (condition->kind == ExprKind::kBinary && op == (holds ? "&&" : "||")) {
    assume(operands[0], holds);
    return assume(operands[1], holds);
  }
  const bool was_recording = std::exchange(is_recording_, false);
  const bool orders = op == "<" || op == "<=" || op == ">" || op == ">=";
  bool is_told = false;
  if (condition->kind == ExprKind::kBinary && is_index(operands[0]->type) && is_index(operands[1]->type)) {
    Polynomial small = value(operands[0]).number;
    Polynomial large = value(operands[1]).number;
    if (op == (holds ? "==" : "!=")) facts_.zeros.push_back(large - small);
    if ((op[0] == '>') == holds) std::swap(small, large);
    // A negative number is large once it is unsigned.
    is_told = orders && (!operands[0]->type->is_unsigned || symbols_.varies(large) == 0 ||
                         symbols_.is_natural(large, facts_));
    if (is_told)
      guards_.push_back(facts_.naturals.emplace_back(large - small - ((op.size() == 1) == holds ? 1 : 0)));
  }
  if (!is_told) guards_.push_back(value(condition).number);
  is_recording_ = was_recording;
}

}  // namespace adtool::analysis
