#include "optim/norm.h"

#include <algorithm>

#include "ad/ops/convert.h"
#include "ad/ops/math.h"
#include "ad/ops/reduce.h"
#include "ad/ops/slice.h"
#include "backend/fused_kernels.h"
#include "ops/map.h"
#include "tensor/body.h"

namespace ad::detail {

Tensor joint_norm(std::span<const Tensor> tensors) {
  const PauseRecording pause;
  const Device device = std::ranges::count(tensors, kCuda, &Tensor::device) > 0 ? kCuda : kCpu;
  FusedKernels* kernels = backend_of(device).fused_kernels();
  const Tensor partial_sums = filled({{tensors.size(), FusedKernels::kPartialSums}, kFloat32, device}, 0);
  Tensor total;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor x = packed(tensors[i]);
    void* row = data_of(select(partial_sums, 0, static_cast<std::int64_t>(i)));
    if (kernels != nullptr && x.device() == device &&
        kernels->sum_squares(x.dtype(), data_of(x), x.numel(), row))
      continue;
    accumulate(total, to(cast(sum(square(cast(x, accumulation_dtype(x.dtype())))), kFloat64), device));
  }
  accumulate(total, sum(cast(partial_sums, kFloat64)));
  return sqrt(total);
}

}  // namespace ad::detail
