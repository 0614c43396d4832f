// Loops that keep the best candidate, in each way of writing that.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

inline double f(const double* x) {
  double result = 0;
  for (int round = 0; round < 3; ++round) {
    std::vector<double> v(5);
    for (int i = 0; i < 5; ++i) v[i] = std::sin(x[i % 4] * (i + round + 1));
    double top = x[3], bottom = v[0], chosen = 0.3 * x[0], last = x[1], moving = -2;
    int where = -1;
    for (const double each : v) top = std::max(top, each);
    for (int i = 4; i > 0; --i) bottom = std::fmin(v[i], bottom);
    for (int i = 0; i < 4; ++i) chosen = x[i] > chosen ? x[i] : chosen;
    for (int i = 0; i < 5; i += 2) {
      if (v[i] > 0.9) {
        last = v[4 - i];
        where = i;
      }
    }
    for (int i = 0; i < 4; ++i) {
      if (v[i] > moving) moving = v[i];
      v[i] *= 2;
    }
    result = std::sin(result) + top * bottom + chosen * last * where + moving;
  }
  return result;
}
