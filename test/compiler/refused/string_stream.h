// A value goes through a stream and comes back.
#pragma once

#include <sstream>
#include <string>

inline double f(const double* x) {
  std::stringstream text;
  text << x[0];  // refused here
  double back = 0;
  text >> back;
  return back * x[1];
}
