// Numbers that carry four partial derivatives: an oracle that shares nothing with the compiler.
#pragma once

#include <array>
#include <cmath>
#include <compare>
#include <cstdio>

namespace dual {

struct Real {
  Real(double number = 0) : value(number) {}

  double value;
  std::array<double, 4> slopes{};
};

inline Real chain(double value, const Real& a, double by_a, const Real& b = {}, double by_b = 0) {
  Real result(value);
  for (int i = 0; i < 4; ++i) result.slopes[i] = by_a * a.slopes[i] + by_b * b.slopes[i];
  return result;
}

inline Real operator+(const Real& a, const Real& b) {
  return chain(a.value + b.value, a, 1, b, 1);
}
inline Real operator-(const Real& a, const Real& b) {
  return chain(a.value - b.value, a, 1, b, -1);
}
inline Real operator-(const Real& a) {
  return chain(-a.value, a, -1);
}
inline Real operator*(const Real& a, const Real& b) {
  return chain(a.value * b.value, a, b.value, b, a.value);
}
inline Real operator/(const Real& a, const Real& b) {
  return chain(a.value / b.value, a, 1 / b.value, b, -a.value / (b.value * b.value));
}
inline Real& operator+=(Real& a, const Real& b) {
  return a = a + b;
}
inline Real& operator-=(Real& a, const Real& b) {
  return a = a - b;
}
inline Real& operator*=(Real& a, const Real& b) {
  return a = a * b;
}
inline std::partial_ordering operator<=>(const Real& a, const Real& b) {
  return a.value <=> b.value;
}
inline Real sin(const Real& a) {
  return chain(std::sin(a.value), a, std::cos(a.value));
}
inline Real exp(const Real& a) {
  return chain(std::exp(a.value), a, std::exp(a.value));
}

// Compares both modes with the same program on dual numbers. Returns the number of disagreements.
inline int compare(int seed, Real (*f)(const Real*), double (*grad)(const double*, double*),
                   double (*jvp)(const double*, const double*, double&)) {
  int failures = 0;
  for (const std::array<double, 4>& x :
       {std::array{0.71, -1.33, 2.13, 0.42}, std::array{-0.45, 1.17, 0.36, -1.72}}) {
    std::array<Real, 4> inputs;
    for (int i = 0; i < 4; ++i) {
      inputs[i] = x[i];
      inputs[i].slopes[i] = 1;
    }
    const Real wanted = f(inputs.data());
    double scale = 1;
    for (const double slope : wanted.slopes) scale += std::fabs(slope);
    const auto expect = [&](const char* what, double got, double expected) {
      if (std::fabs(got - expected) <= 1e-9 * (scale + std::fabs(expected))) return;
      std::printf("program %d: %s is %.12g, expected %.12g\n", seed, what, got, expected);
      ++failures;
    };
    std::array<double, 4> gradient{};
    expect("the value in reverse mode", grad(x.data(), gradient.data()), wanted.value);
    for (int i = 0; i < 4; ++i) {
      std::array<double, 4> axis{};
      axis[i] = 1;
      double tangent = 0;
      expect("the value in forward mode", jvp(x.data(), axis.data(), tangent), wanted.value);
      expect("an adjoint", gradient[i], wanted.slopes[i]);
      expect("a tangent", tangent, wanted.slopes[i]);
    }
  }
  return failures;
}

}  // namespace dual
