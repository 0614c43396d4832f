// The derivatives that are not ejected. adtool writes this file: do not edit it.

// A build has its own copy of this file, which follows the model without a sync.
#if __has_include(<model.built.inc>) && !defined(AD_DETAIL_IGNORE_BUILT)
#include <model.built.inc>
#else

#include "model.ad.h"

namespace {

double inner_forward(double x, InnerSaved& saved) {
  double y = x;
  double* saved_y = saved.y.push(ad::trip_count(0, 3));
  for (int i = 0; i < 3; ++i) {
    saved_y[i] = y;
    y = std::sin(y) * 2;
  }
  return y;
}

void inner_backward(InnerSaved saved, double d_result, double& d_x) {
  // return y;
  double d_y = d_result;

  double* saved_y = saved.y.pop(ad::trip_count(0, 3));
  for (int i = 2; i >= 0; --i) {
    // y = std::sin(y) * 2;
    const double d_new_y = d_y;
    d_y = d_new_y * 2 * std::cos(saved_y[i]);
  }

  // double y = x;
  d_x += d_y;
}

}  // namespace

double f_forward(double a, double b, FSaved& saved);

void f_backward(double /*a*/, double /*b*/, FSaved saved, double d_result, double& d_a, double& d_b);

double f_vjp(double a, double b, double d_result, double& d_a, double& d_b);

double f_grad(double a, double b, double& d_a, double& d_b);

#endif  // Add nothing below this line.
