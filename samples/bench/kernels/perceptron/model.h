// The cross-entropy of a perceptron with one hidden layer, over a batch.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

struct Problem {
  int features, hidden, classes, count;
  std::vector<double> samples;

  int inputs() const { return hidden * (features + 1) + classes * (hidden + 1); }
};

inline Problem make_problem(int scale) {
  Problem p{64, 96, 10, 300 * scale, {}};
  for (int i = 0; i < p.count * p.features; ++i) p.samples.push_back(std::sin(0.23 * i));
  return p;
}

// Each row of `weights` ends with its bias.
inline std::vector<double> dense(const double* weights, const double* in, int rows, int columns) {
  std::vector<double> out(rows);
  for (int r = 0; r < rows; ++r) {
    out[r] = weights[r * (columns + 1) + columns];
    for (int c = 0; c < columns; ++c) out[r] += weights[r * (columns + 1) + c] * in[c];
  }
  return out;
}

inline double f(const double* x, const Problem& p) {
  const double* second = x + p.hidden * (p.features + 1);
  double loss = 0;
  for (int n = 0; n < p.count; ++n) {
    std::vector<double> hidden = dense(x, &p.samples[n * p.features], p.hidden, p.features);
    for (double& h : hidden) h = std::tanh(h);
    const std::vector<double> logits = dense(second, hidden.data(), p.classes, p.hidden);
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit);
    loss += std::log(sum) - logits[n % p.classes];
  }
  return loss / p.count;
}
