// A field and a method are chosen at run time.
#pragma once

struct P {
  double a, b;
  double sum() const { return a + b * b; }
  double prod() const { return a * b; }
};

inline double f(const double* x) {
  P p{x[0], x[1]};
  double P::* m = x[0] > 0 ? &P::a : &P::b;
  p.*m *= x[2];
  auto fn = x[1] > 0 ? &P::sum : &P::prod;
  return (p.*fn)() * x[3];
}
