#include <array>
#include <numeric>
#include <span>
#include <vector>

struct Row {
  const double* data;
  int length;

  double energy() const { return std::inner_product(data, data + length, data, 0.0); }
};

inline double f(const double* x) {
  const std::array<double, 3> local = {x[0] * x[1], x[1] * x[2], x[2] * x[3]};
  std::span<const double> view(x, 4);
  if (x[1] > 0) view = local;
  const std::vector<double> copy(view.begin(), view.end());
  const std::vector<Row> rows = {{x, 2}, {local.data(), 3}, {copy.data(), 2}};
  double total = view.back();
  for (const Row& row : rows) total *= row.energy() / 4;
  return total;
}
