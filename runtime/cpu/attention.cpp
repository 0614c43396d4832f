// Attention a block of queries at a time, so that the scores stay in a cache and are never all held.
#include <algorithm>
#include <limits>

#include "cpu/allocator.h"
#include "cpu/backend.h"
#include "cpu/elements.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace ad::detail::cpu {
namespace {

constexpr std::int64_t kBlockRows = 96;

struct Block {
  std::int64_t batch, head, first_row;
};

// One thread's work on blocks of queries.
template <class T>
class BlockWorker {
 public:
  static std::size_t workspace_bytes(const AttentionCall& call) {
    return kProductWorkspaceBytes + 2 * scores_size(call) * sizeof(T);
  }

  BlockWorker(const AttentionCall& call, const Kernels<T>& loops, char* workspace)
      : call_(call),
        loops_(loops),
        workspace_(workspace),
        weights_(reinterpret_cast<T*>(workspace + kProductWorkspaceBytes)),
        d_scores_(weights_ + scores_size(call)) {}

  void forward(const Block& block) {
    start(block);
    weigh(static_cast<T*>(call_.logsumexp) + (block.batch * call_.heads + block.head) * call_.queries +
          block.first_row);
    multiply(rows_, call_.value_size, keys_, {weights_, keys_, 1}, of_keys(call_.value),
             of_queries(call_.result));
  }

  // Adds into the adjoints of the key and the value.
  void backward(const Block& block) {
    start(block);
    // The weights are normalised again: a log-sum-exp beside a mask of -1e9 has no digits left.
    weigh(nullptr);
    const Matrix d_result = of_queries(call_.d_result);
    multiply(rows_, keys_, call_.value_size, d_result, of_keys(call_.value).transposed(), {d_scores_, keys_});
    for (std::int64_t row = 0; row < rows_; ++row) {
      T* d_row = d_scores_ + row * keys_;
      loops_.softmax_backward(d_row, nullptr, weights_ + row * keys_, d_row, visible(row),
                              static_cast<T>(call_.scale));
      std::fill(d_row + visible(row), d_row + keys_, 0);
    }
    multiply(rows_, call_.key_size, keys_, {d_scores_, keys_, 1}, of_keys(call_.key),
             of_queries(call_.d_query));
    multiply(keys_, call_.key_size, rows_, {d_scores_, 1, keys_}, of_queries(call_.query),
             of_keys(call_.d_key), true);
    multiply(keys_, call_.value_size, rows_, {weights_, 1, keys_}, d_result, of_keys(call_.d_value), true);
  }

  void clear_key_adjoints(const Block& block) {
    start(block);
    const Matrix d_key = of_keys(call_.d_key);
    const Matrix d_value = of_keys(call_.d_value);
    for (std::int64_t row = 0; row < call_.keys; ++row) {
      std::fill_n(d_key.data + row * d_key.stride, call_.key_size, 0);
      std::fill_n(d_value.data + row * d_value.stride, call_.value_size, 0);
    }
  }

 private:
  struct Matrix {
    T* data;
    std::int64_t stride;

    operator Strided<T>() const { return {data, stride, 1}; }
    Strided<T> transposed() const { return {data, 1, stride}; }
  };

  static std::int64_t scores_size(const AttentionCall& call) {
    return divide_up(std::min(kBlockRows, call.queries) * call.keys, 16) * 16;
  }

  void start(const Block& block) {
    block_ = block;
    rows_ = std::min(kBlockRows, call_.queries - block.first_row);
    keys_ = visible(rows_ - 1);
  }

  std::int64_t visible(std::int64_t row) const {
    return call_.causal ? std::min(call_.keys, block_.first_row + row + 1) : call_.keys;
  }

  Matrix rows_of(const HeadArray& array, std::int64_t head, std::int64_t row) const {
    return {static_cast<T*>(array.data) + block_.batch * array.batch_stride + head * array.head_stride +
                row * array.row_stride,
            array.row_stride};
  }
  Matrix of_queries(const HeadArray& array) const { return rows_of(array, block_.head, block_.first_row); }
  Matrix of_keys(const HeadArray& array) const {
    return rows_of(array, block_.head / (call_.heads / call_.kv_heads), 0);
  }

  void multiply(std::int64_t m, std::int64_t n, std::int64_t k, Strided<T> a, Strided<T> b, Matrix out,
                bool adds = false) {
    loops_.product({m, n, k, a, b, out.data, out.stride, adds ? out.data : nullptr, out.stride}, workspace_);
  }

  // Fills weights_ [rows_, keys_] with the softmax of the scores.
  void weigh(T* logsumexp) {
    const MapKernel<T> affine = loops_.map(Formula::kAffine);
    const MapKernel<T> add = loops_.map(Formula::kAdd);
    multiply(rows_, keys_, call_.key_size, of_queries(call_.query), of_keys(call_.key).transposed(),
             {weights_, keys_});
    affine(weights_, weights_, nullptr, nullptr, rows_ * keys_, static_cast<T>(call_.scale), 0);
    for (std::int64_t row = 0; row < rows_; ++row) {
      T* scores = weights_ + row * keys_;
      if (call_.mask.data != nullptr) {
        add(scores, scores, rows_of(call_.mask, block_.head, block_.first_row + row).data, nullptr,
            visible(row), 0, 0);
      }
      // Whole vectors are faster than a ragged end, so hidden scores take part as -infinity.
      const std::int64_t width = std::min(keys_, divide_up(visible(row), 16) * 16);
      std::fill(scores + visible(row), scores + width, -std::numeric_limits<T>::infinity());
      const T largest = loops_.max(scores, width);
      const bool sees_nothing = largest == -std::numeric_limits<T>::infinity();
      const double sum = sees_nothing ? 1 : loops_.sum_exp(scores, scores, width, largest);
      affine(scores, scores, nullptr, nullptr, width, static_cast<T>(1 / sum), 0);
      std::fill(scores + (sees_nothing ? 0 : width), scores + keys_, 0);
      if (logsumexp != nullptr) logsumexp[row] = largest + std::log(static_cast<T>(sum));
    }
  }

  const AttentionCall& call_;
  const Kernels<T>& loops_;
  char* workspace_;
  T* weights_;
  T* d_scores_;
  Block block_{};
  std::int64_t rows_ = 0;
  std::int64_t keys_ = 0;  // that any of the rows sees
};

// Calls `body(worker, task)` for each task. The 16-bit types are declined, and widened by the operator.
template <class Body>
bool run_tasks(const AttentionCall& call, std::int64_t tasks, Body body) {
  if (call.dtype != accumulation_dtype(call.dtype)) return false;
  visit_wide(call.dtype, [&]<class T>(T) {
    const Kernels<T>& loops = kernels<T>();
    const std::int64_t cost =
        call.batch * call.heads * call.queries / tasks * call.keys * (4 + call.key_size / 8);
    const std::size_t bytes = BlockWorker<T>::workspace_bytes(call);
    const int threads = threads_for(tasks, cost);
    const Scratch workspace(threads * bytes);
    parallel_tasks(tasks, threads, [&](std::int64_t task, Worker thread) {
      BlockWorker<T> worker(call, loops, workspace.as<char>() + thread.index * bytes);
      body(worker, task);
    });
  });
  return true;
}

}  // namespace

bool CpuBackend::attention(const AttentionCall& call) {
  const std::int64_t blocks = divide_up(call.queries, kBlockRows);
  return run_tasks(call, call.batch * call.heads * blocks, [&](auto& worker, std::int64_t task) {
    worker.forward({task / blocks / call.heads, task / blocks % call.heads, task % blocks * kBlockRows});
  });
}

bool CpuBackend::attention_backward(const AttentionCall& call) {
  const std::int64_t group = call.heads / call.kv_heads;
  // One task has every query that shares a key, so the key's adjoint is summed in a fixed order.
  return run_tasks(call, call.batch * call.kv_heads, [&](auto& worker, std::int64_t task) {
    const std::int64_t batch = task / call.kv_heads;
    const std::int64_t first_head = task % call.kv_heads * group;
    worker.clear_key_adjoints({batch, first_head, 0});
    for (std::int64_t head = first_head; head < first_head + group; ++head) {
      for (std::int64_t row = 0; row < call.queries; row += kBlockRows) worker.backward({batch, head, row});
    }
  });
}

}  // namespace ad::detail::cpu
