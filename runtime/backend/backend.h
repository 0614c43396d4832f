// What a device implements: memory, and the few shapes of kernel from which every operator is built.
//
// The operators have checked all arguments but the values of indices, and never pass an output without
// elements. Arrays are contiguous unless a call has strides, which count elements and are never negative.
// "Wide" means accumulation_dtype(dtype): float32 for the 16-bit types, in which kernels also compute.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ad/detail/math/formulas.h"
#include "ad/device.h"
#include "ad/dtype.h"
#include "backend/updates.h"

namespace ad::detail {

// data = addend + the kernel's result. The addend is null, or `data` itself, or another array with the same
// layout and alignment; the last two give the same bits.
struct Output {
  void* data = nullptr;
  const void* addend = nullptr;
};

// out = formula(inputs..., p, q) over a box of `rank` >= 1 dimensions, already merged where possible and
// sorted so that the last is the output's fastest. An input may be the output itself. There is an addend only
// for a floating-point output. For integer dtypes p and q are whole and within int64's range.
struct MapCall {
  static constexpr int kMaxRank = 8;

  Formula formula;
  DType input_dtype;  // but for the bool of Domain::kSelect
  DType output_dtype;
  int rank;
  std::int64_t sizes[kMaxRank];
  Output out;
  std::int64_t out_strides[kMaxRank];
  const void* inputs[3];
  std::int64_t input_strides[3][kMaxRank];
  double p, q;
};

// Element i is, with the functions of random.h and converted to any dtype:
enum class Sequence {
  kRange,    // start + i * step
  kUniform,  // random_uniform(key, i), first lowered to `limit` if above it
  kNormal,   // from random_normal_pair(key, i / 2)
  kInteger,  // start + random_bits(key, i) % uint64_t(step)
};

struct GenerateCall {
  Sequence sequence;
  DType dtype;
  std::int64_t count;
  void* out;
  std::uint64_t key;
  std::int64_t start, step;
  double limit;
};

// out[i] = in[i] * (dropout_keeps(key, i, threshold) ? scale : 0)
struct DropoutCall {
  DType dtype;
  std::int64_t count;
  const void* in;
  Output out;
  std::uint64_t key, threshold;
  double scale;
};

// A NaN is both the largest and the smallest value, and the first of equals wins.
enum class Reducer { kSum, kMax, kMin, kArgMax, kArgMin };

// in [outer, length, inner] to out [outer, inner], with length >= 1. `dtype` is floating-point or int64.
// Positions are int64. Only a floating-point sum has a scale, an addend, or an `output_dtype` of another
// floating type.
struct ReduceCall {
  Reducer reducer;
  DType dtype, output_dtype;
  std::int64_t outer, length, inner;
  const void* in;
  Output out;
  double scale;
};

// Over each row of [rows, width]. Forward reads `in`. Backward reads the forward result from `in`, and
// d_result.
struct SoftmaxCall {
  bool logarithm;
  DType dtype;
  std::int64_t rows, width;
  const void* in;
  const void* d_result;
  Output out;
};

// Layer norm over each row of [rows, width], or RMS norm, for which the mean counts as zero.
struct NormCall {
  bool centered;
  DType dtype;
  std::int64_t rows, width;
  const void* x;
  const void* weight;  // [width], or null
  void* statistics;    // wide [rows, 2]: mean and 1 / sqrt(variance + eps); forward writes them

  const void* bias;  // [width], or null
  double eps;
  void* result;

  const void* d_result;
  Output d_x, d_weight, d_bias;  // each null where not wanted
};

// Rows whose target is `ignore_index` have a loss and an adjoint of exactly zero.
struct CrossEntropyCall {
  DType dtype;
  std::int64_t rows, classes;
  std::int64_t padding;  // the last classes, which no target may name
  const void* logits;
  const std::int64_t* target;
  std::int64_t first_row;  // among all, for the error about a bad target
  std::int64_t ignore_index;
  void* statistics;  // wide [rows, 2]: the maximum and log(sum(exp(logit - maximum))); forward writes them

  void* losses;  // wide [rows]

  const void* d_losses;  // wide, on the device
  std::int64_t d_losses_stride;
  Output d_logits;  // may be `logits` itself
};

// Relates table [outer, size, inner] and picked [outer, count, inner] through indices [count], or through
// indices [outer, count, inner] if `per_element`. `size` may be 0.
struct IndexCall {
  const char* name;  // for the error about an index outside [0, size)
  DType dtype;
  std::int64_t outer, size, count, inner;
  const std::int64_t* indices;
  bool per_element;
  void* table;
  void* picked;
};

// A batch of matrices, either row-major or column-major. A batch stride of 0 repeats one matrix.
struct MatrixBatch {
  const void* data;
  bool column_major;
  std::int64_t leading;  // the stride that is not 1; at least the length of a row, or column
  std::int64_t batch_stride;
};

// out [batch, m, n] = a [m, k] b [k, n] + bias [n], with k >= 1. Never both a bias and an addend.
struct ProductCall {
  DType dtype;
  std::int64_t batch, m, n, k;
  MatrixBatch a, b;
  const void* bias;
  Output out;
  bool is_measured = false;  // the backend may time its algorithms, so the bits may change from run to run
};

// A [batch, heads, length, size] array whose last stride is 1.
struct HeadArray {
  void* data;
  std::int64_t batch_stride, head_stride, row_stride;
};

// Query head h uses key and value head h / (heads / kv_heads). All sizes are at least 1.
struct AttentionCall {
  DType dtype;
  std::int64_t batch, heads, kv_heads, queries, keys, key_size, value_size;
  double scale;
  bool causal;  // query i sees keys 0 to i
  HeadArray query, key, value;
  // Null, or [batch, heads, queries, keys] of `dtype`, added to the scores; its first three strides may be 0.
  // A query whose scores are all -infinity has a result and adjoints of zero.
  HeadArray mask;
  HeadArray result;
  void* logsumexp;  // wide [batch, heads, queries]; forward writes it and `result`

  HeadArray d_result;
  HeadArray d_query, d_key, d_value;  // overwritten
};

// Relates image [planes, height, width] and columns [planes, kernel_h, kernel_w, out_h, out_w], whose element
// (i, j, y, x) is the pixel (y * stride_h - padding_h + i * dilation_h, likewise for x).
struct WindowCall {
  DType dtype;  // floating-point
  std::int64_t planes, height, width, out_h, out_w;
  std::int64_t kernel_h, kernel_w, stride_h, stride_w, padding_h, padding_w, dilation_h, dilation_w;
  const void* in;
  Output out;   // only `fold` has an addend
  double fill;  // what `unfold` reads outside the image
};

// Changes `parameter` and the wide state in place. Where there is a wide `master` copy, the step reads and
// writes that, and rounds it into `parameter`.
struct UpdateCall {
  DType dtype;  // of the parameter
  std::int64_t count;
  void* parameter;
  const void* gradient;
  void* master;
  void* first;  // AdamW's first moment, or SGD's velocity, which is null without momentum
  void* second;
  bool has_wide_gradient = false;
  const double* clipping = nullptr;  // on the device: a further factor for the gradient
};

class FusedKernels;

// Calls may be queued. A bad index throws ad::Error, at the latest from the next download or synchronize.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // `bytes` > 0. Returns null if memory is exhausted, even with the cache given back.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data, std::size_t bytes) noexcept = 0;
  virtual void empty_cache() = 0;
  // The host's array may be reused, or read, as soon as these return.
  virtual void upload(void* device, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* device, std::size_t bytes) = 0;
  virtual void synchronize() = 0;

  virtual void map(const MapCall& call) = 0;
  virtual void generate(const GenerateCall& call) = 0;
  virtual void dropout(const DropoutCall& call) = 0;
  virtual void reduce(const ReduceCall& call) = 0;

  virtual void softmax(const SoftmaxCall& call) = 0;
  virtual void softmax_backward(const SoftmaxCall& call) = 0;
  virtual void norm(const NormCall& call) = 0;
  virtual void norm_backward(const NormCall& call) = 0;
  virtual void cross_entropy(const CrossEntropyCall& call) = 0;
  virtual void cross_entropy_backward(const CrossEntropyCall& call) = 0;

  // Fills `picked`, of any dtype.
  virtual void gather(const IndexCall& call) = 0;
  // Adds `picked` into `table`, both floating-point.
  virtual void scatter_add(const IndexCall& call) = 0;

  virtual void product(const ProductCall& call) = 0;

  // Without them, optimised code runs its plain forms.
  virtual FusedKernels* fused_kernels() { return nullptr; }

  // Either may return false, and the operator then works from products and softmax. Backward is offered only
  // what forward accepted.
  virtual bool attention(const AttentionCall& call) = 0;
  virtual bool attention_backward(const AttentionCall& call) = 0;

  // Image to columns, and its adjoint, which sums columns into an image.
  virtual void unfold(const WindowCall& call) = 0;
  virtual void fold(const WindowCall& call) = 0;

  virtual void adamw(const UpdateCall& call, const AdamWStep<double>& step) = 0;
  virtual void sgd(const UpdateCall& call, const SgdStep<double>& step) = 0;
};

// Backends are never destroyed, since a static Tensor may outlive any other static.
Backend& cpu_backend();
// Defined only in a build with AD_WITH_CUDA. The second is called only if the first is true.
bool cuda_is_available();
Backend& cuda_backend();

// Throws if the device is not available.
Backend& backend_of(Device device);

}  // namespace ad::detail
