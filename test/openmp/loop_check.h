// Compares the gradient of a loop, on several teams of threads, with differences.
#pragma once

#include <doctest/doctest.h>
#include <omp.h>

#include <cstddef>
#include <random>
#include <vector>

namespace loop_test {

using Array = std::vector<double>;
using Function = void (*)(const double*, const double*, double*, int);
using Product = void (*)(const double*, const double*, double*, int, double*, double*, double*);

// Where x, w and y start in one array, in units of `size` and then of elements.
struct Layout {
  int w_array, w_shift, y_array;
};

constexpr Layout kApart{1, 0, 2}, kSameInputs{0, 0, 2}, kShiftedInputs{0, 1, 2}, kInPlace{1, 0, 0};

inline void check(Function function, Product vjp, Layout layout, int n) {
  const int size = n * n + 8;
  const int w = layout.w_array * size + layout.w_shift;
  const int y = layout.y_array * size;
  std::mt19937 random(n);
  const auto draw = [&] {
    Array numbers(std::size_t{3} * size);
    for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(random);
    return numbers;
  };
  const Array start = draw();
  const Array seed = draw();
  const Array direction = draw();
  const auto value_at = [&](double step) {
    Array memory = start;
    for (std::size_t i = 0; i < memory.size(); ++i) memory[i] += step * direction[i];
    function(memory.data(), &memory[w], &memory[y], n);
    double sum = 0;
    for (std::size_t i = 0; i < memory.size(); ++i) sum += seed[i] * memory[i];
    return sum;
  };
  constexpr double kStep = 1e-6;
  omp_set_num_threads(1);
  const double expected_value = value_at(0);
  const double expected_slope = (value_at(kStep) - value_at(-kStep)) / (2 * kStep);
  for (const int threads : {1, 2, 5}) {
    CAPTURE(threads);
    omp_set_num_threads(threads);
    Array memory = start;
    Array adjoint = seed;
    vjp(memory.data(), &memory[w], &memory[y], n, adjoint.data(), &adjoint[w], &adjoint[y]);
    double value = 0;
    double slope = 0;
    for (std::size_t i = 0; i < memory.size(); ++i) {
      value += seed[i] * memory[i];
      slope += adjoint[i] * direction[i];
    }
    CHECK(value == doctest::Approx(expected_value).epsilon(1e-12));
    CHECK(slope == doctest::Approx(expected_slope).epsilon(1e-6));
  }
}

inline void check_all(Function function, Product vjp, bool works_in_place = false) {
  for (const Layout layout : {kApart, kSameInputs, kShiftedInputs, works_in_place ? kInPlace : kApart}) {
    for (const int n : {0, 1, 3, 6, 37}) {
      CAPTURE(layout.w_array);
      CAPTURE(layout.y_array);
      CAPTURE(n);
      check(function, vjp, layout, n);
    }
  }
}

}  // namespace loop_test

#define CHECK_LOOP(name, ...)                                          \
  TEST_CASE(#name) {                                                   \
    loop_test::check_all(name, name##_vjp __VA_OPT__(, ) __VA_ARGS__); \
  }
