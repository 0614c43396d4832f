// Functions with each kind of parameter and result that the generated interface has a form for.
#pragma once

#include <ad/ad.h>

#include <cmath>
#include <span>
#include <vector>

namespace interface {

using ad::Tensor;

AD_DIFFERENTIABLE inline float scalars(float a, double b, const double& c, AD_CONST double scale, int n) {
  a *= a;
  return static_cast<float>(a * b * c * scale * n);
}

// Writes memory, which may be the memory that it reads.
AD_DIFFERENTIABLE inline void square_into(const double* x, double* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] * x[n - 1 - i];
}

struct Atom {
  double charge = 1;
  AD_CONST double mass = 2;
  int count = 1;
};

struct Molecule {
  std::vector<Atom> atoms;
  std::vector<std::vector<double>> bonds;

  AD_DIFFERENTIABLE double weight() const {
    double sum = 0;
    for (const Atom& atom : atoms) sum += atom.charge * atom.charge * atom.mass * atom.count;
    for (const auto& row : bonds) sum += row.back();
    return sum;
  }
};

struct Range {
  double low, high;
};

AD_DIFFERENTIABLE inline Range spread(std::span<const double> x) {
  return {x[0] - x[1], x[0] * x[1]};
}

AD_DIFFERENTIABLE inline void extend(std::vector<double>& v) {
  v.push_back(v[0] * v[1]);
}

AD_DIFFERENTIABLE inline double table(const double* const* rows) {
  return rows[0][1] * rows[1][0];
}

class Account {
 public:
  explicit Account(double balance = 0) : balance_(balance) {}
  [[nodiscard]] double balance() const { return balance_; }

 private:
  double balance_;
};

AD_DIFFERENTIABLE inline double interest(const Account& account) {
  return account.balance() * account.balance();
}

template <class T>
AD_DIFFERENTIABLE T cube(T v) {
  return v * v * v;
}
inline double eight() {
  return cube(2.0);
}

// The rule wins over the body: it passes the adjoint straight through.
inline double snap(double v) {
  return std::round(v);
}
AD_RULE(snap) inline void snap_backward(double d_result, double& d_v) {
  d_v += d_result;
}

// A function with no body in sight, and a rule in two halves.
double wave(double phase, double gain);
struct WaveSaved {
  double slope = 0;
};
AD_RULE(wave) inline double wave_forward(double phase, double gain, WaveSaved& saved) {
  saved.slope = gain * std::cos(phase);
  return wave(phase, gain);
}
AD_RULE(wave)
inline void wave_backward(double gain, double result, const WaveSaved& saved, double d_result,
                          double& d_phase, double& d_gain) {
  d_phase += d_result * saved.slope;
  d_gain += d_result * result / gain;
}

AD_CONST inline double frozen(double v) {
  return v;
}

AD_DIFFERENTIABLE inline double with_rules(double a, double b) {
  return snap(a) * wave(b, 2) + wave(0.5, a) + frozen(b);
}

// Derivatives cross between numbers and tensors.
AD_DIFFERENTIABLE inline double mixed(const Tensor& x, double scale) {
  return sum(x * x * scale).item() * scale;
}

}  // namespace interface
