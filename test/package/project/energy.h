// A model that needs an include folder and a definition from its project.
#pragma once

#include <ad/annotations.h>
#include <spring.h>

#include <cassert>

AD_DIFFERENTIABLE inline double energy(double x) {
  assert(x > 0);
  return STIFFNESS * spring(x);
}
