#include <cmath>
#include <utility>
#include <vector>

inline void smooth(const double* from, double* to) {
  for (int i = 0; i < 4; ++i) to[i] = std::sin(from[i] * from[(i + 1) % 4]);
}

inline double f(const double* x) {
  std::vector<double> even(4), odd(4);
  const double* from = x;
  double* to = even.data();
  double* spare = odd.data();
  for (int pass = 0; pass < 3; ++pass) {
    smooth(from, to);
    from = to;
    std::swap(to, spare);
  }
  return from[0] + from[1] * from[2] * x[3];
}
