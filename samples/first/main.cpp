#include <cstdio>

#include "energy.ad.h"

int main() {
  const double x[] = {0, 1, 4};
  double d_x[3] = {};
  const double value = energy_grad(x, 3, d_x);
  std::printf("energy %g, gradient %g %g %g\n", value, d_x[0], d_x[1], d_x[2]);
}
