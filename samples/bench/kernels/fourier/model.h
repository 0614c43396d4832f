// A weighted power spectrum, by a radix-2 Fourier transform in place.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

struct Problem {
  int length;
  std::vector<double> cosines, sines;

  int inputs() const { return 2 * length; }
};

inline Problem make_problem(int scale) {
  Problem p{scale > 1 ? 1 << 17 : 1 << 14, {}, {}};
  for (int k = 0; k < p.length / 2; ++k) {
    p.cosines.push_back(std::cos(2 * std::numbers::pi * k / p.length));
    p.sines.push_back(-std::sin(2 * std::numbers::pi * k / p.length));
  }
  return p;
}

// Leaves the frequencies in bit-reversed order.
inline void transform(std::vector<double>& re, std::vector<double>& im, const Problem& p) {
  for (int half = p.length / 2; half >= 1; half /= 2) {
    const int stride = p.length / (2 * half);
    for (int start = 0; start < p.length; start += 2 * half) {
      for (int k = 0; k < half; ++k) {
        const int a = start + k, b = a + half;
        const double gap_re = re[a] - re[b], gap_im = im[a] - im[b];
        re[a] += re[b];
        im[a] += im[b];
        re[b] = gap_re * p.cosines[k * stride] - gap_im * p.sines[k * stride];
        im[b] = gap_re * p.sines[k * stride] + gap_im * p.cosines[k * stride];
      }
    }
  }
}

inline double f(const double* x, const Problem& p) {
  std::vector<double> re(x, x + p.length), im(x + p.length, x + 2 * p.length);
  transform(re, im, p);
  double power = 0;
  for (int k = 0; k < p.length; ++k) power += (1 + k % 5) * (re[k] * re[k] + im[k] * im[k]);
  return power / p.length;
}
