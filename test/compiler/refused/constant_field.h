// A differentiable value is stored where no derivative is kept.
#pragma once

#include <ad/annotations.h>

struct Holder {
  AD_CONST double fixed;
};
inline double f(const double* x) {
  Holder h{};
  h.fixed = x[0];  // refused here
  return h.fixed * x[1];
}
