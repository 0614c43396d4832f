#include "ad/factories.h"

#include <atomic>

#include "backend/random.h"
#include "graph/replayed.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"

namespace ad {

using namespace detail;

namespace {

std::atomic<std::uint64_t> stream_seed = 0;
std::atomic<std::uint64_t> stream_position = 0;

// Each random tensor has a key of its own, so its size does not affect the next one.
std::uint64_t next_key() {
  return random_bits(random_bits(stream_seed, 0), stream_position++);
}

Spec spec_for(const Shape& shape, const TensorOptions& options) {
  return {shape, options.dtype, options.device};
}

Spec integer_spec_for(const Shape& shape, const TensorOptions& options) {
  return {shape, options.has_dtype ? options.dtype : kInt64, options.device};
}

// The largest value below 1.
double below_one(DType dtype) {
  if (dtype == kBFloat16) return 1 - 0x1p-8;
  if (dtype == kFloat16) return 1 - 0x1p-11;
  return dtype == kFloat32 ? 1 - 0x1p-24 : 1 - 0x1p-53;
}

Tensor generate(Sequence sequence, const Spec& spec, std::int64_t start = 0, std::int64_t step = 0) {
  const bool is_real = sequence == Sequence::kUniform || sequence == Sequence::kNormal;
  if (is_real && !is_floating_point(spec.dtype)) fail({spec.dtype, " is not a floating-point dtype"});
  if (sequence != Sequence::kRange) refuse_if_replayed(spec.device, "random numbers");
  Tensor result = allocate(spec);
  const std::uint64_t key = sequence == Sequence::kRange ? 0 : next_key();
  if (result.numel() > 0) {
    backend_of(spec.device)
        .generate(
            {sequence, spec.dtype, result.numel(), data_of(result), key, start, step, below_one(spec.dtype)});
  }
  return result;
}

std::int64_t span(std::int64_t from, std::int64_t to) {
  std::int64_t difference = 0;
  if (__builtin_sub_overflow(to, from, &difference) || difference == INT64_MIN) {
    fail({"the range from ", from, " to ", to, " is too wide"});
  }
  return difference;
}

}  // namespace

Tensor empty(const Shape& shape, const TensorOptions& options) {
  const Scope scope(__func__);
  return allocate(spec_for(shape, options));
}

Tensor zeros(const Shape& shape, const TensorOptions& options) {
  const Scope scope(__func__);
  return full(shape, 0, options);
}

Tensor ones(const Shape& shape, const TensorOptions& options) {
  const Scope scope(__func__);
  return full(shape, 1, options);
}

Tensor eye(std::int64_t size, const TensorOptions& options) {
  const Scope scope(__func__);
  Tensor result = zeros({size, size}, options);
  fill(make_view(result, size, size + 1), 1);
  return result;
}

Tensor full(const Shape& shape, double value, const TensorOptions& options) {
  const Scope scope(__func__);
  return filled(spec_for(shape, options), value);
}

void full_backward(const Tensor& d_result, double& d_value) {
  const Scope scope(__func__);
  if (d_result.defined()) d_value += total(d_result);
}

Tensor empty_like(const Tensor& like) {
  const Scope scope(__func__);
  return empty(like.shape(), like.options());
}

Tensor zeros_like(const Tensor& like) {
  const Scope scope(__func__);
  return zeros(like.shape(), like.options());
}

Tensor ones_like(const Tensor& like) {
  const Scope scope(__func__);
  return ones(like.shape(), like.options());
}

Tensor arange(std::int64_t end, const TensorOptions& options) {
  return arange(0, end, 1, options);
}

Tensor arange(std::int64_t start, std::int64_t end, std::int64_t step, const TensorOptions& options) {
  const Scope scope(__func__);
  const std::int64_t distance = span(start, end);
  if (step == 0 || (distance != 0 && (distance < 0) != (step < 0))) {
    fail({"a step of ", step, " does not lead from ", start, " to ", end});
  }
  const std::int64_t count = distance / step + (distance % step != 0 ? 1 : 0);
  return generate(Sequence::kRange, integer_spec_for(count, options), start, step);
}

void manual_seed(std::uint64_t seed) {
  stream_seed = seed;
  stream_position = 0;
}

Tensor rand(const Shape& shape, const TensorOptions& options) {
  const Scope scope(__func__);
  return generate(Sequence::kUniform, spec_for(shape, options));
}

Tensor randn(const Shape& shape, const TensorOptions& options) {
  const Scope scope(__func__);
  return generate(Sequence::kNormal, spec_for(shape, options));
}

Tensor rand_like(const Tensor& like) {
  const Scope scope(__func__);
  return rand(like.shape(), like.options());
}

Tensor randn_like(const Tensor& like) {
  const Scope scope(__func__);
  return randn(like.shape(), like.options());
}

Tensor randint(std::int64_t high, const Shape& shape, const TensorOptions& options) {
  return randint(0, high, shape, options);
}

Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, const TensorOptions& options) {
  const Scope scope(__func__);
  if (high <= low) fail({"low, ", low, ", must be less than high, ", high});
  return generate(Sequence::kInteger, integer_spec_for(shape, options), low, span(low, high));
}

}  // namespace ad
