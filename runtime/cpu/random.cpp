// Ranges, random tensors and dropout.
#include "backend/random.h"

#include <algorithm>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

constexpr std::int64_t kPiece = 512;

// `produce(values, start, count)` makes the elements from an even position on, and has room for one more.
template <class T, class Produce>
void generate_pieces(const GenerateCall& call, Produce produce) {
  parallel_each(divide_up(call.count, kPiece), 4 * kPiece, [&](std::int64_t piece) {
    T values[kPiece];
    const std::int64_t start = piece * kPiece;
    const std::int64_t count = std::min(kPiece, call.count - start);
    produce(values, start, count);
    store(call.dtype, advanced(call.out, call.dtype, start), 1, values, count);
  });
}

}  // namespace

void CpuBackend::generate(const GenerateCall& call) {
  if (call.sequence == Sequence::kRange || call.sequence == Sequence::kInteger) {
    generate_pieces<std::int64_t>(call, [&](std::int64_t* values, std::int64_t start, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i) {
        values[i] =
            call.start + (call.sequence == Sequence::kRange
                              ? (start + i) * call.step
                              : static_cast<std::int64_t>(random_bits(call.key, start + i) % call.step));
      }
    });
  } else if (call.sequence == Sequence::kUniform) {
    generate_pieces<double>(call, [&](double* values, std::int64_t start, std::int64_t count) {
      for (std::int64_t i = 0; i < count; ++i)
        values[i] = std::min(random_uniform(call.key, start + i), call.limit);
    });
  } else {
    generate_pieces<double>(call, [&](double* values, std::int64_t start, std::int64_t count) {
      for (std::int64_t i = 0; i < count; i += 2)
        random_normal_pair(call.key, (start + i) / 2, values[i], values[i + 1]);
    });
  }
}

void CpuBackend::dropout(const DropoutCall& call) {
  visit_wide(call.dtype, [&]<class T>(T) {
    const WideInput<T> in(call.dtype, call.in, call.count);
    const WideOutput<T> out(call.dtype, call.out, call.count);
    // A table, since a branch on a random bit is mispredicted.
    const T factors[2] = {0, static_cast<T>(call.scale)};
    parallel_for(call.count, 4, [&](std::int64_t begin, std::int64_t end, Worker) {
      const T* addend = out.addend();
      T* result = out.data();
      for (std::int64_t i = begin; i < end; ++i) {
        const T kept = in.data()[i] * factors[dropout_keeps(call.key, i, call.threshold) ? 1 : 0];
        result[i] = addend != nullptr ? addend[i] + kept : kept;
      }
    });
    out.finish();
  });
}

}  // namespace ad::detail::cpu
