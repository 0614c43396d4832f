#include "adtool/analysis/polynomial.h"

#include <algorithm>

#include "adtool/ir/function.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;

namespace {

// Larger products stay atoms.
constexpr std::size_t kMostTerms = 64;

bool is_index(const ir::Type* type) {
  return type->kind == ir::TypeKind::kDiscrete && type->bytes >= sizeof(int);
}

// Modulo 2^64, as the widest index type computes.
std::int64_t wrapped(std::uint64_t value) {
  return static_cast<std::int64_t>(value);
}

}  // namespace

Polynomial::Polynomial(std::int64_t constant) {
  add({}, constant);
}

Polynomial Polynomial::atom(int id) {
  Polynomial single;
  single.add({id}, 1);
  return single;
}

Polynomial Polynomial::term(const std::vector<int>& sorted_factors, std::int64_t coefficient) {
  Polynomial single;
  single.add(sorted_factors, coefficient);
  return single;
}

std::optional<Polynomial> Polynomial::over(const Polynomial& divisor) const {
  for (const auto& [leading, scale] : divisor.terms_) {
    Polynomial quotient;
    for (const auto& [factors, coefficient] : terms_) {
      if ((scale != -1 && coefficient % scale != 0) || !std::ranges::includes(factors, leading)) continue;
      std::vector<int> rest;
      std::ranges::set_difference(factors, leading, std::back_inserter(rest));
      quotient.add(rest,
                   scale == -1 ? wrapped(-static_cast<std::uint64_t>(coefficient)) : coefficient / scale);
    }
    if (quotient * divisor == *this) return quotient;
  }
  return std::nullopt;
}

void Polynomial::add(const std::vector<int>& factors, std::int64_t coefficient) {
  std::int64_t& sum = terms_[factors];
  sum = wrapped(static_cast<std::uint64_t>(sum) + coefficient);
  if (sum == 0) terms_.erase(factors);
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [factors, coefficient] : b.terms_) a.add(factors, coefficient);
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial product;
  for (const auto& [left, x] : a.terms_) {
    for (const auto& [right, y] : b.terms_) {
      std::vector<int> factors;
      std::ranges::merge(left, right, std::back_inserter(factors));
      product.add(factors, wrapped(static_cast<std::uint64_t>(x) * y));
    }
  }
  return product;
}

std::optional<std::int64_t> Polynomial::constant() const {
  if (terms_.empty()) return 0;
  if (terms_.size() > 1 || !terms_.begin()->first.empty()) return std::nullopt;
  return terms_.begin()->second;
}

std::vector<int> Polynomial::atoms() const {
  std::vector<int> found;
  for (const auto& [factors, coefficient] : terms_) found.insert(found.end(), factors.begin(), factors.end());
  return found;
}

std::optional<Polynomial> Polynomial::slope(int id) const {
  Polynomial found;
  for (const auto& [factors, coefficient] : terms_) {
    std::vector<int> others = factors;
    const std::size_t degree = std::erase(others, id);
    if (degree > 1) return std::nullopt;
    if (degree == 1) found.add(others, coefficient);
  }
  return found;
}

Polynomial Polynomial::with(int id, const Polynomial& value) const {
  Polynomial sum;
  for (const auto& [factors, coefficient] : terms_) {
    Polynomial term = coefficient;
    for (const int factor : factors) term = term * (factor == id ? value : atom(factor));
    sum = sum + term;
  }
  return sum;
}

int Atoms::id(const ExprPtr& expr) {
  for (auto [known, end] = by_hash_.equal_range(expr->hash); known != end; ++known) {
    if (ir::equal(exprs_[known->second], expr)) return known->second;
  }
  exprs_.push_back(expr);
  return by_hash_.emplace(expr->hash, static_cast<int>(exprs_.size()) - 1)->second;
}

Polynomial Atoms::polynomial(const ExprPtr& integer) {
  const std::vector<ExprPtr>& operands = integer->operands;
  if (std::int64_t value = 0; ir::integer_value(integer, value)) return value;
  if (!is_index(integer->type)) return Polynomial::atom(id(integer));
  if (integer->kind == ExprKind::kCast && is_index(operands[0]->type)) return polynomial(operands[0]);
  if (integer->kind == ExprKind::kUnary && integer->text == "-") return polynomial(operands[0]) * -1;
  const std::string& op = integer->text;
  if (integer->kind == ExprKind::kBinary && (op == "+" || op == "-" || op == "*") &&
      !ir::is_pointer(operands[0]->type)) {
    const Polynomial left = polynomial(operands[0]);
    const Polynomial right = polynomial(operands[1]);
    if (op != "*") return op == "+" ? left + right : left - right;
    if (left.size() * right.size() <= kMostTerms) return left * right;
  }
  return Polynomial::atom(id(integer));
}

ExprPtr inlined_index(const ExprPtr& call) {
  if (!ir::is_call(call) || call->callee == nullptr || !is_index(call->type)) return nullptr;
  const ir::Function& callee = *call->callee;
  if (!callee.is_cheap || callee.body.size() != 1 || callee.body[0].kind != ir::StatementKind::kReturn)
    return nullptr;
  return ir::rewrite(callee.body[0].value, [&](const ExprPtr& node) -> ExprPtr {
    const auto found = std::ranges::find(callee.parameters, node->variable);
    return found == callee.parameters.end() ? nullptr : call->operands[found - callee.parameters.begin()];
  });
}

}  // namespace adtool::analysis
