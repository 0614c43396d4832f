// Hooks that change an adjoint, which only reverse mode can follow.
#pragma once

#include <ad/ad.h>

#include <algorithm>
#include <sstream>
#include <vector>

namespace hooks {

using ad::Tensor;

inline double limited(double y, double limit) {
  ad::on_backward(y, [limit](double& d_y) { d_y = std::clamp(d_y, -limit, limit); });
  return y;
}

AD_DIFFERENTIABLE inline double clipped(double x, AD_CONST double limit) {
  const double y = x * x;
  return 100 * limited(y, limit) + y;
}

inline void halve(double& adjoint) {
  adjoint /= 2;
}

inline std::ostringstream trace;

AD_DIFFERENTIABLE inline double damped(double x, int steps) {
  double y = x;
  AD_CHECKPOINT for (int step = 0; step < steps; ++step) {
    y *= 3;
    ad::on_backward(y, halve);
    ad::on_backward(y, [step](const auto& d_y) { trace << step << ':' << d_y << ' '; });
  }
  return y;
}

struct Reverse {
  double factor;

  void operator()(std::vector<double>& adjoints) const {
    for (double& adjoint : adjoints) adjoint *= -factor;
  }
};

AD_DIFFERENTIABLE inline double reversed(double x) {
  std::vector<double> powers = {x, x * x};
  const double before = powers[1];
  ad::on_backward(powers, Reverse{2});
  return before + 3 * powers[0] + 5 * powers[1];
}

struct Line {
  double slope;
  double offset;
};

// What the runtime does to a struct depends on ad::Fields, which adtool has yet to write.
AD_DIFFERENTIABLE inline double frozen(const Line& line, double x) {
  Line cleared = line;
  ad::on_backward(cleared, [](Line& d_line) { ad::clear(d_line); });
  Line taken = line;
  ad::on_backward(taken, [](Line& d_line) { d_line.offset = 10 * ad::take(d_line).offset; });
  std::vector<Line> doubled = {line};
  ad::on_backward(doubled, [](std::vector<Line>& d_lines) {
    const std::vector<Line> again = d_lines;
    ad::accumulate(d_lines, again);
  });
  return cleared.slope * x + taken.slope * x + taken.offset + 100 * doubled[0].slope;
}

AD_DIFFERENTIABLE inline Tensor recurrent(const Tensor& w, const Tensor& x,
                                          AD_CONST std::vector<double>& log) {
  Tensor h = x;
  for (int step = 0; step < 3; ++step) {
    h = tanh(linear(h, w));
    ad::on_backward(h, [step, &log](Tensor& d_h) {
      log.push_back(step);
      d_h = clamp(d_h, -0.125, 0.125);
    });
    h = h + h * detach(h);
  }
  Tensor unused = h * 2;
  ad::on_backward(unused, [&log](const Tensor&) { log.push_back(-1); });
  return sum(h);
}

}  // namespace hooks
