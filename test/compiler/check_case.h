// Compares the derivatives of one `double f(const double* x)` of four inputs with finite differences.
#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

namespace check {

using Point = std::array<double, 4>;

struct Case {
  const char* name;
  double (*f)(const double*);
  double (*grad)(const double*, double*);
  double (*jvp)(const double*, const double*, double&);
  double (*hvp)(const double*, const double*, double*);
  std::vector<Point> points;
  std::vector<Point> gradients;  // exact ones, where differences do not serve
  long (*effects)();             // a counter that a derivative has to advance as `f` does
};

inline int failures = 0;

inline void expect(const Case& of, const char* what, double got, double wanted, double tolerance) {
  if (std::fabs(got - wanted) <= tolerance * std::fmax(1.0, std::fabs(wanted))) return;
  std::printf("%s: %s is %.12g, expected %.12g\n", of.name, what, got, wanted);
  ++failures;
}

// A fourth-order central difference.
template <class F>
double slope(const F& f, const Point& x, const Point& along, double step) {
  const auto at = [&](double steps) {
    Point moved = x;
    for (int i = 0; i < 4; ++i) moved[i] += steps * step * along[i];
    return f(moved);
  };
  return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
}

inline void check_at(const Case& of, const Point& x, const Point* exact) {
  constexpr Point kDirection = {0.3, -0.7, 0.5, 1.1};
  constexpr Point kStart = {0.25, -0.5, 1.0, 2.0};  // not zero, so that `=` for `+=` shows
  const auto value = [&](const Point& at) { return of.f(at.data()); };
  const auto partial = [&](const Point& at, int i, double step) {
    Point axis{};
    axis[i] = 1;
    return slope(value, at, axis, step);
  };
  const auto like_f = [&](const auto& call) {
    const long before = of.effects();
    const double wanted = value(x);
    const long between = of.effects();
    expect(of, "the value", call(), wanted, 1e-12);
    expect(of, "the number of effects", static_cast<double>(of.effects() - between),
           static_cast<double>(between - before), 0);
  };
  Point gradient{};
  for (int i = 0; i < 4; ++i) gradient[i] = exact != nullptr ? (*exact)[i] : partial(x, i, 1e-5);

  Point sum = kStart;
  for (int calls = 1; calls <= 2; ++calls) {
    like_f([&] { return of.grad(x.data(), sum.data()); });
    for (int i = 0; i < 4; ++i) expect(of, "a partial", (sum[i] - kStart[i]) / calls, gradient[i], 1e-6);
  }

  double tangent = 7;
  like_f([&] { return of.jvp(x.data(), kDirection.data(), tangent); });
  for (int i = 0; i < 4; ++i) tangent -= kDirection[i] * gradient[i];
  expect(of, "the tangent's error", tangent, 0, 1e-6 * std::fmax(1.0, std::fabs(value(x))));

  sum = kStart;
  like_f([&] { return of.hvp(x.data(), kDirection.data(), sum.data()); });
  for (int i = 0; i < 4 && exact == nullptr; ++i) {
    const double curvature =
        slope([&](const Point& at) { return partial(at, i, 3e-4); }, x, kDirection, 3e-4);
    expect(of, "a Hessian-vector product", sum[i] - kStart[i], curvature, 1e-4);
  }
}

inline void run(const Case& of) {
  for (std::size_t i = 0; i < of.points.size(); ++i)
    check_at(of, of.points[i], of.gradients.empty() ? nullptr : &of.gradients[i]);
}

}  // namespace check
