#include <ad/error.h>

#include "features.ad.h"
#include "gradient_check.h"

namespace kernel_test {
namespace {

constexpr int kCount = 148, kRows = 10, kColumns = 70, kCells = kRows * kColumns;

TEST_CASE("the adjoints of 16-bit numbers that many threads read are summed in float") {
  // In bfloat16 a sum of ones would stall at 256.
  constexpr int kTerms = 1024;
  const Array ones(kTerms, 1.0);
  const OnDevice<__nv_bfloat16> d_weight(Array{0});
  const OnDevice<__nv_bfloat16> x(ones), y(ones), d_x(ones),
      d_y(ones);  // NOLINT(readability-isolate-declaration)
  features::scale_rows_vjp(x, OnDevice<__nv_bfloat16>(Array{2}), y, kTerms, 1, d_x, d_weight, d_y);
  CHECK(d_weight.read() == Array{kTerms});
  CHECK(d_x.read() == Array(kTerms, 3));
  CHECK(d_y.read() == Array(kTerms, 0));
}

TEST_CASE("many blocks add to the same elements, some of which lie beyond the copies") {
  constexpr int kBlocks = 1100, kFar = 9000;
  const OnDevice<float> x(Array(std::size_t{32} * kBlocks, 1.0));
  const OnDevice<float> d_x(x.read());
  const OnDevice<float> d_y(x.read());
  const OnDevice<float> d_weight(Array(kFar + 1, 1.0));
  float d_scale = 1;
  features::crowded_vjp(x, OnDevice<float>(Array(kFar + 1, 2.0)), 3, OnDevice<float>(x.read()), kBlocks, kFar,
                        d_x, d_weight, d_scale, d_y);
  Array expected(kFar + 1, 1.0);
  std::fill_n(expected.begin(), 32, 1 + 3 * kBlocks);
  expected[kFar] = 1 + 32 * kBlocks;
  CHECK(d_weight.read() == expected);
  CHECK(d_scale == 1 + 2 * 32 * kBlocks);
  CHECK(d_x.read() == Array(std::size_t{32} * kBlocks, 7.0));
}

TEST_CASE("pairs of halves") {
  check_gradient<__half>(
      {kCount, kCount}, [](auto& v, auto& d) { features::pairs_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        for (int i = 0; i < kCount; ++i) a[1][i] = a[0][i] * a[0][i] + a[0][i ^ 1];
      },
      2e-3);
}

TEST_CASE("an array as input and output") {
  check_gradient(
      {kCount, kCount}, [](auto& v, auto& d) { features::in_place_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        for (int i = 0; i < kCount; ++i) a[0][i] = a[1][i] * std::sin(a[0][i] * std::sin(a[1][i]));
      });
}

TEST_CASE("two inputs that overlap") {
  check_gradient(
      {kCount, kCount}, [](auto& v, auto& d) { features::overlapping_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        for (int i = 0; i + 1 < kCount; ++i) a[1][i] = a[0][i] * std::sin(a[0][i + 1]);
      });
}

TEST_CASE("an output that is written twice") {
  check_gradient(
      {kCells, kCells},
      [](auto& v, auto& d) { features::normalize_vjp(v[0], v[1], kRows, kColumns, d[0], d[1]); },
      [](Arrays& a) {
        Array sums(kRows);
        for (int i = 0; i < kCells; ++i) sums[i / kColumns] += std::exp(a[0][i]);
        for (int i = 0; i < kCells; ++i) a[1][i] = std::exp(a[0][i]) / sums[i / kColumns];
      },
      1e-6);
}

TEST_CASE("templates, lambdas, methods, early returns and a struct by value") {
  check_gradient(
      {kCount, 1, kCount},
      [](auto& v, auto& d) {
        auto d_slope = static_cast<float>(d[1].read()[0]);
        features::generic_vjp(v[0], static_cast<float>(v[1].read()[0]), v[2], kCount, d[0], d_slope, d[2]);
        cudaMemcpy(d[1], &d_slope, sizeof(float), cudaMemcpyHostToDevice);
      },
      [](Arrays& a) {
        for (int i = 0; i < kCount; ++i) {
          double& value = a[2][i] = a[0][i];
          for (int k = 0; k < 3; ++k) {
            const double size = std::abs(a[1][0] * (value + a[1][0]));
            value = (size > 0.5 ? size - 0.25 : size * size) + a[0][i] * value / 2;
          }
        }
      });
}

TEST_CASE("steps in time between two swapped arrays") {
  constexpr int kWidth = 37, kHeight = 6, kAll = kWidth * kHeight, kSteps = 3;
  check_gradient(
      {kAll}, [](auto& v, auto& d) { features::diffuse_vjp(v[0], kHeight, kWidth, kSteps, d[0]); },
      [](Arrays& a) {
        for (int step = 0; step < kSteps; ++step) {
          const Array u = a[0];
          for (int i = 0; i < kAll; ++i) {
            const double across = (i % kWidth > 0 ? u[i - 1] : 0) + (i % kWidth + 1 < kWidth ? u[i + 1] : 0);
            const double along = u[i >= kWidth ? i - kWidth : i] + u[i + kWidth < kAll ? i + kWidth : i];
            a[0][i] += 0.1 * (across + along - 4 * u[i] - u[i] * u[i] * u[i]);
          }
        }
      });
}

TEST_CASE("shared memory that each row uses again, and a store that all threads make") {
  check_gradient(
      {kCells, kRows},
      [](auto& v, auto& d) { features::row_products_vjp(v[0], v[1], kRows, kColumns, d[0], d[1]); },
      [](Arrays& a) {
        a[1].assign(kRows, 1);
        for (int i = 0; i < kCells; ++i) a[1][i / kColumns] *= 1 + a[0][i] / 8;
      });
}

TEST_CASE("shuffles in groups of lanes, in a block that ends inside a warp") {
  check_gradient(
      {kCount, kCount}, [](auto& v, auto& d) { features::lanes_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        Array sums = a[0];
        sums.resize(kCount + 16);
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += i % 16 == 0 ? 0 : sums[i - 1];
        for (int i = 0; i < kCount; ++i) a[1][i] = sums[i] * sums[i | 15] + sums[i / 16 * 16 + (i + 1) % 16];
      });
}

TEST_CASE("break and continue") {
  const std::vector<int> keys = random_integers(kCells, 60);
  check_gradient(
      {kCells, kRows},
      [&](auto& v, auto& d) {
        features::online_vjp(v[0], OnDevice<int>(keys), v[1], kRows, kColumns, d[0], d[1]);
      },
      [&](Arrays& a) {
        for (int row = 0; row < kRows; ++row) {
          double sum = std::exp(-10);
          for (int i = row * kColumns; i < (row + 1) * kColumns && keys[i] != 0; ++i)
            sum += keys[i] % 3 == 1 ? 0 : std::exp(a[0][i]);
          a[1][row] = std::log(sum);
        }
      });
}

TEST_CASE("vectors, an array in registers and a number that all threads read") {
  check_gradient(
      {kCount, 1, kCount},
      [](auto& v, auto& d) { features::vectors_vjp(v[0], v[1], v[2], kCount, d[0], d[1], d[2]); },
      [](Arrays& a) {
        for (int i = 0; i < kCount; ++i) {
          const auto quad = a[0].begin() + (i & ~3);
          a[2][i] = (a[0][i] * a[0][i] * a[1][0] - *std::max_element(quad, quad + 4)) *
                    (i % 4 == 0 ? 1 : std::cos(a[2][i - 1]));
        }
      });
}

TEST_CASE("many steps in dynamic shared memory") {
  constexpr int kLength = 40, kAll = 2 * kLength, kSteps = 70;
  // The kernel takes memory from the heap, and compute-sanitizer's checks of that overflow the usual stack.
  cudaDeviceSetLimit(cudaLimitStackSize, 16 << 10);
  check_gradient(
      {kAll}, [](auto& v, auto& d) { features::ring_vjp(v[0], 2, kLength, kSteps, d[0]); },
      [](Arrays& a) {
        for (int step = 0; step < kSteps; ++step) {
          const Array now = a[0];
          for (int i = 0; i < kAll; ++i)
            a[0][i] += 0.05 * std::sin(now[i / kLength * kLength + (i + 1) % kLength] - now[i]);
        }
      });
}

TEST_CASE("a rule on the device, and an infinite derivative that is not used") {
  check_gradient(
      {kColumns, kColumns},
      [](auto& v, auto& d) { features::distances_vjp(v[0], v[1], kColumns, d[0], d[1]); },
      [](Arrays& a) {
        a[1].assign(kColumns, 0);
        for (int i = 0; i < kColumns; ++i) {
          for (int j = 0; j < kColumns; ++j)
            a[1][i] += i == j ? 0 : std::abs(a[0][i]) / (std::pow(a[0][i] - a[0][j], 2) + (i - j) * (i - j));
        }
      });
}

TEST_CASE("managed memory that the host fills and reads") {
  const OnDevice<float> requires_a_device(Array{0});
  const std::vector<float> x = {0.5F, 2};
  std::vector<float> d_x(2);
  const double first = 0.25 * std::sin(2);
  const double second = 4 * std::sin(0.5);
  CHECK(features::managed_grad(x.data(), 2, d_x.data()) == doctest::Approx(first * first + second * second));
  CHECK(d_x[0] == doctest::Approx(2 * first * std::sin(2) + 2 * second * 4 * std::cos(0.5)));
  CHECK(d_x[1] == doctest::Approx(2 * first * 0.25 * std::cos(2) + 2 * second * 4 * std::sin(0.5)));
}

TEST_CASE("a launch that breaks what the backward kernel assumes is an error") {
  const Array zeros(kCount);
  const OnDevice<float> x(zeros), y(zeros), d_x(zeros),
      d_y(zeros);  // NOLINT(readability-isolate-declaration)
  CHECK_THROWS_WITH_AS(features::overlapping_vjp(x, x, kCount, d_x, d_y), doctest::Contains("are equal"),
                       ad::Error);
  CHECK_THROWS_WITH_AS(features::overlapping_vjp(x, y, kCount, d_x, d_x), doctest::Contains("are equal"),
                       ad::Error);
  CHECK_THROWS_WITH_AS(features::with_spare_dimension_vjp(x, y, kCount, d_x, d_y),
                       doctest::Contains("never reads"), ad::Error);
}

}  // namespace
}  // namespace kernel_test
