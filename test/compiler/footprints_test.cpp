// Counts the bytes that gradients hold on the heap.
#include <doctest/doctest.h>
#include <malloc.h>

#include <array>
#include <cstdlib>
#include <new>

#include "footprints.ad.h"

namespace {

std::size_t held = 0, peak = 0;

using Gradient = std::array<double, 4>;

std::size_t peak_of(double (*grad)(const double*, int, double*), int steps, Gradient* gradient = nullptr) {
  const Gradient x = {0.7, 1.3, -0.4, 0.9};
  Gradient unread{};
  const std::size_t before = peak = held;
  grad(x.data(), steps, (gradient != nullptr ? *gradient : unread).data());
  return peak - before;
}

}  // namespace

void* operator new(std::size_t bytes) {
  void* memory = std::malloc(std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  peak = std::max(peak, held += malloc_usable_size(memory));
  return memory;
}

void operator delete(void* memory) noexcept {
  held -= malloc_usable_size(memory);
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  operator delete(memory);
}

TEST_CASE("a checkpointed loop holds the square root of its steps, and gives the same gradient") {
  Gradient plain{};
  Gradient bounded{};
  CHECK(peak_of(checkpointed_grad, 4000, &bounded) * 10 < peak_of(stepped_grad, 4000, &plain));
  for (int i = 0; i < 4; ++i) CHECK(bounded[i] == doctest::Approx(plain[i]).epsilon(1e-12));
  CHECK(plain[0] != 0);
  CHECK(peak_of(checkpointed_grad, 16 * 400) < 5 * peak_of(checkpointed_grad, 400));
}

TEST_CASE("a sum of independent iterations holds the memory of one") {
  CHECK(peak_of(summed_grad, 1000) < 2 * peak_of(summed_grad, 2));
}

TEST_CASE("a table that is filled in order and searched is held once, beside its adjoint") {
  constexpr int kSteps = 10000;
  CHECK(peak_of(filled_grad, kSteps) < sizeof(double) * kSteps * 21 / 10);
}

TEST_CASE("what is computed for each pair of elements is not held") {
  constexpr int kCount = 300;
  CHECK(peak_of(paired_grad, kCount) < sizeof(double) * kCount * 3);
}
