// A class has begin and end.
#pragma once

#include <array>

struct Triple {
  double items[3];
  double* begin() { return items; }
  double* end() { return items + 3; }
};
struct Nested {
  Triple t;
  std::array<double, 2> more;
};
inline double f(const double* x) {
  Nested n{{{x[0], x[1], x[2]}}, {x[3], 2}};
  double r = 1;
  for (double& e : n.t) {
    e *= r;
    r += e;
  }
  auto [a, b] = n.more;
  return r * a * b + n.t.items[1];
}
