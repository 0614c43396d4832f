// Variables in the style of C: some start afresh in each iteration, and some carry a value on.
#pragma once

#include <cmath>

inline double f(const double* x) {
  int i, j, k;
  double sum = 0, term, carried = x[0], kept, seen = 1, stepped = 1;
  const double* row;
  for (i = 0; i < 3; i++) {
    row = x + i;
    term = 0;
    for (j = 0; j < 2; j++) term += row[j] * carried;
    if (i == 1) term = std::sin(x[3]);
    sum += std::cos(term) * seen;
    carried = std::sin(x[i]);
    kept = term * x[1];
    if (i > 0) seen = x[2] * i;
  }
  for (i = 0; i < 4; i++) {
    if (x[i] < 0) break;
  }
  for (k = 0; k < 3; k++, sum += stepped) stepped = std::sin(x[k] * i);
  for (j = 0; j < 2; j++) {
    term = x[j];
    for (i = j; i < 2; i++) {
      sum += term * k;
      term = std::sin(x[i + 1]);
    }
  }
  return sum * kept + j;
}
