// Returns, breaks and continues leave nested loops, and a do loop.
#pragma once

inline double search(const double* x) {
  double r = 1;
  for (int i = 0; i < 4; ++i) {
    int j = 0;
    do {
      if (j == i) continue;
      if (x[j] < 0) {
        r *= 0.5;
        if (r < 0) break;
      }
      r = r * x[j] + x[i];
      if (r > 3) return r * r;
    } while (++j < 4);
    r -= 0.1 * r * r;
  }
  return r;
}
inline double f(const double* x) {
  return search(x) + x[0];
}
