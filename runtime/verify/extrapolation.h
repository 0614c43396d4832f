// The derivative of a function of one number at zero, by central differences, with a bound on its error.
#pragma once

#include <functional>
#include <limits>

namespace ad::detail::verify {

struct Change {
  double value;  // f(step) - f(0); NaN where f fails
  double size;   // of the terms that were subtracted, which sets their rounding error
};

struct Slope {
  double value = 0;
  double error = std::numeric_limits<double>::infinity();
  bool rough = true;  // the error is far more than rounding explains: a kink or a jump is close
};

// A step of 1 is taken to be about as large as the input. `epsilon` is that of f's arithmetic.
Slope extrapolate_slope(const std::function<Change(double step)>& change, double epsilon);

}  // namespace ad::detail::verify
