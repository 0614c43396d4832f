// Functions that make new tensors.
#pragma once

#include <cstdint>

#include "ad/tensor.h"

namespace ad {

// Its elements are not initialised.
Tensor empty(const Shape& shape, const TensorOptions& options = {});
Tensor zeros(const Shape& shape, const TensorOptions& options = {});
Tensor ones(const Shape& shape, const TensorOptions& options = {});
Tensor eye(std::int64_t size, const TensorOptions& options = {});

Tensor full(const Shape& shape, double value, const TensorOptions& options = {});
AD_RULE(full) void full_backward(const Tensor& d_result, double& d_value);

AD_CONST Tensor empty_like(const Tensor& like);
AD_CONST Tensor zeros_like(const Tensor& like);
AD_CONST Tensor ones_like(const Tensor& like);
inline Tensor full_like(AD_CONST const Tensor& like, double value) {
  return full(like.shape(), value, like.options());
}

// int64 unless `options` names a dtype. `end` is left out.
Tensor arange(std::int64_t end, const TensorOptions& options = {});
Tensor arange(std::int64_t start, std::int64_t end, std::int64_t step = 1, const TensorOptions& options = {});

// Restarts the random stream, which is the same on every device, and for every dtype up to rounding.
void manual_seed(std::uint64_t seed);

// Uniform on [0, 1).
Tensor rand(const Shape& shape, const TensorOptions& options = {});
Tensor randn(const Shape& shape, const TensorOptions& options = {});
AD_CONST Tensor rand_like(const Tensor& like);
AD_CONST Tensor randn_like(const Tensor& like);

// int64 unless `options` names a dtype. `high` is left out.
Tensor randint(std::int64_t high, const Shape& shape, const TensorOptions& options = {});
Tensor randint(std::int64_t low, std::int64_t high, const Shape& shape, const TensorOptions& options = {});

}  // namespace ad
