// Arithmetic that builds a graph in place of computing.
#pragma once

#include "graph.h"

namespace ad::detail::verify::structure {

// A node, or a number that has not met a graph yet. One operand of each operation must be a node.
class Term {
 public:
  Term(double number) : number_(number) {}
  Term(Graph& graph, Id id) : graph_(&graph), id_(id) {}

  [[nodiscard]] Id id_in(Graph& graph) const { return graph_ != nullptr ? id_ : graph.constant(number_); }

  // The elements at those strides.
  [[nodiscard]] Term at(const std::vector<Mode>& modes, Count offset = 0) const {
    return {*graph_, graph_->view(id_, {offset, modes})};
  }
  // Each element `times` times over.
  [[nodiscard]] Term repeated(Count times) const { return at({{(*graph_)[id_].count, 1}, {times, 0}}); }
  // The whole `times` times over.
  [[nodiscard]] Term tiled(Count times) const { return at({{times, 0}, {(*graph_)[id_].count, 1}}); }
  [[nodiscard]] Term reduced(Op op, Count length) const { return {*graph_, graph_->reduce(op, id_, length)}; }
  [[nodiscard]] Term summed(Count length) const { return reduced(Op::kSum, length); }

  friend Term apply(Op op, const Term& a) { return {*a.graph_, a.graph_->apply(op, a.id_)}; }
  friend Term apply(Op op, const Term& a, const Term& b) {
    Graph& graph = a.graph_ != nullptr ? *a.graph_ : *b.graph_;
    const Id first = a.id_in(graph);
    return {graph, graph.apply(op, first, b.id_in(graph))};
  }
  friend Term select(const Term& condition, const Term& a, const Term& b) {
    Graph& graph = *condition.graph_;
    const Id first = a.id_in(graph);
    return {graph, graph.apply(Op::kSelect, condition.id_, first, b.id_in(graph))};
  }

  friend Term operator+(const Term& a, const Term& b) { return apply(Op::kAdd, a, b); }
  friend Term operator*(const Term& a, const Term& b) { return apply(Op::kMul, a, b); }
  friend Term operator-(const Term& a) { return a.graph_ != nullptr ? a * -1 : Term(-a.number_); }
  friend Term operator-(const Term& a, const Term& b) { return a + -b; }
  friend Term operator/(const Term& a, const Term& b) {
    Graph& graph = a.graph_ != nullptr ? *a.graph_ : *b.graph_;
    return a * apply(Op::kInverse, Term(graph, b.id_in(graph)));
  }
  friend Term less(const Term& a, const Term& b) { return apply(Op::kLess, a, b); }
  friend Term same(const Term& a, const Term& b) { return apply(Op::kEqual, a, b); }
  friend Term exp(const Term& a) { return apply(Op::kExp, a); }
  friend Term log(const Term& a) { return apply(Op::kLog, a); }
  friend Term sqrt(const Term& a) { return apply(Op::kSqrt, a); }

 private:
  Graph* graph_ = nullptr;
  Id id_ = kNoId;
  double number_ = 0;
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

}  // namespace ad::detail::verify::structure
