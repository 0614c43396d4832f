// Copies permute or leave out a part of their original.
#pragma once

#include <vector>

struct Swapped {
  double a, b;
  explicit Swapped(double v) : a(v), b(1) {}
  Swapped(const Swapped& other) : a(other.b), b(other.a) {}
};

struct ThroughLocal {
  double a, b;
  explicit ThroughLocal(double v) : a(v), b(1) {}
  ThroughLocal(const ThroughLocal& other) {
    const double first = other.a;
    a = other.b;
    b = first;
  }
};

struct Omitted {
  double a, b = 1;
  explicit Omitted(double v) : a(v), b(v) {}
  Omitted(const Omitted& other) : a(other.a) {}
};

struct Shortened {
  double a[2] = {1, 1};
  explicit Shortened(double v) : a{v, v} {}
  Shortened(const Shortened& other) { a[0] = other.a[0]; }
};

struct Reversed {
  std::vector<double> a;
  explicit Reversed(double v) : a{v, 1} {}
  Reversed(const Reversed& other) : a(other.a.rbegin(), other.a.rend()) {}
};

inline double f(const double* x) {
  const Swapped swapped(x[0]);      // refused here
  const ThroughLocal local(x[0]);   // refused here
  const Omitted omitted(x[1]);      // refused here
  const Shortened shortened(x[2]);  // refused here
  const Reversed reversed(x[3]);    // refused here
  return swapped.a * local.a * omitted.b * shortened.a[1] * reversed.a[0];
}
