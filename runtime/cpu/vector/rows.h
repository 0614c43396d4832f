// The loops that reduce or normalise one row.
#pragma once

#include "cpu/kernels.h"
#include "cpu/vector/lanes.h"

namespace ad::detail::cpu::AD_KERNEL_NAMESPACE {

// Short runs are summed in T and the runs in double, so that the error does not grow with the row. The lanes
// are spelled out so that the order is the same whether or not the compiler vectorises.
template <class T, class Term>
AD_HOST_DEVICE double sum_of(Index count, Term term) {
  constexpr Index kStep = kLanes<T>;
  constexpr Index kRun = 64 * kStep;
  double total = 0;
  for (Index start = 0; start < count; start += kRun) {
    const Index end = lesser(start + kRun, count);
    T lanes[kStep] = {};
    Index i = start;
    for (; i + kStep <= end; i += kStep) {
#pragma omp simd
      for (Index lane = 0; lane < kStep; ++lane) lanes[lane] += term(i + lane);
    }
    for (const T lane : lanes) total += lane;
    for (; i < end; ++i) total += term(i);
  }
  return total;
}

template <class T, class Value>
AD_HOST_DEVICE void write(T* out, const T* addend, Index count, Value value) {
  if (addend == nullptr) {  // NOLINT(bugprone-branch-clone): it cannot see into OpenMP loops
#pragma omp simd
    for (Index i = 0; i < count; ++i) out[i] = value(i);
  } else {
#pragma omp simd
    for (Index i = 0; i < count; ++i) out[i] = addend[i] + value(i);
  }
}

template <class T>
double sum(const T* x, Index count) {
  return sum_of<T>(count, [=](Index i) { return x[i]; });
}

// Takes numbers or vectors, and keeps a NaN from either side.
template <bool Largest, class V>
AD_HOST_DEVICE V better(V best, V x) {
  const V ordered = (Largest ? x > best : x < best) ? x : best;
  return x != x ? x : ordered;  // NOLINT(misc-redundant-expression)
}

template <bool Largest, class T>
T extreme(const T* x, Index count) {
  constexpr int kStep = kLanes<T>;
  T best = x[0];
  Index i = 0;
  if (count >= 2 * kStep) {
    Vector<T> even = load(x);
    Vector<T> odd = load(x + kStep);
    for (i = 2 * kStep; i + 2 * kStep <= count; i += 2 * kStep) {
      even = better<Largest>(even, load(x + i));
      odd = better<Largest>(odd, load(x + i + kStep));
    }
    even = better<Largest>(even, odd);
    for (int lane = 0; lane < kStep; ++lane) best = better<Largest, T>(best, even[lane]);
  }
  for (; i < count; ++i) best = better<Largest>(best, x[i]);
  return best;
}

template <class T>
double sum_exp(T* terms, const T* x, Index count, T shift) {
  if (terms == nullptr) return sum_of<T>(count, [=](Index i) { return Math::exp(x[i] - shift); });
  return sum_of<T>(count, [=](Index i) { return terms[i] = Math::exp(x[i] - shift); });
}

template <class T>
void scaled_exp(T* out, const T* addend, const T* x, Index count, T shift, T log_sum, T factor) {
  write(out, addend, count, [=](Index i) { return Math::exp(x[i] - shift - log_sum) * factor; });
}

template <class T>
void softmax_backward(T* out, const T* addend, const T* result, const T* d_result, Index count, T scale) {
  const auto expected = static_cast<T>(sum_of<T>(count, [=](Index i) { return result[i] * d_result[i]; }));
  write(out, addend, count, [=](Index i) { return result[i] * (d_result[i] - expected) * scale; });
}

template <class T>
void log_softmax_backward(T* out, const T* addend, const T* result, const T* d_result, Index count) {
  const auto total = static_cast<T>(sum(d_result, count));
  write(out, addend, count, [=](Index i) { return d_result[i] - Math::exp(result[i]) * total; });
}

template <class T>
void norm(const NormRow<T>& row, const T* bias, T eps, T* result) {
  const T* x = row.x;
  const T* weight = row.weight;
  const Index width = row.width;
  const T mean = row.centered ? static_cast<T>(sum(x, width) / width) : 0;
  const double variance = sum_of<T>(width, [=](Index i) { return (x[i] - mean) * (x[i] - mean); }) / width;
  const auto scale = static_cast<T>(1 / __builtin_sqrt(variance + eps));
  row.statistics[0] = mean;
  row.statistics[1] = scale;
  if (weight == nullptr) {
    write(result, bias, width, [=](Index i) { return (x[i] - mean) * scale; });
  } else {
    write(result, bias, width, [=](Index i) { return (x[i] - mean) * scale * weight[i]; });
  }
}

// `seed(i)` is the adjoint of the normalised element.
template <class T, class Seed>
AD_HOST_DEVICE void norm_input_backward(const NormRow<T>& row, T* d_x, const T* addend, Seed seed) {
  const T* x = row.x;
  const Index width = row.width;
  const T mean = row.statistics[0];
  const T scale = row.statistics[1];
  const T along_mean = row.centered ? static_cast<T>(sum_of<T>(width, seed) / width) : 0;
  const auto along_x =
      static_cast<T>(sum_of<T>(width, [=](Index i) { return seed(i) * ((x[i] - mean) * scale); }) / width);
  write(d_x, addend, width,
        [=](Index i) { return scale * (seed(i) - along_mean - (x[i] - mean) * scale * along_x); });
}

template <class T>
void norm_backward(const NormRow<T>& row, const T* d_result, T* d_x, const T* addend, T* d_weight,
                   T* d_bias) {
  const T* x = row.x;
  const T* weight = row.weight;
  const T mean = row.statistics[0];
  const T scale = row.statistics[1];
  if (d_weight != nullptr) {
    write(d_weight, d_weight, row.width, [=](Index i) { return d_result[i] * ((x[i] - mean) * scale); });
  }
  if (d_bias != nullptr) write(d_bias, d_bias, row.width, [=](Index i) { return d_result[i]; });
  if (d_x == nullptr) return;
  if (weight == nullptr) {
    norm_input_backward(row, d_x, addend, [=](Index i) { return d_result[i]; });
  } else {
    norm_input_backward(row, d_x, addend, [=](Index i) { return d_result[i] * weight[i]; });
  }
}

}  // namespace ad::detail::cpu::AD_KERNEL_NAMESPACE
