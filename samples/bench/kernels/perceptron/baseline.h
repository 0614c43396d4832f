// Backpropagates each sample right after scoring it.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  const int split = p.hidden * (p.features + 1);
  std::vector<double> d_hidden(p.hidden);
  double loss = 0;
  for (int n = 0; n < p.count; ++n) {
    const double* in = &p.samples[n * p.features];
    std::vector<double> hidden = dense(x, in, p.hidden, p.features);
    for (double& h : hidden) h = std::tanh(h);
    std::vector<double> logits = dense(x + split, hidden.data(), p.classes, p.hidden);
    loss -= logits[n % p.classes];
    double sum = 0;
    for (double& logit : logits) sum += logit = std::exp(logit);
    loss += std::log(sum);
    std::fill(d_hidden.begin(), d_hidden.end(), 0.0);
    for (int r = 0; r < p.classes; ++r) {
      const double d_logit = (logits[r] / sum - (r == n % p.classes ? 1 : 0)) / p.count;
      const int row = split + r * (p.hidden + 1);
      d_x[row + p.hidden] += d_logit;
      for (int c = 0; c < p.hidden; ++c) {
        d_x[row + c] += d_logit * hidden[c];
        d_hidden[c] += d_logit * x[row + c];
      }
    }
    for (int r = 0; r < p.hidden; ++r) {
      const double d_sum = d_hidden[r] * (1 - hidden[r] * hidden[r]);
      double* d_row = d_x + r * (p.features + 1);
      d_row[p.features] += d_sum;
      for (int c = 0; c < p.features; ++c) d_row[c] += d_sum * in[c];
    }
  }
  return loss / p.count;
}
