// No size here divides its block.
#include <numeric>

#include "gradient_check.h"
#include "shapes.ad.h"

namespace kernel_test {
namespace {

constexpr int kCount = 301, kRows = 7, kColumns = 333, kCells = kRows * kColumns, kBlock = 128;

double swiglu(double gate, double up) {
  return gate / (1 + std::exp(-gate)) * up;
}

// Of one row, after subtracting `centre`.
double mean_of(const Array& x, int row, int power, double centre = 0) {
  double sum = 0;
  for (int c = 0; c < kColumns; ++c)
    sum += power == 1 ? x[row * kColumns + c]
                      : (x[row * kColumns + c] - centre) * (x[row * kColumns + c] - centre);
  return sum / kColumns;
}

TEST_CASE("element-wise") {
  check_gradient(
      {kCount, kCount, kCount},
      [](auto& v, auto& d) { shapes::swiglu_vjp(v[0], v[1], v[2], kCount, d[0], d[1], d[2]); },
      [](Arrays& a) { std::ranges::transform(a[0], a[1], a[2].begin(), swiglu); });
}

TEST_CASE("a broadcast bias") {
  constexpr int kTall = 21, kWide = 150, kAll = kTall * kWide;
  check_gradient(
      {kAll, kWide, kAll},
      [](auto& v, auto& d) { shapes::bias_vjp(v[0], v[1], v[2], kTall, kWide, d[0], d[1], d[2]); },
      [](Arrays& a) {
        for (int i = 0; i < kAll; ++i) a[2][i] = std::tanh(a[0][i] + a[1][i % kWide]);
      });
}

TEST_CASE("a tree reduction") {
  check_gradient(
      {kCount, 3}, [](auto& v, auto& d) { shapes::tree_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        a[1].assign(3, 0);
        for (int i = 0; i < kCount; ++i) a[1][i / kBlock] += a[0][i] * a[0][i];
      });
}

TEST_CASE("a shuffle reduction") {
  check_gradient(
      {kCells, kCells, 1},
      [](auto& v, auto& d) { shapes::dot_vjp(v[0], v[1], v[2], kCells, d[0], d[1], d[2]); },
      [](Arrays& a) { a[2][0] = std::inner_product(a[0].begin(), a[0].end(), a[1].begin(), a[2][0]); });
}

TEST_CASE("softmax") {
  for (const int columns : {kColumns, 5}) {
    const std::size_t cells = std::size_t{kRows} * columns;
    check_gradient(
        {cells, cells},
        [&](auto& v, auto& d) { shapes::softmax_vjp(v[0], v[1], kRows, columns, d[0], d[1]); },
        [&](Arrays& a) {
          Array sums(kRows);
          for (std::size_t i = 0; i < cells; ++i) sums[i / columns] += a[1][i] = std::exp(a[0][i]);
          for (std::size_t i = 0; i < cells; ++i) a[1][i] /= sums[i / columns];
        },
        1e-6);
  }
}

TEST_CASE("layer norm") {
  check_gradient(
      {kCells, kColumns, kColumns, kCells},
      [](auto& v, auto& d) {
        shapes::layer_norm_vjp(v[0], v[1], v[2], v[3], kRows, kColumns, d[0], d[1], d[2], d[3]);
      },
      [](Arrays& a) {
        for (int row = 0; row < kRows; ++row) {
          const double mean = mean_of(a[0], row, 1);
          const double deviation = std::sqrt(mean_of(a[0], row, 2, mean) + 1e-5);
          for (int c = 0; c < kColumns; ++c)
            a[3][row * kColumns + c] = (a[0][row * kColumns + c] - mean) / deviation * a[1][c] + a[2][c];
        }
      });
}

TEST_CASE("RMS norm") {
  check_gradient(
      {kCells, kColumns, kCells},
      [](auto& v, auto& d) { shapes::rms_norm_vjp(v[0], v[1], v[2], kRows, kColumns, d[0], d[1], d[2]); },
      [](Arrays& a) {
        for (int row = 0; row < kRows; ++row) {
          const double size = std::sqrt(mean_of(a[0], row, 2) + 1e-5);
          for (int c = 0; c < kColumns; ++c)
            a[2][row * kColumns + c] = a[0][row * kColumns + c] / size * a[1][c];
        }
      });
}

TEST_CASE("a rotary embedding") {
  constexpr int kPositions = 11, kPairs = 13, kAll = 2 * kPositions * kPairs;
  check_gradient(
      {kAll, kAll}, [](auto& v, auto& d) { shapes::rotary_vjp(v[0], v[1], kPositions, kPairs, d[0], d[1]); },
      [](Arrays& a) {
        for (int i = 0; i < kAll; i += 2) {
          const int position = i / 2 / kPairs;
          const double angle = position * std::exp2(-8.0 * (i / 2 % kPairs) / kPairs);
          a[1][i] = a[0][i] * std::cos(angle) - a[0][i + 1] * std::sin(angle);
          a[1][i + 1] = a[0][i] * std::sin(angle) + a[0][i + 1] * std::cos(angle);
        }
      });
}

TEST_CASE("a tiled product") {
  constexpr std::size_t kM = 19, kN = 21, kK = 37;
  check_gradient(
      {kM * kK, kK * kN, kM * kN},
      [](auto& v, auto& d) { shapes::product_vjp(v[0], v[1], v[2], kM, kN, kK, d[0], d[1], d[2]); },
      [](Arrays& a) {
        a[2].assign(kM * kN, 0);
        for (std::size_t i = 0; i < kM * kN; ++i) {
          for (std::size_t k = 0; k < kK; ++k) a[2][i] += a[0][i / kN * kK + k] * a[1][k * kN + i % kN];
        }
      });
}

TEST_CASE("a stencil") {
  check_gradient(
      {kCount, kCount}, [](auto& v, auto& d) { shapes::stencil_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        const Array& u = a[0];
        for (int i = 1; i < kCount - 1; ++i)
          a[1][i] = u[i] + 0.25 * (u[i - 1] - 2 * u[i] + u[i + 1]) - 0.1 * u[i] * (u[i + 1] - u[i - 1]);
      });
}

TEST_CASE("a gather") {
  constexpr std::size_t kWords = 9, kWidth = 10;
  const std::vector<int> ids = random_integers(kCount, kWords);
  check_gradient(
      {kWords * kWidth, kCount * kWidth},
      [&](auto& v, auto& d) {
        shapes::gather_vjp(v[0], OnDevice<int>(ids), v[1], kCount, kWidth, d[0], d[1]);
      },
      [&](Arrays& a) {
        for (std::size_t i = 0; i < a[1].size(); ++i) a[1][i] = a[0][ids[i / kWidth] * kWidth + i % kWidth];
      });
}

TEST_CASE("a scatter") {
  const std::vector<int> bins = random_integers(kCount, 9);
  check_gradient(
      {kCount, 9},
      [&](auto& v, auto& d) { shapes::scatter_vjp(v[0], OnDevice<int>(bins), v[1], kCount, d[0], d[1]); },
      [&](Arrays& a) {
        for (int i = 0; i < kCount; ++i) a[1][bins[i]] += std::sin(a[0][i]);
      });
}

TEST_CASE("n bodies") {
  constexpr std::size_t kBodies = 141;
  check_gradient(
      {4 * kBodies, 3 * kBodies},
      [](auto& v, auto& d) { shapes::forces_vjp(v[0], v[1], kBodies, d[0], d[1]); },
      [](Arrays& a) {
        a[1].assign(3 * kBodies, 0);
        const double* bodies = a[0].data();
        for (std::size_t pair = 0; pair < kBodies * kBodies; ++pair) {
          const double* own = bodies + pair / kBodies * 4;
          const double* other = bodies + pair % kBodies * 4;
          double square = 0.1;
          for (int k = 0; k < 3; ++k) square += (other[k] - own[k]) * (other[k] - own[k]);
          for (int k = 0; k < 3; ++k)
            a[1][pair / kBodies * 3 + k] += (other[k] - own[k]) * other[3] / (square * std::sqrt(square));
        }
      });
}

TEST_CASE("an ODE whose length depends on the data") {
  constexpr int kPendulums = 131;
  check_gradient<double>(
      {kPendulums, 1, kPendulums},
      [](auto& v, auto& d) {
        double d_damping = d[1].read()[0];
        shapes::pendulum_vjp(v[0], 0.5 + v[1].read()[0] / 4, v[2], kPendulums, d[0], d_damping, d[2]);
        d_damping = d[1].read()[0] + (d_damping - d[1].read()[0]) / 4;
        cudaMemcpy(d[1], &d_damping, sizeof(double), cudaMemcpyHostToDevice);
      },
      [](Arrays& a) {
        for (int i = 0; i < kPendulums; ++i) {
          double& angle = a[2][i] = a[0][i];
          for (double speed = 0; angle * angle + speed * speed > 0.01; angle += 0.02 * speed)
            speed -= 0.02 * (std::sin(angle) + (0.5 + a[1][0] / 4) * speed);
        }
      },
      1e-7);
}

TEST_CASE("a scan") {
  check_gradient(
      {kCount, kCount}, [](auto& v, auto& d) { shapes::scan_vjp(v[0], v[1], kCount, d[0], d[1]); },
      [](Arrays& a) {
        for (int i = 0; i < kCount; ++i) a[1][i] = (i % kBlock == 0 ? 1 : a[1][i - 1]) * (1 + a[0][i] / 8);
      });
}

TEST_CASE("two kernels chained by host code") {
  const Array start = OnDevice<float>(random_integers(std::size_t{2} * kCount, 3)).read();
  const std::vector<float> inputs(start.begin(), start.end());
  std::vector<float> gradient(inputs.size(), 1);
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  const float result = shapes::chained_grad(inputs.data(), inputs.data() + kCount, kCount, stream,
                                            gradient.data(), gradient.data() + kCount);
  cudaStreamDestroy(stream);

  double squares = 0;
  for (int i = 0; i < kCount; ++i) squares += std::pow(swiglu(start[i], start[kCount + i]), 2);
  CHECK(result == doctest::Approx(std::sqrt(squares)).epsilon(1e-5));
  for (int i = 0; i < kCount; ++i) {
    const double gate = start[i];
    const double up = start[kCount + i];
    const double seed = swiglu(gate, up) / std::sqrt(squares);
    REQUIRE(
        gradient[i] ==
        doctest::Approx(1 + seed * (swiglu(gate + 1e-6, up) - swiglu(gate - 1e-6, up)) / 2e-6).epsilon(1e-5));
    REQUIRE(gradient[kCount + i] == doctest::Approx(1 + seed * swiglu(gate, 1)).epsilon(1e-5));
  }
}

}  // namespace
}  // namespace kernel_test
