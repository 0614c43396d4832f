// Compares a generated derivative that works on the device with differences of a plain function of doubles.
#pragma once

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <vector>

namespace kernel_test {

using Array = std::vector<double>;
using Arrays = std::vector<Array>;

template <class T>
class OnDevice {
 public:
  template <class From>
  explicit OnDevice(const std::vector<From>& values) : size_(values.size()) {
    if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) std::_Exit(77);
    void* memory = nullptr;
    REQUIRE(cudaMalloc(&memory, size_ * sizeof(T)) == cudaSuccess);
    memory_.reset(memory, cudaFree);
    std::vector<T> converted(size_);
    std::ranges::transform(values, converted.begin(), [](From value) { return static_cast<T>(value); });
    REQUIRE(cudaMemcpy(memory, converted.data(), size_ * sizeof(T), cudaMemcpyHostToDevice) == cudaSuccess);
  }

  operator T*() const { return static_cast<T*>(memory_.get()); }  // NOLINT(google-explicit-constructor)

  [[nodiscard]] Array read() const {
    std::vector<T> values(size_);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    REQUIRE(cudaMemcpy(values.data(), memory_.get(), size_ * sizeof(T), cudaMemcpyDeviceToHost) ==
            cudaSuccess);
    Array wide(size_);
    std::ranges::transform(values, wide.begin(), [](T value) { return static_cast<double>(value); });
    return wide;
  }

 private:
  std::size_t size_;
  std::shared_ptr<void> memory_;
};

template <class T>
using Buffers = const std::vector<OnDevice<T>>&;

inline std::vector<int> random_integers(std::size_t count, int bound) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(random() % bound);
  return values;
}

// The function changes some of its arrays. Every array starts with random values and a random adjoint, so an
// input's has to be added to and an output's cleared. `tolerance` is relative to 1 + the expected size.
template <class T = float>
void check_gradient(const std::vector<std::size_t>& sizes,
                    const std::type_identity_t<std::function<void(Buffers<T>, Buffers<T>)>>& vjp,
                    const std::function<void(Arrays&)>& reference, double tolerance = 1e-4) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::vector<OnDevice<T>> values;
  std::vector<OnDevice<T>> adjoints;
  Arrays start;
  Arrays seeds;
  for (const std::size_t size : sizes) {
    for (const bool is_value : {true, false}) {
      Array numbers(size);
      for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(random);
      (is_value ? start : seeds).push_back((is_value ? values : adjoints).emplace_back(numbers).read());
    }
  }
  vjp(values, adjoints);

  const auto result_after = [&](std::size_t array, std::size_t index, double step) {
    Arrays arrays = start;
    arrays[array][index] += step;
    reference(arrays);
    return arrays;
  };
  const Arrays expected = result_after(0, 0, 0);
  constexpr double kStep = 1e-6;
  constexpr std::size_t kMostChecked = 160;
  for (std::size_t array = 0; array < sizes.size(); ++array) {
    CAPTURE(array);
    const Array result = values[array].read();
    const Array gradient = adjoints[array].read();
    const std::size_t stride = sizes[array] / kMostChecked | 1;
    for (std::size_t index = 0; index < sizes[array]; index += index + stride < sizes[array] ? stride : 1) {
      const Arrays above = result_after(array, index, kStep);
      const Arrays below = result_after(array, index, -kStep);
      double slope = 0;
      for (std::size_t k = 0; k < sizes.size(); ++k) {
        for (std::size_t i = 0; i < sizes[k]; ++i)
          slope += seeds[k][i] * (above[k][i] - below[k][i]) / (2 * kStep);
      }
      CAPTURE(index);
      REQUIRE(result[index] == doctest::Approx(expected[array][index]).epsilon(tolerance));
      REQUIRE(gradient[index] == doctest::Approx(slope).epsilon(tolerance));
    }
  }
}

}  // namespace kernel_test
