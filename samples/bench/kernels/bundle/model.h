// The reprojection error of bundle adjustment, with cameras as axis-angle rotations with radial distortion.
#pragma once

#include <cmath>
#include <vector>

struct Sighting {
  int camera, point;
  double u, v;
};

struct Problem {
  int cameras, points;
  std::vector<Sighting> sightings;

  int inputs() const { return 9 * cameras + 3 * points; }
};

inline Problem make_problem(int scale) {
  Problem p{20, 2000 * scale, {}};
  for (int i = 0; i < 10 * p.points; ++i)
    p.sightings.push_back({i * 7 % p.cameras, i / 10, std::sin(0.3 * i), std::cos(0.7 * i)});
  return p;
}

inline void cross(const double* a, const double* b, double* out) {
  out[0] = a[1] * b[2] - a[2] * b[1];
  out[1] = a[2] * b[0] - a[0] * b[2];
  out[2] = a[0] * b[1] - a[1] * b[0];
}

inline void rotate(const double* turn, const double* point, double* out) {
  double square = 1e-12;
  for (int k = 0; k < 3; ++k) square += turn[k] * turn[k];
  const double angle = std::sqrt(square), c = std::cos(angle), s = std::sin(angle);
  double axis[3], side[3], along = 0;
  for (int k = 0; k < 3; ++k) axis[k] = turn[k] / angle;
  cross(axis, point, side);
  for (int k = 0; k < 3; ++k) along += axis[k] * point[k];
  for (int k = 0; k < 3; ++k) out[k] = point[k] * c + side[k] * s + axis[k] * along * (1 - c);
}

inline void project(const double* camera, const double* point, double* pixel) {
  double moved[3], turned[3];
  for (int k = 0; k < 3; ++k) moved[k] = point[k] - camera[3 + k];
  rotate(camera, moved, turned);
  const double u = turned[0] / (turned[2] + 4), v = turned[1] / (turned[2] + 4);
  const double r2 = u * u + v * v;
  const double gain = (1 + camera[6]) * (1 + r2 * (camera[7] + r2 * camera[8]));
  pixel[0] = gain * u;
  pixel[1] = gain * v;
}

inline double f(const double* x, const Problem& p) {
  double error = 0;
  for (const Sighting& seen : p.sightings) {
    double pixel[2];
    project(x + 9 * seen.camera, x + 9 * p.cameras + 3 * seen.point, pixel);
    const double du = pixel[0] - seen.u, dv = pixel[1] - seen.v;
    error += du * du + dv * dv;
  }
  return error / 2;
}
