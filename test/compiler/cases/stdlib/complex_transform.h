// Complex literals and functions make a Fourier transform.
#pragma once

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

inline double f(const double* x) {
  using C = std::complex<double>;
  using namespace std::complex_literals;
  std::vector<C> out(3);
  for (int k = 0; k < 3; ++k)
    for (int n = 0; n < 4; ++n) out[k] += x[n] * std::polar(1.0, -2 * std::numbers::pi * k * n / 4);
  C z = std::exp(1i * x[0]) * std::sqrt(out[1] + 5.0) - std::pow(out[1], 2) / C(2, x[1]);
  z -= 1.0;
  z /= 2.0;
  z = -z;
  return std::abs(z) + std::arg(z) * std::real(out[2]) + std::imag(std::log(z)) + std::pow(z, 1.5).real() +
         std::sin(z * 0.1).imag();
}
