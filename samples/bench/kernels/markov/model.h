// The log-likelihood of a sequence under a hidden Markov model, by the scaled forward algorithm.
#pragma once

#include <cmath>
#include <vector>

struct Problem {
  int states, symbols;
  std::vector<int> sequence;

  int inputs() const { return states * (states + symbols); }
};

inline Problem make_problem(int scale) {
  Problem p{32, 8, {}};
  for (int t = 0; t < 1500 * scale; ++t) p.sequence.push_back(t * t % 11 % p.symbols);
  return p;
}

inline double f(const double* x, const Problem& p) {
  const int n = p.states;
  std::vector<double> weights(p.inputs());
  for (int i = 0; i < p.inputs(); ++i) weights[i] = std::exp(x[i]);
  std::vector<double> belief(n, 1.0 / n), next(n);
  double log_likelihood = 0;
  for (const int symbol : p.sequence) {
    double total = 0;
    for (int j = 0; j < n; ++j) {
      double arriving = 0;
      for (int i = 0; i < n; ++i) arriving += belief[i] * weights[j * n + i];
      next[j] = arriving * weights[(n + symbol) * n + j];
      total += next[j];
    }
    for (int j = 0; j < n; ++j) belief[j] = next[j] / total;
    log_likelihood += std::log(total);
  }
  return log_likelihood;
}
