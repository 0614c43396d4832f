// Elements enter and leave the middle of a vector.
#pragma once

#include <vector>

struct Item {
  Item(double v, int w) : value(v * w) {}
  double value;
};
inline double f(const double* x) {
  std::vector<double> v{x[0], x[1]};
  v.reserve(9);
  v.insert(v.begin() + 1, x[2] * x[0]);
  v.insert(v.end(), x + 2, x + 4);
  v.erase(v.begin());
  std::vector<Item> items;
  for (int i : {1, 2}) items.emplace_back(v[i], i + 1);
  double r = 0;
  for (double e : {v[0], v[3] * 2}) r += e * e;
  return r * items[0].value + items.back().value * v[0];
}
