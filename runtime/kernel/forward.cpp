// ad::kernel::forward.
#include <algorithm>

#include "kernel/launch.h"
#include "tensor/body.h"
#include "tensor/errors.h"

namespace ad::detail::kernel {
namespace {

bool try_kernel(const Description& kernel, std::span<const Operand> operands, std::span<Tensor> results) {
  Launch launch(kernel.forward, operands, {}, results.size());
  const std::optional<Box> box = launch.find_box();
  if (!box || !launch.trace(*box, /*infers=*/true)) return false;
  const std::optional<std::vector<Inferred>> inferred = launch.results(*box);
  if (!inferred) return false;
  const Scope scope("fused kernel");
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Inferred& result = (*inferred)[i];
    results[i] =
        allocate({result.shape, result.dtype, box->device}, strides_after(result.shape, result.model));
    launch.port(launch.outputs()[i]).tensor = &results[i];
  }
  if (launch.run(kernel, *box, /*is_backward=*/false)) return true;
  std::ranges::fill(results, Tensor());
  return false;
}

}  // namespace

void run_forward(const Description& kernel, std::span<const Operand> operands, std::span<Tensor> results) {
  check_operands(kernel, operands, /*takes_specs=*/false);
  const bool is_on_tape = std::ranges::any_of(operands, [](const Operand& operand) {
    return operand.tensor != nullptr && MarkAccess::of(*operand.tensor);
  });
  if (is_on_tape || !try_kernel(kernel, operands, results))
    kernel.call_plain(kernel.plain, operands.data(), results.data());
}

}  // namespace ad::detail::kernel
