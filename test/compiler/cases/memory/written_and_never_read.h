// Nothing reads the tangents of these, and a compiler warns of one that is only set.
struct Range {
  double low, high;
};

inline double sign_of(double t) {
  t = t * 2;
  return t > 0 ? 1 : -1;
}

inline double f(const double* x) {
  double limits[2];
  double* limit = limits;
  limits[0] = x[0] * x[1];
  limits[1] = x[2];
  Range range{};
  const Range& seen = range;
  range.low = x[0];
  range.high = x[0] * x[3];
  const double chosen = *limit > limit[1] || seen.low < seen.high ? x[0] : x[1];
  return chosen * x[2] * sign_of(x[3]);
}
