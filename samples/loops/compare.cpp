// Times each loop of loops.h and its gradient on one thread and on two.
#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <random>

#include "loops.ad.h"

namespace {

using loops::Array;

volatile double sink = 0;

// The medians in milliseconds, on one thread and on two, which take turns.
std::array<double, 2> measure(const std::function<double()>& work) {
  constexpr int kRounds = 31;
  std::array<std::array<double, kRounds>, 2> times{};
  for (int round = 0; round < kRounds; ++round) {
    for (const int threads : {1, 2}) {
      omp_set_num_threads(threads);
      const double start = omp_get_wtime();
      sink = work();
      times.at(threads - 1).at(round) = 1000 * (omp_get_wtime() - start);
    }
  }
  for (auto& each : times) std::ranges::sort(each);
  return {times[0][kRounds / 2], times[1][kRounds / 2]};
}

void report(const char* name, const std::function<double()>& value, const std::function<double()>& gradient) {
  const auto [value_one, value_two] = measure(value);
  const auto [gradient_one, gradient_two] = measure(gradient);
  std::printf("%-12s %8.2f %6.2fx %10.2f %6.2fx\n", name, value_one, value_one / value_two, gradient_one,
              gradient_one / gradient_two);
}

}  // namespace

int main() {
  constexpr int kSide = 2000, kCells = kSide * kSide;
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto draw = [&](int count) {
    Array numbers(count);
    std::ranges::generate(numbers, [&] { return std::uniform_real_distribution(-1.0, 1.0)(random); });
    return numbers;
  };
  const Array x = draw(kSide);
  const Array y = draw(kSide);
  const Array cells = draw(kCells);
  std::vector<int> ids(kCells / 4);
  std::ranges::generate(ids, [&] { return static_cast<int>(random() % kCells); });
  Array d_x(kSide);
  Array d_y(kSide);
  Array d_cells(kCells);

  using namespace loops;
  std::printf("%-12s %8s %7s %10s %7s\n", "milliseconds", "value", "gain", "gradient", "gain");
  report("softplus", [&] { return softplus(cells); }, [&] { return softplus_grad(cells, d_cells); });
  report("layer", [&] { return layer(x, cells); }, [&] { return layer_grad(x, cells, d_x, d_cells); });
  report(
      "surface", [&] { return surface(cells, kSide); }, [&] { return surface_grad(cells, kSide, d_cells); });
  report("potential", [&] { return potential(x, y); }, [&] { return potential_grad(x, y, d_x, d_y); });
  report("lookups", [&] { return lookups(cells, ids); }, [&] { return lookups_grad(cells, ids, d_cells); });
}
