// Prepares a mask for a fused kernel, whose backward pass rebuilds the weights from a float32 log-sum-exp.
// Beside a row of -1e9 that has no digits left, and the gradients would be wrong by the row's length.
#pragma once

#include "backend/backend.h"
#include "cuda/context.h"

namespace ad::detail::cuda {

// A copy of a 16-bit call's mask in which each row that lies far from zero is shifted there, which changes no
// softmax.
class LevelledMask {
 public:
  explicit LevelledMask(const AttentionCall& call);

  [[nodiscard]] HeadArray array() const;

 private:
  // Each is 1 along a dimension that repeats one row.
  std::int64_t batch_, heads_, queries_;
  std::int64_t keys_;
  Scratch storage_;
};

}  // namespace ad::detail::cuda
