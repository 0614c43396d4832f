// A functor and a mutable lambda keep state between calls.
#pragma once

struct Smoother {
  double level, rate;
  double operator()(double v) { return level += rate * (v - level); }
};
template <class G>
double feed(G g, const double* x) {
  double last = 0;
  for (int i = 0; i < 4; ++i) last = g(x[i]);
  return last;
}
inline double f(const double* x) {
  auto running = [total = x[0]](auto v) mutable {
    total *= v;
    return total;
  };
  running(x[1]);
  return feed(Smoother{x[2], 0.3 * x[3]}, x) * feed(running, x) + running(2);
}
