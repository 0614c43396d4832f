// Index arithmetic in a normal form, so that two spellings of one index compare equal.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "adtool/ir/expr.h"

namespace adtool::analysis {

// A sum of products of atoms, over the integers. Indices are taken not to overflow.
class Polynomial {
 public:
  Polynomial(std::int64_t constant = 0);  // NOLINT(google-explicit-constructor): numbers are polynomials
  static Polynomial atom(int id);
  static Polynomial term(const std::vector<int>& sorted_factors, std::int64_t coefficient);

  friend Polynomial operator+(Polynomial a, const Polynomial& b);
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return a + b * -1; }
  auto operator<=>(const Polynomial&) const = default;

  [[nodiscard]] std::optional<std::int64_t> constant() const;
  [[nodiscard]] std::vector<int> atoms() const;
  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  [[nodiscard]] const std::map<std::vector<int>, std::int64_t>& terms() const { return terms_; }
  // The polynomial that gives this one when multiplied by `divisor`, if a single term of that tells it.
  [[nodiscard]] std::optional<Polynomial> over(const Polynomial& divisor) const;
  // How much it grows when the atom grows by one, if it is linear in that atom.
  [[nodiscard]] std::optional<Polynomial> slope(int id) const;
  [[nodiscard]] Polynomial with(int id, const Polynomial& value) const;

 private:
  void add(const std::vector<int>& factors, std::int64_t coefficient);

  std::map<std::vector<int>, std::int64_t> terms_;
};

// Numbers the expressions that a polynomial cannot look into.
class Atoms {
 public:
  int id(const ir::ExprPtr& expr);
  [[nodiscard]] const ir::ExprPtr& operator[](int id) const { return exprs_[id]; }
  Polynomial polynomial(const ir::ExprPtr& integer);

 private:
  std::vector<ir::ExprPtr> exprs_;
  std::unordered_multimap<std::size_t, int> by_hash_;
};

// The value of a call of a function that only returns an integer expression, or null.
ir::ExprPtr inlined_index(const ir::ExprPtr& call);

}  // namespace adtool::analysis
