// Decides whether arrays of one graph are equal over the reals, by the cheapest method that can.
#pragma once

#include "divergence.h"
#include "evaluation.h"
#include "normal_form.h"

namespace ad::detail::verify::structure {

class Prover {
 public:
  Prover(const Graph& graph, std::uint64_t seed)
      : graph_(graph),
        field_(seed),
        forms_(graph, field_),
        reals_(graph),
        residues_(graph, &field_, &reals_) {}

  // False if no proof was found, which does not show that they differ.
  bool are_equal(Id a, Id b);
  // On the example, in float64. Null if that is too much work.
  const std::vector<double>* values_of(Id array);
  // Works for every array in those traces. With `by_value` it goes by the example's numbers where it can, and
  // so also matches what is equal but has no proof.
  std::function<Signature(Id)> signatures(const Trace& a, const Trace& b, bool by_value);

  // Of the proofs so far: the last resort that one of them needed, and a bound on the chance that one is
  // wrong.
  [[nodiscard]] const char* method() const { return method_; }
  [[nodiscard]] double error_chance() const { return error_chance_; }
  // Why a method gave up, if one did.
  [[nodiscard]] const std::string& limit() const { return limit_; }

 private:
  bool accept(const char* method, double values);

  const Graph& graph_;
  Field field_;
  NormalForms forms_;
  Evaluation<double> reals_;
  Evaluation<Residue> residues_;
  const char* method_ = "identity";
  double error_chance_ = 0;
  std::string limit_;
};

}  // namespace ad::detail::verify::structure
