// Functions hand out their static variables as work space.
#pragma once

#include <vector>

inline std::vector<double>& workspace() {
  static std::vector<double> w;
  return w;
}

inline double* row() {
  static double r[3];
  return r;
}

inline double f(const double* x) {
  auto& w = workspace();
  w.assign(x, x + 4);
  double* r = row();
  for (int i = 0; i < 3; ++i) r[i] = w[i] * w[i + 1];
  workspace()[0] *= row()[2];
  return w[0] * r[0];
}
