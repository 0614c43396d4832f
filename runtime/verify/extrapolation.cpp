#include "extrapolation.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace ad::detail::verify {
namespace {

constexpr std::size_t kWindow = 4;

// The last few values of a sequence, oldest first. Whatever is computed from it is NaN until it is full.
struct Window {
  std::array<double, kWindow> values{NAN, NAN, NAN, NAN};

  void add(double value) {
    std::shift_left(values.begin(), values.end(), 1);
    values.back() = value;
  }
};

// Where the polynomial in step² through the points from `first` to `last` meets step = 0.
double limit(const Window& steps, const Window& points, std::size_t first, std::size_t last) {
  if (first == last) return points.values[first];
  const double ratio = std::pow(steps.values[first] / steps.values[last], 2);
  const double finer = limit(steps, points, first + 1, last);
  return finer + (finer - limit(steps, points, first, last - 1)) / (ratio - 1);
}

// What a lower order leaves open. It is zero for a quadratic in step².
double doubt(const Window& steps, const Window& points) {
  return limit(steps, points, 1, kWindow - 1) - limit(steps, points, 0, kWindow - 2);
}

// Steps have few bits, so that adding one to an input is exact. They shrink by an irrational factor: with
// halving, a fast oscillation that fits the smallest step fits them all, and looks smooth.
double step_number(int index, double first_step) {
  constexpr int kBits = 6;
  int exponent = 0;
  const double fraction = std::frexp(first_step * std::pow(5.0, -0.5 * index), &exponent);
  return std::ldexp(std::round(std::ldexp(fraction, kBits)), exponent - kBits);
}

}  // namespace

Slope extrapolate_slope(const std::function<Change(double)>& change, double epsilon) {
  constexpr int kMostSteps = 56;
  constexpr int kPatience = 3;
  constexpr double kSettled = 1e-3;
  constexpr double kRough = 1e3;
  const bool single = epsilon > 1e-10;
  const double first_step = single ? 0.15 : 0.03;
  // Below this, a float inside a function of doubles would no longer change, and look like a constant.
  const double last_step = single ? 0x1p-16 : 0x1p-23;

  Window steps;
  Window slopes;
  // Central differences cannot see a kink, but it adds (right slope - left slope) / step to the curvature.
  Window curvatures;
  Window reciprocals;
  Slope best;
  int since_best = 0;
  double best_step = 0;
  double later_noise = 0;  // the best error may be small by luck, so the steps after it bear witness too
  for (int i = 0; i < kMostSteps; ++i) {
    const double step = step_number(i, first_step);
    const Change up = change(step);
    const Change down = change(-step);
    steps.add(step);
    slopes.add((up.value - down.value) / (2 * step));
    curvatures.add((up.value + down.value) / (step * step));
    reciprocals.add(1 / step);

    const double slope = limit(steps, slopes, 0, kWindow - 1);
    const double kink = doubt(steps, curvatures) / doubt(steps, reciprocals);
    const double noise = epsilon * (std::max(up.size, down.size) + std::abs(slope)) / step;
    const double error = std::abs(doubt(steps, slopes)) + std::abs(kink) + noise;
    ++since_best;
    if (error < best.error) {
      best = {slope, error, error > kRough * noise};
      since_best = 0;
      best_step = step;
      later_noise = 0;
    } else if (std::isfinite(error)) {
      later_noise = std::max(later_noise, error * step / best_step);
    }
    if (!std::isfinite(best.error)) continue;  // still outside the function's domain
    const bool settled = best.error <= kSettled * std::abs(best.value) && since_best >= kPatience;
    if (settled || 2 * noise >= best.error || step <= last_step) break;
  }
  best.error = std::max(best.error, later_noise);
  return best;
}

}  // namespace ad::detail::verify
