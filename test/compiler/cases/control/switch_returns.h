// A switch on an enumeration returns, declares and has its default first.
#pragma once

enum class Kind { kLine, kSquare, kOther };
inline double shape(Kind kind, double v) {
  switch (kind) {
    default:
      v += 1;
      [[fallthrough]];
    case Kind::kLine:
      return 2 * v;
    case Kind::kSquare: {
      const double s = v * v;
      if (s > 1) break;
      return s;
    }
  }
  return v * v * v;
}
inline double f(const double* x) {
  double r = 1;
  for (int i = 0; i < 4; ++i)
    if (const double s = shape(static_cast<Kind>(i % 3), x[i]); s > 0)
      r *= s;
    else
      r += s * s;
  return r;
}
