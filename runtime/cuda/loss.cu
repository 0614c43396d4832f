// A cross-entropy and its adjoint from one read of the logits: a block keeps its row in shared memory.
#include <cuda_pipeline.h>

#include "cuda/fused_kernels.h"
#include "cuda/team.cuh"

namespace ad::detail::cuda {
namespace {

constexpr int kThreads = 512;
constexpr int kBlocksPerMultiprocessor = 2;  // so that one moves its row while the other computes
constexpr int kStaticSharedBytes = 1024;

// A thread only touches the packs that it brought itself, and so waits for no other.
template <class T>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    loss_rows(Predecessor predecessor, const CrossEntropyCall call, const char* name,
              BadIndexSlot bad_index) {
  constexpr int kN = kPackSize<T>;
  extern __shared__ uint4 row[];
  const int classes = static_cast<int>(call.classes);
  T* logits = static_cast<T*>(call.d_logits.data) + blockIdx.x * call.classes;
  const auto for_own_packs = [&](auto visit) {
#pragma unroll 1
    for (int column = threadIdx.x * kN; column < classes; column += kThreads * kN) visit(column);
  };
  predecessor.wait();
  for_own_packs(
      [&](int column) { __pipeline_memcpy_async(row + column / kN, logits + column, sizeof(uint4)); });
  __pipeline_commit();
  const int64_t target = call.target[blockIdx.x];
  const bool is_class = target >= 0 && target < classes - call.padding;
  const float chosen = is_class ? static_cast<float>(logits[target]) : NAN;
  __pipeline_wait_prior(0);
  float& loss = static_cast<float*>(call.losses)[blockIdx.x];
  if (target == call.ignore_index) {
    if (threadIdx.x == 0) loss = 0;
    return for_own_packs([&](int column) { store<T>(logits, column, Pack<float, kN>{}); });
  }

  float maximum = -kInfinity<float>;
  for_own_packs([&](int column) {
    for (const float x : load<kN, T>(row, column).items) maximum = fmaxf(maximum, x);
  });
  maximum = combine_team(maximum, [](float a, float b) { return fmaxf(a, b); });
  float total = 0;
  for_own_packs([&](int column) {
    for (const float x : load<kN, T>(row, column).items) total += Math<T>::exp(x - maximum);
  });
  total = sum_team(total);
  if (threadIdx.x == 0) {
    loss = logf(total) - (chosen - maximum);
    if (!is_class)
      report_bad_index(bad_index, {name, target, call.first_row + blockIdx.x, call.classes - call.padding});
  }
  const float share = is_class ? 1 / total : NAN;
  for_own_packs([&](int column) {
    auto x = load<kN, T>(row, column);
    for (float& item : x.items) item = Math<T>::exp(item - maximum) * share;
    if (target >= column && target < column + kN) {
#pragma unroll
      for (int i = 0; i < kN; ++i) x[i] -= column + i == target ? 1 : 0;
    }
    store<T>(logits, column, x);
  });
}

template <class T>
bool launch_rows(const CrossEntropyCall& call) {
  static const std::size_t most_bytes = [] {
    int bytes = 0;
    check("cuda", cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    bytes -= kStaticSharedBytes;
    check("cuda", cudaFuncSetAttribute(loss_rows<T>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return bytes;
  }();
  const std::size_t bytes = call.classes * sizeof(T);
  if (bytes > most_bytes || bytes % sizeof(uint4) != 0 || !aligned(call.d_logits.data)) return false;
  const Predecessor predecessor;
  const char* name = "cross_entropy";
  const void* arguments[] = {&predecessor, &call, &name, &context().bad_index};
  launch_kernel(name, reinterpret_cast<const void*>(loss_rows<T>), call.rows, kThreads, arguments,
                {.waits = kernels_wait(), .shared_bytes = bytes});
  return true;
}

}  // namespace

bool CudaFusedKernels::cross_entropy_and_backward(const CrossEntropyCall& call) {
  if (call.dtype == kFloat64) return false;
  if (call.dtype == kFloat32) return launch_rows<float>(call);
  return call.dtype == kFloat16 ? launch_rows<__half>(call) : launch_rows<__nv_bfloat16>(call);
}

}  // namespace ad::detail::cuda
