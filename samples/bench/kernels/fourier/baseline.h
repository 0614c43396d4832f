// The transform is linear, so its transpose runs in the same two arrays.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  std::vector<double> re(x, x + p.length), im(x + p.length, x + 2 * p.length);
  transform(re, im, p);
  double power = 0;
  for (int k = 0; k < p.length; ++k) {
    power += (1 + k % 5) * (re[k] * re[k] + im[k] * im[k]);
    re[k] *= 2.0 * (1 + k % 5) / p.length;
    im[k] *= 2.0 * (1 + k % 5) / p.length;
  }
  for (int half = 1; half < p.length; half *= 2) {
    const int stride = p.length / (2 * half);
    for (int start = 0; start < p.length; start += 2 * half) {
      for (int k = 0; k < half; ++k) {
        const int a = start + k, b = a + half;
        const double gap_re = re[b] * p.cosines[k * stride] + im[b] * p.sines[k * stride];
        const double gap_im = im[b] * p.cosines[k * stride] - re[b] * p.sines[k * stride];
        re[b] = re[a] - gap_re;
        im[b] = im[a] - gap_im;
        re[a] += gap_re;
        im[a] += gap_im;
      }
    }
  }
  for (int k = 0; k < p.length; ++k) {
    d_x[k] += re[k];
    d_x[p.length + k] += im[k];
  }
  return power / p.length;
}
