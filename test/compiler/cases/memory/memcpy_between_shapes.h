// Structs, rows and single numbers are copied as bytes.
#pragma once

#include <cstring>

struct P {
  double a, b, c;
};

inline double f(const double* x) {
  P p, q;
  double m[2][2], one;
  std::memcpy(&p, x, sizeof p);
  std::memset(&q, 0, sizeof q);
  q.a += p.b * p.c;
  std::memcpy(m, x, sizeof m);
  std::memcpy(&one, &m[1][1], sizeof(double));
  std::memcpy(m[0], m[1], sizeof m[0]);
  std::memmove(&m[0][1], &m[0][0], sizeof(double));
  return q.a * one + m[0][1] * p.a + q.b;
}
