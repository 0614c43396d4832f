#include <algorithm>
#include <cstring>

inline double fold(const double* values, int n) {
  if (n == 1) return values[0];
  double* shorter = new double[n - 1];
  for (int i = 0; i + 1 < n; ++i) shorter[i] = values[i] * values[i + 1] / 2;
  const double rest = fold(shorter, n - 1);
  delete[] shorter;
  return rest + values[0];
}

inline double f(const double* x) {
  double scaled[4], copy[4];
  std::transform(x, x + 4, scaled, [&](double t) { return t * x[3]; });
  const double* source = x[0] > 1 ? scaled : x;
  std::memcpy(copy, source, sizeof copy);
  const auto at = [&](int i) { return source[i]; };
  return fold(source, 4) * copy[1] + at(0) * at(2);
}
