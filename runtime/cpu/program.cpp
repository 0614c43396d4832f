// Runs a kernel's program over strips of the box that stay in the cache, one vectorised loop per instruction.
#include <algorithm>
#include <vector>

#include "backend/fused_kernels.h"
#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

using Kind = Instruction::Kind;
using std::int64_t;

constexpr int64_t kStrip = 1024;

bool is_stored(const KernelArray& array) {
  return array.parameter.role == kernel::Role::kOutput && array.data != nullptr;
}

// Gives each instruction that is needed a buffer, which a later one takes over after its last use.
struct Buffers {
  static constexpr int kNone = -1;

  explicit Buffers(const KernelCall& call) : of(call.program.size(), kNone) {
    std::vector<int> unused;
    const auto need = [&](int id) {
      if (of[id] != kNone) return;
      if (unused.empty()) unused.push_back(count++);
      of[id] = unused.back();
      unused.pop_back();
    };
    for (const KernelArray& array : call.arrays) {
      if (is_stored(array)) std::for_each_n(array.results, array.parameter.pieces, need);
    }
    for (std::size_t id = of.size(); id-- > 0;) {
      if (of[id] == kNone) continue;
      unused.push_back(of[id]);
      std::for_each_n(call.program[id].operands, call.program[id].operand_count, need);
    }
  }

  std::vector<int> of;
  int count = 0;
};

// Some columns of some neighbouring rows.
struct Strip {
  int64_t first_row, rows, first_column, columns;
};

template <class T>
class Machine {
 public:
  explicit Machine(const KernelCall& call)
      : call_(call),
        buffers_(call),
        last_(call.sizes.size() - 1),
        width_(call.sizes[last_]),
        height_(call.sizes.numel() / width_),
        columns_(call.has_rows ? width_ : std::min(width_, kStrip)),
        rows_(std::clamp<int64_t>(kStrip / columns_, 1, height_)),
        length_(divide_up(rows_ * columns_, kLine) * kLine) {}

  void run() const {
    const int64_t across = divide_up(width_, columns_);
    const int64_t strips = divide_up(height_, rows_) * across;
    const int64_t cost = rows_ * columns_ * std::ssize(call_.program) / 4;
    const int64_t space = (buffers_.count + 1) * length_;
    const Scratch scratch(threads_for(strips, cost) * space * sizeof(T));
    parallel_for(strips, cost, [&](int64_t begin, int64_t end, Worker worker) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t row = i / across * rows_;
        const int64_t column = i % across * columns_;
        run_strip({row, std::min(rows_, height_ - row), column, std::min(columns_, width_ - column)},
                  scratch.as<T>() + worker.index * space);
      }
    });
  }

 private:
  static constexpr int64_t kLine = 64 / sizeof(T);

  // Calls `visit(elements, place in the strip, is_first)` for each row. Of the rows that share their
  // elements, one is the first.
  template <class Visit>
  void for_each_row(const KernelArray& array, int piece, const Strip& strip, Visit visit) const {
    Shape index = call_.sizes;
    int64_t rest = strip.first_row;
    for (int d = last_; d-- > 0; rest /= call_.sizes[d]) index[d] = rest % call_.sizes[d];
    for (int64_t row = 0; row < strip.rows; ++row) {
      int64_t offset = piece * array.piece_stride + strip.first_column * array.strides[last_];
      bool is_first = true;
      for (int d = 0; d < last_; ++d) {
        offset += index[d] * array.strides[d];
        is_first = is_first && (array.strides[d] != 0 || index[d] == 0);
      }
      visit(advanced(array.data, array.dtype, offset), row * strip.columns, is_first);
      for (int d = last_ - 1; d >= 0 && ++index[d] == call_.sizes[d]; --d) index[d] = 0;
    }
  }

  void load_strip(const Instruction& instruction, const Strip& strip, T* out) const {
    const KernelArray& array = call_.arrays[instruction.array];
    for_each_row(array, instruction.piece, strip, [&](const void* elements, int64_t at, bool /*is_first*/) {
      load(out + at, array.dtype, elements, array.strides[last_], strip.columns);
    });
    if (array.scale == 1) return;
    loops_.map(Formula::kAffine)(out, out, out, out, strip.rows * strip.columns, static_cast<T>(array.scale),
                                 0);
  }

  void store_strip(const KernelArray& array, int piece, const Strip& strip, const T* values, T* spare) const {
    const int64_t stride = array.strides[last_];
    if (stride == 0 && strip.first_column > 0) return;
    const int64_t count = stride == 0 ? 1 : strip.columns;
    for_each_row(array, piece, strip, [&](void* elements, int64_t at, bool is_first) {
      if (!is_first) return;
      if (array.adds) {
        load(spare, array.dtype, elements, stride, count);
        loops_.map(Formula::kAdd)(spare, spare, values + at, spare, count, 0, 0);
      }
      store(array.dtype, elements, stride, array.adds ? spare : values + at, count);
    });
  }

  void run_strip(const Strip& strip, T* space) const {
    const int64_t count = strip.rows * strip.columns;
    const auto buffer = [&](int id) { return space + (buffers_.of[id] + 1) * length_; };
    for (int id = 0; id < std::ssize(call_.program); ++id) {
      if (buffers_.of[id] == Buffers::kNone) continue;
      const Instruction& instruction = call_.program[id];
      T* out = buffer(id);
      const auto in = [&](int i) {
        return i < instruction.operand_count ? buffer(instruction.operands[i]) : out;
      };
      if (instruction.kind == Kind::kLoad) {
        load_strip(instruction, strip, out);
      } else if (instruction.kind == Kind::kMap) {
        loops_.map(instruction.formula)(out, in(0), in(1), in(2), count, static_cast<T>(instruction.p),
                                        static_cast<T>(instruction.q));
      } else if (instruction.kind == Kind::kRound) {
        store(instruction.dtype, space, 1, in(0), count);
        load(out, instruction.dtype, space, 1, count);
      } else {
        for (int64_t at = 0; at < count; at += width_) {
          const T result = instruction.kind == Kind::kRowSum ? static_cast<T>(loops_.sum(in(0) + at, width_))
                                                             : loops_.max(in(0) + at, width_);
          std::fill_n(out + at, width_, result);
        }
      }
    }
    for (const KernelArray& array : call_.arrays) {
      for (int piece = 0; is_stored(array) && piece < array.parameter.pieces; ++piece)
        store_strip(array, piece, strip, buffer(array.results[piece]), space);
    }
  }

  const KernelCall& call_;
  const Kernels<T>& loops_ = kernels<T>();
  Buffers buffers_;
  int last_;
  int64_t width_, height_;  // of the box
  int64_t columns_, rows_;  // of a strip
  int64_t length_;          // of a buffer
};

class CpuFusedKernels final : public FusedKernels {
 public:
  bool run(const KernelCall& call) override {
    visit_wide(call.is_float64 ? kFloat64 : kFloat32, [&]<class T>(T) { Machine<T>(call).run(); });
    return true;
  }
};

}  // namespace

FusedKernels* CpuBackend::fused_kernels() {
  static auto* const instance = new CpuFusedKernels;
  return instance;
}

}  // namespace ad::detail::cpu
