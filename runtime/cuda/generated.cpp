// Launches the kernels of <ad/kernel.h>, which the user's own build has compiled.
#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <mutex>

#include "ad/detail/kernel/device_call.h"
#include "cuda/context.h"
#include "cuda/fused_kernels.h"

namespace ad::detail::cuda {
namespace {

using namespace kernel;
using std::int64_t;

constexpr int64_t kWarpSize = 32;

bool fits_packs(const KernelArray& array) {
  if (array.data == nullptr) return true;
  const int last = array.strides.size() - 1;
  if (array.strides[last] != 1) return array.strides[last] == 0;
  return aligned(array.data) && array.piece_stride % kPack == 0 &&
         std::all_of(array.strides.begin(), array.strides.end() - 1,
                     [](int64_t stride) { return stride % kPack == 0; });
}

// A small box is through sooner with a thread for each element.
bool takes_packs(const KernelCall& call, int64_t width) {
  constexpr int64_t kSmallForEachMultiprocessor = 512;
  const bool is_small = call.sizes.numel() <= context().multiprocessors * kSmallForEachMultiprocessor;
  if (is_small && (!call.has_rows || width <= kMostRowThreads)) return false;
  return width % kPack == 0 && std::ranges::all_of(call.arrays, fits_packs);
}

DeviceArray on_device(const KernelArray& array) {
  const int last = array.strides.size() - 1;
  DeviceArray result{array.data,         {},           array.strides[last],
                     array.piece_stride, array.number, static_cast<float>(array.scale),
                     array.dtype,        array.adds};
  std::copy_n(array.strides.begin(), last, result.outer + kOuterRank - last);
  return result;
}

// The user's build may have compiled it for an older card than the runtime's, or not for this one at all.
enum class Compiled : std::uint8_t { kNot, kWithoutWait, kWithWait };

Compiled how_compiled(const void* entry) {
  static std::mutex mutex;
  static auto& known = *new std::map<const void*, Compiled>;
  const std::lock_guard lock(mutex);
  const auto [found, is_new] = known.try_emplace(entry, Compiled::kNot);
  if (is_new && entry != nullptr) {
    cudaFuncAttributes attributes{};
    if (cudaFuncGetAttributes(&attributes, entry) == cudaSuccess)
      found->second = attributes.ptxVersion >= 90 ? Compiled::kWithWait : Compiled::kWithoutWait;
    cudaGetLastError();
  }
  return found->second;
}

}  // namespace

bool CudaFusedKernels::run(const KernelCall& call) {
  const int last = call.sizes.size() - 1;
  if (call.is_float64 || last > kOuterRank || call.arrays.size() > kMostParameters) return false;
  const int64_t width = call.sizes[last];
  const int64_t rows = call.sizes.numel() / width;
  const bool is_packed = takes_packs(call, width);
  const int64_t packs = is_packed ? width / kPack : width;
  int64_t team = packs;
  int64_t threads = kBlockThreads;
  if (call.has_rows) {
    if (packs > kMostRowThreads) return false;
    team = packs <= kWarpSize ? static_cast<int64_t>(std::bit_ceil<std::uint64_t>(packs))
                              : ceil_div(packs, kWarpSize) * kWarpSize;
    threads = std::max<int64_t>(1, kBlockThreads / team) * team;
  }
  const int64_t blocks = ceil_div(rows * team, threads);
  if (blocks * threads > std::numeric_limits<std::int32_t>::max()) return false;
  const void* entry =
      call.cuda_entry((is_packed ? kPackedVariant : 0) + (call.is_backward ? kBackwardVariant : 0));
  const Compiled compiled = how_compiled(entry);
  if (compiled == Compiled::kNot) return false;

  const auto divisor = [&](int dim) { return Divisor32(dim < 0 ? 1 : call.sizes[dim]); };
  // The launch copies only as many arrays as the kernel has.
  DeviceCall<kMostParameters> device_call{};
  device_call.grid = {Divisor32(team),
                      divisor(last - 2),
                      divisor(last - 1),
                      static_cast<std::uint32_t>(team),
                      static_cast<std::uint32_t>(packs),
                      static_cast<std::uint32_t>(rows)};
  std::ranges::transform(call.arrays, device_call.arrays, on_device);
  const char predecessor = 0;
  const void* arguments[] = {&predecessor, &device_call};
  launch_kernel("fused kernel", entry, blocks, dim3(threads), arguments,
                {.waits = compiled == Compiled::kWithWait});
  return true;
}

}  // namespace ad::detail::cuda
