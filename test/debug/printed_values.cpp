// Values for test_printers.py to look at.
#include <ad/ad.h>
#include <ad/core.h>

#include <cmath>
#include <cstdint>
#include <utility>

namespace {

using ad::Tensor;

struct Saved {
  Tensor hidden;
  ad::Spec bias;
  ad::Stack<Tensor> steps;
};

void look() {}

}  // namespace

int main() {
  const Tensor matrix = ad::tensor({1.0, 2.0, 3.0, 4.0, 5.0, 6.0}, {2, 3});
  const Tensor transposed = transpose(matrix, 0, 1);
  const Tensor column = select(matrix, 1, 2);
  const Tensor expanded = expand(ad::ones({1}), {3});
  const Tensor scalar = ad::full({}, -0.125, ad::kFloat64);
  const Tensor half = ad::tensor({1.5, -HUGE_VAL, std::nan("")}, ad::kFloat16);
  const Tensor brain = ad::tensor({-2.5, 256.0}, ad::kBFloat16);
  const Tensor small = ad::tensor({-7, 8}, ad::kInt32);
  const Tensor wide = ad::tensor<std::int64_t>({-(std::int64_t{1} << 40)});
  const Tensor mask = column > 4;
  const Tensor many = ad::arange(1000);
  const Tensor none = ad::zeros({0, 3});
  const Tensor undefined;
  Tensor moved = matrix;
  const Tensor victim = ad::ones({2});

  Saved saved{std::move(moved), column, {}};
  saved.steps.push() = scalar;
  ad::Stack<double> numbers;
  for (int i = 0; i < 200; ++i) numbers.push() = i;
  for (int i = 0; i < 160; ++i) numbers.pop();
  ad::Row<double> row;
  row.cover(3, 4, 1);
  row[3] = 9;
  look();
}
