// The Monte Carlo price of an Asian call, whose volatilities at each date are the inputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

struct Problem {
  int dates, paths;
  std::vector<double> shocks;

  int inputs() const { return dates; }
};

inline Problem make_problem(int scale) {
  Problem p{64, 3000 * scale, {}};
  for (int i = 0; i < 4099; ++i) p.shocks.push_back(1.4 * std::sin(0.9 * i * i));
  return p;
}

inline double payoff(const double* x, const Problem& p, int path) {
  const double dt = 1.0 / p.dates;
  const double* shocks = &p.shocks[path % (p.shocks.size() - p.dates)];
  double spot = 100, sum = 0;
  for (int t = 0; t < p.dates; ++t) {
    const double volatility = 0.3 + x[t];
    spot *= std::exp((0.02 - volatility * volatility / 2) * dt + volatility * std::sqrt(dt) * shocks[t]);
    sum += spot;
  }
  return std::max(sum / p.dates - 95, 0.0);
}

inline double f(const double* x, const Problem& p) {
  double total = 0;
  for (int path = 0; path < p.paths; ++path) total += payoff(x, p, path);
  return std::exp(-0.02) * total / p.paths;
}
