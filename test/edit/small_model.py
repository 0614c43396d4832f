"""A small model in plain C++, and a project that starts with it."""

from project import Project

MODEL = """#pragma once
#include <ad/annotations.h>

#include <cmath>

constexpr double kScale = 3;

inline double unrelated(double x) { return x + 1; }

inline double inner(double x) {
  double y = x;
  for (int i = 0; i < 3; ++i) y = std::sin(y) * 2;
  return y;
}

// The entry.
AD_DIFFERENTIABLE inline double f(double a, double b) {
  const double u = inner(a);
  const double v = std::exp(b) * kScale;
  return u * v;
}
"""
MAIN = """#include <cstdio>
#include "model.ad.h"
#include "model.h"
int main() {
  double d_a = 0, d_b = 0;
  f_grad(0.5, 0.25, d_a, d_b);
  std::printf("%g %g %g %g", d_a, (f(0.5 + 1e-6, 0.25) - f(0.5 - 1e-6, 0.25)) / 2e-6,
              d_b, (f(0.5, 0.25 + 1e-6) - f(0.5, 0.25 - 1e-6)) / 2e-6);
}
"""
SOURCE = "ad/model.ad.cpp"
HEADER = "ad/model.ad.h"


class SmallProject(Project):
    def setUp(self):
        super().setUp()
        self.write("model.h", MODEL)

    def edit(self):
        """A right edit, to the statement that reverses v."""
        self.replace(SOURCE, "d_b += ", "d_b += /* mine */ 1.0 * ")

    def change_another_statement(self):
        self.replace("model.h", "std::sin(y) * 2", "std::tanh(y) * std::cos(y)")

    def change_the_same_statement(self):
        self.replace("model.h", "std::exp(b)", "std::sin(b)")

    def expect_right_gradient(self, *arguments, source=SOURCE):
        self.write("main.cpp", MAIN)
        self.compile("-Wall", "-Wextra", "-Werror", "-I", "ad", *arguments, "main.cpp", source, "-o", "main")
        d_a, slope_a, d_b, slope_b = map(float, self.call("./main").split())
        self.assertAlmostEqual(d_a, slope_a, delta=1e-4 * abs(slope_a))
        self.assertAlmostEqual(d_b, slope_b, delta=1e-4 * abs(slope_b))
