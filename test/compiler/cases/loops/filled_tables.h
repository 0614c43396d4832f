// Tables that are filled in order, and ones whose cells a later iteration writes again.
#pragma once

#include <cmath>
#include <vector>

inline double fill(const double* x, int n) {
  const int row = n + 1;
  std::vector<double> table(row * row, x[0]), ahead(row + 1, x[1]), lapped(3 * row, x[2]), twice(row);
  for (int i = 1; i <= n; ++i) {
    double* cells = &table[i * row];
    for (int j = 1; j <= n; ++j)
      cells[j] = std::sin(cells[j - 1] * cells[j - row] + cells[j - row - 1] * x[3]);
  }
  for (int i = 0; i < row; ++i) ahead[i] = std::exp(0.1 * ahead[i + 1] * ahead[i]);
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < n; ++j) lapped[i * 2 + j] = std::tanh(lapped[i * 2 + j] + x[j % 4]);
  }
  double sum = 0;
  for (int i = 0; i < row; ++i) {
    twice[i] = std::exp(0.1 * x[i % 4]);
    sum += twice[i] * twice[i];
    twice[i] *= x[0];
  }
  for (int i = 0; i < row; ++i) sum += table[n * row + i] * ahead[i] + lapped[i] * twice[i];
  return sum;
}

inline double f(const double* x) {
  return std::sin(0.1 * fill(x, 5));
}
