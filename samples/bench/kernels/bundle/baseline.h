// Reverses each sighting right after projecting it, all in registers.
#pragma once

#include "model.h"

inline double baseline_grad(const double* x, const Problem& p, double* d_x) {
  double error = 0;
  for (const Sighting& seen : p.sightings) {
    const int first = 9 * p.cameras + 3 * seen.point;
    const double* camera = x + 9 * seen.camera;
    double* d_camera = d_x + 9 * seen.camera;
    double moved[3], axis[3], side[3], turned[3], square = 1e-12, along = 0;
    for (int k = 0; k < 3; ++k) moved[k] = x[first + k] - camera[3 + k];
    for (int k = 0; k < 3; ++k) square += camera[k] * camera[k];
    const double angle = std::sqrt(square), c = std::cos(angle), s = std::sin(angle);
    for (int k = 0; k < 3; ++k) axis[k] = camera[k] / angle;
    cross(axis, moved, side);
    for (int k = 0; k < 3; ++k) along += axis[k] * moved[k];
    for (int k = 0; k < 3; ++k) turned[k] = moved[k] * c + side[k] * s + axis[k] * along * (1 - c);
    const double depth = turned[2] + 4, u = turned[0] / depth, v = turned[1] / depth, r2 = u * u + v * v;
    const double bend = 1 + r2 * (camera[7] + r2 * camera[8]), gain = (1 + camera[6]) * bend;
    const double du = gain * u - seen.u, dv = gain * v - seen.v;
    error += du * du + dv * dv;

    const double d_gain = du * u + dv * v, d_bend = d_gain * (1 + camera[6]);
    d_camera[6] += d_gain * bend;
    d_camera[7] += d_bend * r2;
    d_camera[8] += d_bend * r2 * r2;
    const double d_r2 = d_bend * (camera[7] + 2 * r2 * camera[8]);
    const double d_u = (du * gain + 2 * u * d_r2) / depth, d_v = (dv * gain + 2 * v * d_r2) / depth;
    const double d_turned[3] = {d_u, d_v, -(d_u * u + d_v * v)};
    double d_axis[3], d_moved[3], on_axis = 0, d_c = 0, d_s = 0;
    for (int k = 0; k < 3; ++k) {
      on_axis += d_turned[k] * axis[k];
      d_c += d_turned[k] * moved[k];
      d_s += d_turned[k] * side[k];
    }
    cross(moved, d_turned, d_axis);
    cross(d_turned, axis, d_moved);
    double d_angle = d_s * c - (d_c - on_axis * along) * s;
    for (int k = 0; k < 3; ++k) {
      d_axis[k] = (d_axis[k] * s + (d_turned[k] * along + on_axis * moved[k]) * (1 - c)) / angle;
      d_moved[k] = d_moved[k] * s + d_turned[k] * c + on_axis * axis[k] * (1 - c);
      d_angle -= d_axis[k] * axis[k];
    }
    for (int k = 0; k < 3; ++k) {
      d_camera[k] += d_axis[k] + d_angle * axis[k];
      d_camera[3 + k] -= d_moved[k];
      d_x[first + k] += d_moved[k];
    }
  }
  return error / 2;
}
