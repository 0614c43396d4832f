#include <cstdio>

#include "square.ad.h"

int main() {
  ad::Tensor d_x;
  const ad::Tensor value = square_grad(ad::ones({64, 64}), d_x);
  std::printf("%g %g\n", value.item(), mean(d_x).item());
}
