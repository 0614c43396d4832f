// The main program of random_kernels.py. It compares slopes along one random direction.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "random.ad.h"

namespace {

constexpr int kCount = 148, kAll = 4 * kCount;

template <class T>
T* managed() {
  void* memory = nullptr;
  cudaMallocManaged(&memory, kAll * sizeof(T));
  return static_cast<T*>(memory);
}

template <class Function, class Product>
bool is_right(const char* name, Function function, Product vjp) {
  static double* const v = managed<double>();
  static double* const d = managed<double>();
  static int* const ids = managed<int>();
  std::mt19937 random(1);
  std::vector<double> start(kAll), seed(kAll), direction(kAll);
  for (int i = 0; i < kAll; ++i) {
    for (std::vector<double>* each : {&start, &seed, &direction})
      (*each)[i] = std::uniform_real_distribution(-1.0, 1.0)(random);
    ids[i] = static_cast<int>(random() % 6);
  }
  const auto value_at = [&](double step) {
    for (int i = 0; i < kAll; ++i) v[i] = start[i] + step * direction[i];
    function(v, v + kCount, ids, v + 2 * kCount, v + 3 * kCount, kCount);
    cudaDeviceSynchronize();
    double sum = 0;
    for (int i = 0; i < kAll; ++i) sum += seed[i] * v[i];
    return sum;
  };
  constexpr double kStep = 1e-7;
  const double expected = (value_at(kStep) - value_at(-kStep)) / (2 * kStep);
  for (int i = 0; i < kAll; ++i) v[i] = start[i], d[i] = seed[i];
  vjp(v, v + kCount, ids, v + 2 * kCount, v + 3 * kCount, kCount, d, d + kCount, d + 2 * kCount, d + 3 * kCount);
  const bool has_run = cudaDeviceSynchronize() == cudaSuccess;
  double slope = 0;
  for (int i = 0; i < kAll; ++i) slope += d[i] * direction[i];
  if (has_run && std::abs(slope - expected) <= 1e-5 * (1 + std::abs(expected))) return true;
  std::printf("%s: the slope is %.9g, not %.9g\n", name, slope, expected);
  return false;
}

}  // namespace

int main() {
  int cases = 0, wrong = 0;
#define CHECK_KERNEL(name) ++cases, wrong += is_right(#name, name, name##_vjp) ? 0 : 1;
#include "cases.inc"
  std::printf("%d of %d kernels are right\n", cases - wrong, cases);
  return wrong == 0 && cases > 0 ? 0 : 1;
}
