inline double cache[4];

inline double f(const double* x) {
  double shifted[4];
  if (x[0] > 0) {
    for (int i = 0; i < 4; ++i) shifted[i] = x[i] * x[0];
    x = shifted;
  }
  if (x[1] > 0) {
    for (int i = 0; i < 4; ++i) cache[i] = x[i] * x[3];
    x = cache;
  }
  return x[0] * x[1] + x[2] * x[3] * x[3];
}
