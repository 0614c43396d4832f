// Functions of complex numbers.
#pragma once

#include <cmath>
#include <complex>
#include <vector>

inline double f(const double* x) {
  using Complex = std::complex<double>;
  const Complex z(x[0], x[1]);
  Complex sum = 0;
  std::vector<Complex> w{z, {x[2], 1}};
  for (int k = 0; k < 2; ++k) sum += std::exp(w[k] * 0.5) * std::polar(2.0, x[3] * k) - 1.0 / w[k];
  sum /= std::sqrt(z) + std::pow(z, 2);
  sum.real(sum.real() * 2);
  return std::abs(sum) + std::arg(-z) * std::imag(std::log(z));
}
