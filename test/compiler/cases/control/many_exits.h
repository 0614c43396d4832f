// More early exits in one block than the compiler nests, with variables that live across them.
#pragma once

#include <cmath>

#define LEAVE(how)                     \
  r = std::sin(r) * x[1] + 0.3 * x[2]; \
  if (++count == last) how
#define SIX_TIMES(how) \
  LEAVE(how);          \
  LEAVE(how);          \
  LEAVE(how);          \
  LEAVE(how);          \
  LEAVE(how);          \
  LEAVE(how)

inline double until(const double* x, int last) {
  double r = x[0];
  int count = 0;
  SIX_TIMES(return r * r);
  const double early = r * x[3];
  double changed = r;
  SIX_TIMES(return r * early);
  double pair[2] = {r, early};
  changed *= r;
  SIX_TIMES(return r * pair[0]);
  for (int i = 0; i < 2; ++i) {
    const double start = r;
    SIX_TIMES(break);
    const double middle = r * start;
    SIX_TIMES(continue);
    SIX_TIMES(return r * middle);
    r *= middle;
  }
  return r * early + changed * pair[1];
}

inline double f(const double* x) {
  double sum = 0;
  for (int last = 1; last < 60; last += 3) sum += 0.1 * until(x, last);
  return sum;
}
