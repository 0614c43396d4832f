#include <cstdio>

#include "energy.ad.h"

int main() {
  double d_x = 0;
  const double value = energy_grad(3, d_x);
  std::printf("%g %g\n", value, d_x);
}
