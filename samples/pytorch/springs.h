// A chain of masses on hardening springs, in plain C++.
#pragma once

#include <ad/annotations.h>

#include <cstddef>
#include <span>
#include <stdexcept>
#include <vector>

// Moves `position` on from rest, and returns the kinetic energy at the end. Spring i ties mass i to the one
// before.
AD_DIFFERENTIABLE inline double swing(std::span<double> position, std::span<const double> stiffness,
                                      double damping, int steps) {
  if (stiffness.size() != position.size()) throw std::invalid_argument("each mass needs one spring");
  constexpr double kStep = 0.05;
  std::vector<double> speed(position.size());
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 0; i < position.size(); ++i) {
      const double stretch = position[i] - (i > 0 ? position[i - 1] : 0);
      const double force = stiffness[i] * (stretch + stretch * stretch * stretch);
      speed[i] -= kStep * (force + damping * speed[i]);
      if (i > 0) speed[i - 1] += kStep * force;
    }
    for (std::size_t i = 0; i < position.size(); ++i) position[i] += kStep * speed[i];
  }
  double energy = 0;
  for (const double each : speed) energy += each * each / 2;
  return energy;
}
