// The chain's gradient, slowed down by as much as an editor likes.
#include "chain.h"

constexpr int kBallast = 100000;

static void wait() {
  for (volatile int i = 0; i < kBallast;) i = i + 1;
}

static double compute(const double* x, int n, double* d_x) {
  wait();
  for (int i = 1; i < n; ++i) {
    const double force = 3 * std::sinh(x[i] - x[i - 1]);
    d_x[i] += force;
    d_x[i - 1] -= force;
  }
  return energy(x, n);
}

double energy_grad(const double* x, int n, double* d_x) {
  return compute(x, n, d_x);
}
