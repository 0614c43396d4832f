// Assembles the stress of each triangle as it goes.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  double energy = 0;
  for (const std::array<int, 3>& nodes : p.triangles) {
    double stretch[2][2], first = 0;
    for (int r = 0; r < 2; ++r) {
      for (int c = 0; c < 2; ++c) {
        stretch[r][c] = (r == c) + x[2 * nodes[c + 1] + r] - x[2 * nodes[0] + r];
        first += stretch[r][c] * stretch[r][c];
      }
    }
    const double area = stretch[0][0] * stretch[1][1] - stretch[0][1] * stretch[1][0],
                 volume = std::log(area);
    energy += 0.5 * (first - 2) - volume + 2 * volume * volume;
    const double pressure = (4 * volume - 1) / area;
    for (int r = 0; r < 2; ++r) {
      for (int c = 0; c < 2; ++c) {
        const double stress = stretch[r][c] + (r == c ? pressure : -pressure) * stretch[1 - r][1 - c];
        d_x[2 * nodes[c + 1] + r] += stress;
        d_x[2 * nodes[0] + r] -= stress;
      }
    }
  }
  return energy;
}
