// Computes every element of a graph's arrays: in the field to decide equality, or in float64 on the example.
#pragma once

#include <vector>

#include "field.h"

namespace ad::detail::verify::structure {

// Keeps all that it has computed. `T` is double or Residue.
template <class T>
class Evaluation {
 public:
  // The field is used only for residues. With it, `reals` decides comparisons that depend on no symbol.
  explicit Evaluation(const Graph& graph, Field* field = nullptr, Evaluation<double>* reals = nullptr)
      : graph_(graph), field_(field), reals_(reals) {}

  // Throws OutOfReach, before it starts, if that would take the totals past their limits.
  void prepare(const std::vector<Id>& arrays);
  const std::vector<T>& operator[](Id array);
  [[nodiscard]] double values_computed() const { return elements_; }

 private:
  // The factors, where a sum is over products. Those need not be stored.
  [[nodiscard]] std::optional<std::array<Id, 2>> factors_of(const Node& node) const;
  [[nodiscard]] bool is_decided(Id array) const;
  [[nodiscard]] std::array<Id, 3> needs_of(Id array) const;
  std::vector<T> compute(Id array);
  std::vector<T> sum_products(const Node& node, const std::array<Id, 2>& factors);
  std::vector<T> apply(const Node& node);

  const Graph& graph_;
  Field* field_;
  Evaluation<double>* reals_;
  std::vector<std::vector<T>> values_;
  double elements_ = 0;
  double products_ = 0;
};

}  // namespace ad::detail::verify::structure
