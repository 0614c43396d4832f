#include <algorithm>

inline const double& larger(const double& a, const double& b) {
  if (a > b) return a;
  return b;
}

inline double f(const double* x) {
  const double product = x[0] * x[1];
  const double& best = larger(x[2], product);
  const double& least = x[3] < product ? x[3] : product;
  const double* peak = &product;
  for (int i = 0; i < 4; ++i) {
    if (x[i] > *peak) peak = x + i;
  }
  return best * best * least + *peak * *peak * std::max(x[1], product);
}
