// The derivatives of loops.h, written by adtool.
#pragma once

#include <ad/core.h>

#include "loops.h"

inline namespace loops_ad {

struct EnergySaved {};

struct RootSaved {
  ad::Stack<double> guess;
  std::size_t iterations = 0;
};

}  // namespace loops_ad

double energy_forward(const double* x, int n, EnergySaved& saved);

void energy_backward(const double* x, int n, double d_result, double* d_x);

double root_forward(double target, RootSaved& saved);

void root_backward(double target, RootSaved saved, double d_result, double& d_target);
inline void energy_backward(const double* x, int n, EnergySaved /*saved*/, double d_result, double* d_x) {
  energy_backward(x, n, d_result, d_x);
}

double energy_vjp(const double* x, int n, double d_result, double* d_x);

double energy_grad(const double* x, int n, double* d_x);

double root_vjp(double target, double d_result, double& d_target);

double root_grad(double target, double& d_target);
