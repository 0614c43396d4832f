// A sum with fall-through, and a `continue` inside a switch.
#pragma once

#include <cmath>

inline double f(const double* x) {
  double s = 0;
  for (int i = 0; i < 7; ++i) {
    switch (i % 4) {
      case 0:
        s += std::sin(x[0] * i);
      case 1:
        s -= std::cos(x[1]);
        break;
      case 2:
        continue;
      default:
        s += x[2] / (2 + x[3] * x[3]);
    }
    s += std::tanh(x[i % 4]);
  }
  return s;
}
