// The derivatives of loops.h, written by adtool.
#include "loops.ad.h"

double energy_forward(const double* x, int n, EnergySaved& /*saved*/) {
  double sum = 0;
  for (int i = 1; i < n; ++i) {
    const double gap = x[i] - x[i - 1];
    sum += gap * gap;
  }
  return sum;
}

void energy_backward(const double* x, int n, double d_result, double* d_x) {
  // return sum;
  const double d_sum = d_result;

  for (int i = 1; i < n; ++i) {
    const double gap = x[i] - x[i - 1];

    // sum += gap * gap;
    const double d_gap = 2 * gap * d_sum;

    // const double gap = x[i] - x[i - 1];
    d_x[i] += d_gap;
    d_x[i - 1] -= d_gap;
  }
}

double root_forward(double target, RootSaved& saved) {
  saved = {};
  if (target <= 0) return 0;
  double guess = target;
  while (std::fabs(guess * guess - target) > 1e-13) {
    double& saved_guess = saved.guess.push();
    ++saved.iterations;
    saved_guess = guess;
    guess = 0.5 * (guess + target / guess);
  }
  return guess;
}

void root_backward(double target, RootSaved saved, double d_result, double& d_target) {
  if (!(target <= 0)) {
    // return guess;
    double d_guess = d_result;

    for (std::size_t done = 0; done < saved.iterations; ++done) {
      double& saved_guess = saved.guess.pop();

      // guess = 0.5 * (guess + target / guess);
      const double d_new_guess = d_guess;
      const double d_sum = d_new_guess * 0.5;
      d_guess = d_sum;
      d_target += d_sum / saved_guess;
      d_guess -= d_sum * (target / saved_guess) / saved_guess;
    }

    // double guess = target;
    d_target += d_guess;
  }
}

double energy_vjp(const double* x, int n, double d_result, double* d_x) {
  EnergySaved saved;
  double result = energy_forward(x, n, saved);
  energy_backward(x, n, d_result, d_x);
  return result;
}

double energy_grad(const double* x, int n, double* d_x) {
  EnergySaved saved;
  double result = energy_forward(x, n, saved);
  energy_backward(x, n, 1, d_x);
  return result;
}

double root_vjp(double target, double d_result, double& d_target) {
  RootSaved saved;
  double result = root_forward(target, saved);
  root_backward(target, std::move(saved), d_result, d_target);
  return result;
}

double root_grad(double target, double& d_target) {
  RootSaved saved;
  double result = root_forward(target, saved);
  root_backward(target, std::move(saved), 1, d_target);
  return result;
}
