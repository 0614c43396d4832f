// Feeds strided arrays of any dtype to the element-wise loops, a piece of a row at a time.
#include <algorithm>
#include <type_traits>

#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "cpu/transpose.h"

namespace ad::detail::cpu {
namespace {

// All the buffers of a piece fit the first-level cache.
constexpr std::int64_t kPiece = 1024;

template <class F>
void integer_loop(std::int64_t* out, const std::int64_t* a, const std::int64_t* b, const std::int64_t* c,
                  std::int64_t count, std::int64_t p, std::int64_t q) {
  for (std::int64_t i = 0; i < count; ++i) {
    out[i] = F::template apply<StandardMath, std::int64_t>(
        F::kInputs > 0 ? a[i] : 0, F::kInputs > 1 ? b[i] : 0, F::kInputs > 2 ? c[i] : 0, p, q);
  }
}

template <class T>
MapKernel<T> kernel_for(Formula formula) {
  if constexpr (std::is_floating_point_v<T>) {
    return kernels<T>().map(formula);
  } else {
    return visit_formula(formula, []<class F>(F) -> MapKernel<T> {
      if constexpr (F::kDomain == Domain::kReal) {
        return nullptr;
      } else {
        return integer_loop<F>;
      }
    });
  }
}

int input_count(const MapCall& call) {
  return visit_formula(call.formula, []<class F>(F) { return F::kInputs; });
}

DType dtype_of(const MapCall& call, int input) {
  const Domain domain = visit_formula(call.formula, []<class F>(F) { return F::kDomain; });
  return input == 0 && domain == Domain::kSelect ? kBool : call.input_dtype;
}

// The offsets of the rows of a box, in order. Operand 0 is the output.
class RowCursor {
 public:
  RowCursor(const MapCall& call, int inputs, std::int64_t row) : call_(call), operands_(inputs + 1) {
    for (int d = call.rank - 2; d >= 0; --d) {
      position_[d] = row % call.sizes[d];
      row /= call.sizes[d];
      move(d, position_[d]);
    }
  }

  std::int64_t stride(int operand, int d) const {
    return operand == 0 ? call_.out_strides[d] : call_.input_strides[operand - 1][d];
  }
  std::int64_t offset(int operand) const { return offsets_[operand]; }

  void next() {
    for (int d = call_.rank - 2; d >= 0; --d) {
      if (++position_[d] < call_.sizes[d]) return move(d, 1);
      move(d, 1 - call_.sizes[d]);
      position_[d] = 0;
    }
  }

 private:
  void move(int d, std::int64_t steps) {
    for (int i = 0; i < operands_; ++i) offsets_[i] += steps * stride(i, d);
  }

  const MapCall& call_;
  int operands_;
  std::int64_t position_[MapCall::kMaxRank];
  std::int64_t offsets_[4] = {};
};

template <class T>
class Mapper {
 public:
  explicit Mapper(const MapCall& call)
      : call_(call),
        last_(call.rank - 1),
        inputs_(input_count(call)),
        first_dtype_(dtype_of(call, 0)),
        kernel_(kernel_for<T>(call.formula)),
        add_(call.out.addend != nullptr ? kernel_for<T>(Formula::kAdd) : nullptr) {}

  void run() const {
    const std::int64_t length = call_.sizes[last_];
    const std::int64_t pieces = divide_up(length, kPiece);
    std::int64_t rows = 1;
    for (int d = 0; d < last_; ++d) rows *= call_.sizes[d];
    parallel_for(rows * pieces, std::min(length, kPiece), [&](std::int64_t begin, std::int64_t end, Worker) {
      RowCursor row(call_, inputs_, begin / pieces);
      std::int64_t start = begin % pieces * kPiece;
      for (std::int64_t piece = begin; piece < end; ++piece) {
        run_piece(row, start, std::min(kPiece, length - start));
        start += kPiece;
        if (start >= length) {
          start = 0;
          row.next();
        }
      }
    });
  }

 private:
  static const T* read(T* buffer, DType dtype, const void* data, std::int64_t stride, std::int64_t count) {
    if (dtype == DTypeOf<T>::kValue && stride == 1) return static_cast<const T*>(data);
    load(buffer, dtype, data, stride, count);
    return buffer;
  }

  void run_piece(const RowCursor& row, std::int64_t start, std::int64_t count) const {
    alignas(64) T buffers[3][kPiece];
    const T* in[3] = {};
    for (int i = 0; i < inputs_; ++i) {
      const DType dtype = i == 0 ? first_dtype_ : call_.input_dtype;
      const std::int64_t stride = call_.input_strides[i][last_];
      in[i] = read(buffers[i], dtype, advanced(call_.inputs[i], dtype, row.offset(i + 1) + start * stride),
                   stride, count);
    }
    const DType dtype = call_.output_dtype;
    const std::int64_t stride = call_.out_strides[last_];
    const std::int64_t offset = row.offset(0) + start * stride;
    void* stored = advanced(call_.out.data, dtype, offset);
    const bool is_direct = dtype == DTypeOf<T>::kValue && stride == 1;
    T* out = is_direct ? static_cast<T*>(stored) : buffers[0];
    kernel_(add_ != nullptr ? buffers[0] : out, in[0], in[1], in[2], count, static_cast<T>(call_.p),
            static_cast<T>(call_.q));
    if (add_ != nullptr) {
      add_(out, read(buffers[1], dtype, advanced(call_.out.addend, dtype, offset), stride, count), buffers[0],
           nullptr, count, 0, 0);
    }
    if (!is_direct) store(dtype, stored, stride, out, count);
  }

  const MapCall& call_;
  int last_;
  int inputs_;
  DType first_dtype_;
  MapKernel<T> kernel_;
  MapKernel<T> add_;
};

// Very short rows cost more in calls than a longer dimension does in strided access.
MapCall with_long_rows(MapCall call) {
  const int last = call.rank - 1;
  std::swap(call.sizes[last], call.sizes[last - 1]);
  std::swap(call.out_strides[last], call.out_strides[last - 1]);
  for (auto& strides : call.input_strides) std::swap(strides[last], strides[last - 1]);
  return call;
}

void run_map(const MapCall& call);

void run_with_transposed_input(MapCall call, int input) {
  const std::size_t bytes = element_size(dtype_of(call, input));
  if (call.formula == Formula::kCopy && call.input_dtype == call.output_dtype && call.out.addend == nullptr &&
      call.out_strides[call.rank - 1] == 1) {
    return copy_across(call, input, bytes, call.out.data, call.out_strides);
  }
  std::int64_t strides[MapCall::kMaxRank] = {};
  std::int64_t count = 1;
  for (int d = call.rank - 1; d >= 0; --d) {
    strides[d] = count;
    count *= call.sizes[d];
  }
  const Scratch copy(count * bytes);
  copy_across(call, input, bytes, copy.as<void>(), strides);
  call.inputs[input] = copy.as<void>();
  std::copy_n(strides, call.rank, call.input_strides[input]);
  run_map(call);
}

void run_map(const MapCall& call) {
  for (int input = 0; call.rank > 1 && input < input_count(call); ++input) {
    if (lies_across(call, input)) return run_with_transposed_input(call, input);
  }
  const DType wider = std::max(call.input_dtype, call.output_dtype);
  if (is_floating_point(wider)) {
    visit_wide(wider, [&]<class T>(T) { Mapper<T>(call).run(); });
  } else {
    Mapper<std::int64_t>(call).run();
  }
}

}  // namespace

void CpuBackend::map(const MapCall& call) {
  if (call.rank > 1 && call.sizes[call.rank - 1] < 8 && call.sizes[call.rank - 2] >= 16) {
    run_map(with_long_rows(call));
  } else {
    run_map(call);
  }
}

}  // namespace ad::detail::cpu
