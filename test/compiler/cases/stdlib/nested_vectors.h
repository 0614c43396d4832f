// Vectors of vectors are filled, returned, moved and resized.
#pragma once

#include <utility>
#include <vector>

using Rows = std::vector<std::vector<double>>;
inline Rows outer(const std::vector<double>& a, std::vector<double> b) {
  Rows rows;
  b[0] *= 2;
  for (double e : a) {
    std::vector<double> row;
    for (double g : b) row.push_back(e * g);
    rows.push_back(std::move(row));
    if (e > 1.5) return rows;
  }
  return rows;
}
inline double f(const double* x) {
  std::vector<double> a(x, x + 3);
  Rows m = outer(a, {x[3], x[0]}), n(2, std::vector<double>(2, x[1]));
  n[1] = m.back();
  m.clear();
  a.resize(5, x[2]);
  a.resize(4);
  n[0].emplace_back(a[3]);
  std::swap(m, n);
  return m[0][2] * m[1][0] * m[0][1] + m[1][1] * a[0];
}
