// Gathers and scatters.
#include <algorithm>
#include <cstring>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/parallel.h"
#include "tensor/errors.h"

namespace ad::detail::cpu {
namespace {

// Threads take separate columns, so that repeated indices are added in their order.
constexpr std::int64_t kColumns = 128;

void check_indices(const IndexCall& call) {
  const std::int64_t total = call.per_element ? call.outer * call.count * call.inner : call.count;
  for (std::int64_t i = 0; i < total; ++i) {
    if (call.indices[i] < 0 || call.indices[i] >= call.size) {
      fail({"index ", call.indices[i], " at position ", i, " is out of range for size ", call.size});
    }
  }
}

template <std::size_t Bytes>
void gather_rows(const IndexCall& call) {
  parallel_each(call.outer * call.count, call.inner, [&](std::int64_t row) {
    char* picked = static_cast<char*>(call.picked) + row * call.inner * Bytes;
    const char* table =
        static_cast<const char*>(call.table) + row / call.count * call.size * call.inner * Bytes;
    if (!call.per_element) {
      std::memcpy(picked, table + call.indices[row % call.count] * call.inner * Bytes, call.inner * Bytes);
      return;
    }
    for (std::int64_t i = 0; i < call.inner; ++i) {
      std::memcpy(picked + i * Bytes, table + (call.indices[row * call.inner + i] * call.inner + i) * Bytes,
                  Bytes);
    }
  });
}

}  // namespace

void CpuBackend::gather(const IndexCall& call) {
  check_indices(call);
  switch (element_size(call.dtype)) {
    case 1:
      return gather_rows<1>(call);
    case 2:
      return gather_rows<2>(call);
    case 4:
      return gather_rows<4>(call);
    default:
      return gather_rows<8>(call);
  }
}

void CpuBackend::scatter_add(const IndexCall& call) {
  check_indices(call);
  visit_wide(call.dtype, [&]<class T>(T) {
    const WideInput<T> picked(call.dtype, call.picked, call.outer * call.count * call.inner);
    const WideOutput<T> table(call.dtype, {call.table, call.table}, call.outer * call.size * call.inner);
    const std::int64_t blocks = divide_up(call.inner, kColumns);
    parallel_each(call.outer * blocks, call.count * std::min(call.inner, kColumns), [&](std::int64_t task) {
      const std::int64_t outer = task / blocks;
      const std::int64_t begin = task % blocks * kColumns;
      const std::int64_t end = std::min(begin + kColumns, call.inner);
      T* sums = table.data(outer * call.size * call.inner);
      for (std::int64_t j = 0; j < call.count; ++j) {
        const std::int64_t row = (outer * call.count + j) * call.inner;
        const T* terms = picked.data() + row;
        if (call.per_element) {
          for (std::int64_t i = begin; i < end; ++i) sums[call.indices[row + i] * call.inner + i] += terms[i];
        } else {
          T* target = sums + call.indices[j] * call.inner;
          for (std::int64_t i = begin; i < end; ++i) target[i] += terms[i];
        }
      }
    });
    table.finish();
  });
}

}  // namespace ad::detail::cpu
