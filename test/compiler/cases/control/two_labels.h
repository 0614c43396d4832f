// Two gotos cross, and a guard protects an index.
#pragma once

inline double f(const double* x) {
  double r = x[0], v[4] = {x[0], x[1], x[2], x[3]};
  for (int i = 0; i < 6; ++i) {
    r += i < 4 && v[i] > 0 ? v[i] * r : 0.5;
    v[i % 4] *= 0.9;
  }
  if (x[1] < 0) goto middle;
  r *= x[1];
  if (x[2] < 0) goto end;
  r *= r;
middle:
  r = r * x[2] + 1;
end:
  return r * x[3];
}
