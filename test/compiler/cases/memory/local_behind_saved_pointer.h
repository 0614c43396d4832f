// The callees save addresses of local memory, which is gone by the time of the backward pass.
#include <vector>

inline double walk(const double* first, const double* last) {
  double sum = 0;
  for (const double* at = first; at < last; at += *at > 1 ? 2 : 1) sum += *at * *at;
  return sum;
}

inline double captured(const double* p) {
  const auto term = [&](double t) {
    if (t > 90) return t;
    return p[0] * p[1] * t;
  };
  return term(term(1));
}

inline double passed_on(const std::vector<double>& values) {
  return walk(values.data(), values.data() + values.size()) + captured(values.data());
}

inline double f(const double* x) {
  double total = 0;
  for (int i = 0; i < 2; ++i) {
    const double pair[2] = {x[i] * x[2], x[1]};
    const std::vector<double> values = {x[3], x[i] * x[3], x[2]};
    total += walk(pair, pair + 2) * captured(pair) + passed_on(values);
  }
  return total;
}
