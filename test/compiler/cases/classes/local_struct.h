// A struct with defaults is declared inside the function.
#pragma once

#include <utility>

inline double f(const double* x) {
  struct Body {
    double position = 1, speed = 2;
    void step(double force) {
      speed += force * position;
      position += 0.1 * speed;
    }
  };
  Body bodies[2];
  bodies[1].speed = x[0];
  for (int i = 1; i < 4; ++i) bodies[i % 2].step(x[i]);
  std::swap(bodies[0], bodies[1]);
  Body copy = bodies[0];
  copy.step(bodies[1].speed);
  return copy.position * copy.speed;
}
