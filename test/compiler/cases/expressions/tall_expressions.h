// A product and a polynomial that are too tall to differentiate in one piece.
#pragma once

#define TEN_TIMES(step, v) step(step(step(step(step(step(step(step(step(step(v))))))))))
#define FACTOR(v) v * (1 + 0.01 * x[i])
#define HORNER(v) (0.5 + t * v)

inline double f(const double* x) {
  double r = x[3];
  for (int i = 0; i < 3; ++i) {
    const double t = 0.3 * x[i];
    r = TEN_TIMES(FACTOR, TEN_TIMES(FACTOR, TEN_TIMES(FACTOR, TEN_TIMES(FACTOR, r))));
    r += x[i] > 0 ? TEN_TIMES(HORNER, TEN_TIMES(HORNER, TEN_TIMES(HORNER, r))) : r;
  }
  return r;
}
