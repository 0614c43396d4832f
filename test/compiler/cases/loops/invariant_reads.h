// Inner loops that read one element again and again, which may not be there when they do not.
#pragma once

#include <cmath>
#include <vector>

struct Vec {
  double x, y;
};

inline double cross(const Vec& a, const Vec& b) {
  return a.x * b.y - a.y * b.x;
}

inline double pair_sum(const Vec* pair) {
  return pair[0].x * pair[1].y;
}

inline double sweep(const std::vector<double>& v, const std::vector<Vec>& at, const double& gain, int n) {
  double sum = 0;
  for (int i = 0; i < n + 3; ++i) {
    for (int j = i; j < n; ++j) sum = std::sin(sum + v[i] * v[j] * gain + cross(at[i], at[j]));
    for (int j = 0; j < n; ++j) {
      if (i + 1 < n) sum = std::sin(sum + v[i + 1] * at[i].x * cross(at[i + 1], at[j]) + pair_sum(&at[i]));
    }
  }
  return sum;
}

inline double f(const double* x) {
  const std::vector<double> v = {0.3 * x[0], 0.3 * x[1], 0.3 * x[2]};
  const std::vector<Vec> at = {{v[0], x[3] / 4}, {v[1], v[2]}, {x[3] / 4, 0.2}};
  return sweep(v, at, v[1], 3);
}
