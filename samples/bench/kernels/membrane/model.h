// The neo-Hookean energy of a triangle mesh, whose nodes the inputs displace.
#pragma once

#include <array>
#include <cmath>
#include <vector>

struct Problem {
  int side;
  std::vector<std::array<int, 3>> triangles;

  int inputs() const { return 2 * side * side; }
};

inline Problem make_problem(int scale) {
  Problem p{static_cast<int>(150 * std::sqrt(scale)), {}};
  for (int i = 0; i + 1 < p.side; ++i) {
    for (int at = i * p.side; at + 1 < (i + 1) * p.side; ++at) {
      p.triangles.push_back({at, at + 1, at + p.side});
      p.triangles.push_back({at + p.side + 1, at + p.side, at + 1});
    }
  }
  return p;
}

inline double f(const double* x, const Problem& p) {
  double energy = 0, stretch[2][2], first, volume;
  int e, r, c;
  for (e = 0; e < static_cast<int>(p.triangles.size()); e++) {
    const std::array<int, 3>& nodes = p.triangles[e];
    first = 0;
    for (r = 0; r < 2; r++) {
      for (c = 0; c < 2; c++) {
        stretch[r][c] = (r == c) + x[2 * nodes[c + 1] + r] - x[2 * nodes[0] + r];
        first += stretch[r][c] * stretch[r][c];
      }
    }
    volume = std::log(stretch[0][0] * stretch[1][1] - stretch[0][1] * stretch[1][0]);
    energy += 0.5 * (first - 2) - volume + 2 * volume * volume;
  }
  return energy;
}
