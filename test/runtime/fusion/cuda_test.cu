// CUDA kernels whose faults raise no exception.
#include <ad/cuda.h>

#include <cstdlib>

#include "tested.h"

using ad::Tensor;
using tested::expect;

namespace {

enum class Fault { kNone, kOneBlock, kOtherStream, kNeverJoins, kJoins, kDefaultStream, kNarrowIndex };
Fault fault = Fault::kNone;

template <class Index>
__global__ void square_elements(const float* x, float* result, Index count) {
  const std::int64_t i = static_cast<std::int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < count) result[i] = x[i] * x[i];
}

void make_wait(cudaStream_t waiting, cudaStream_t awaited) {
  cudaEvent_t event = nullptr;
  cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, awaited);
  cudaStreamWaitEvent(waiting, event);
  cudaEventDestroy(event);
}

cudaStream_t other_stream() {
  static const cudaStream_t stream = [] {
    cudaStream_t made = nullptr;
    cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking);
    return made;
  }();
  return stream;
}

Tensor fused_square(const Tensor& x) {
  FUSION(fused_square, ad::square, x)
  const Tensor input = contiguous(x);
  Tensor result = ad::empty_like(input);
  const bool forks = fault == Fault::kNeverJoins || fault == Fault::kJoins;
  cudaStream_t stream = forks || fault == Fault::kOtherStream ? other_stream() : ad::cuda::stream();
  if (fault == Fault::kDefaultStream) stream = nullptr;
  if (forks) make_wait(stream, ad::cuda::stream());
  const auto threads = static_cast<unsigned>(fault == Fault::kOneBlock ? x.numel() : 256);
  const auto blocks = static_cast<unsigned>((x.numel() + threads - 1) / threads);
  if (fault == Fault::kNarrowIndex) {
    square_elements<<<blocks, threads, 0, stream>>>(input.data<float>(), result.mutable_data<float>(),
                                                    static_cast<int>(x.numel()));
  } else {
    square_elements<<<blocks, threads, 0, stream>>>(input.data<float>(), result.mutable_data<float>(),
                                                    x.numel());
  }
  if (fault == Fault::kJoins) make_wait(ad::cuda::stream(), stream);
  return result;
}

tested::verify::Report check(Fault with) {
  if (!ad::is_available(ad::kCuda)) std::exit(77);
  return tested::report_of([&] {
    fault = Fault::kNone;
    fused_square(ad::randn({4, 32}, ad::kCuda));
    fault = with;
  });
}

}  // namespace

TEST_CASE("a kernel passes on any stream that is ordered with the runtime's") {
  for (const Fault right : {Fault::kNone, Fault::kJoins, Fault::kDefaultStream}) {
    expect(check(right), "structural", {"a stalled stream"});
  }
}

TEST_CASE("a failed launch shows") {
  expect(check(Fault::kOneBlock), "different", {"a CUDA launch or call failed"});
}

TEST_CASE("work on another stream shows") {
  expect(check(Fault::kOtherStream), "different");
  expect(check(Fault::kNeverJoins), "different", {"another stream"});
}

TEST_CASE("a 32-bit count shows without being asked for, if the card has the memory") {
  const std::string text = check(Fault::kNone).text();
  if (text.find("not tested on over 2^31") != std::string::npos) return;
  expect(check(Fault::kNarrowIndex), "different", {"over 2^31 elements"});
}
