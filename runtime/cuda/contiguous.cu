// Kernels over contiguous arrays in which an element's work depends on its position or changes several
// arrays: sequences, dropout, and the scaling, measuring and applying of gradients.
#include "backend/random.h"
#include "cuda/cuda_backend.h"
#include "cuda/team.cuh"

namespace ad::detail::cuda {
namespace {

// A thread makes two elements, as the normal variates come in pairs.
__global__ void __launch_bounds__(kBlock) generate_pairs(Predecessor predecessor, const GenerateCall call) {
  predecessor.wait();
  const int64_t pair = thread_number();
  double normals[2] = {};
  if (call.sequence == Sequence::kNormal) random_normal_pair(call.key, pair, normals[0], normals[1]);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int64_t i = 2 * pair + half;
    if (i >= call.count) return;
    const Output out{call.out};
    if (call.sequence == Sequence::kRange || call.sequence == Sequence::kInteger) {
      const std::uint64_t step = call.step;
      const std::uint64_t offset =
          call.sequence == Sequence::kRange ? i * step : random_bits(call.key, i) % step;
      store_any(call.dtype, out, i, static_cast<int64_t>(call.start + offset));
    } else {
      store_any(
          call.dtype, out, i,
          call.sequence == Sequence::kNormal ? normals[half] : fmin(random_uniform(call.key, i), call.limit));
    }
  }
}

// The first `packs` threads run `work` on N elements each, and the others on one.
template <int N, class Work>
__global__ void __launch_bounds__(kBlock)
    run_in_packs(Predecessor predecessor, const Work work, int64_t packs, int64_t count) {
  predecessor.wait();
  const int64_t number = thread_number();
  if (number < packs) {
    work.template run<N>(number * N);
  } else if (const int64_t i = number + packs * (N - 1); i < count) {
    work.template run<1>(i);
  }
}

template <int N, class Work>
void launch_in_packs(const char* name, const Work& work, int64_t count, bool packed) {
  const int64_t packs = packed ? count / N : 0;
  launch_threads(name, run_in_packs<N, Work>, count - packs * (N - 1), work, packs, count);
}

template <class T>
struct Dropout {
  template <int N>
  __device__ void run(int64_t start) const {
    auto x = load<N, T>(call.in, start);
    const auto scale = static_cast<Wide<T>>(call.scale);
#pragma unroll
    for (int i = 0; i < N; ++i) x[i] *= dropout_keeps(call.key, start + i, call.threshold) ? scale : 0;
    store<T>(call.out, start, x);
  }

  DropoutCall call;
};

template <class To, class From>
struct Scale {
  template <int N>
  __device__ void run(int64_t start) const {
    auto x = load<N, From>(in, start);
    const Wide<From> scale = *static_cast<const Wide<From>*>(factor);
    for (auto& item : x.items) item *= scale;
    store<To>(out, start, x);
  }

  const void *in, *factor;
  Output out;
};

template <class T>
__global__ void __launch_bounds__(kBlock) sum_squares_in_blocks(Predecessor predecessor, const void* in,
                                                                int64_t packs, int64_t count, float* sums) {
  constexpr int kN = kPackSize<T>;
  constexpr int64_t kThreads = int64_t{FusedKernels::kPartialSums} * kBlock;
  predecessor.wait();
  float sum = 0;
#pragma unroll 4
  for (int64_t pack = thread_number(); pack < packs; pack += kThreads) {
    for (const float x : load<kN, T>(in, pack * kN).items) sum += x * x;
  }
  for (int64_t i = packs * kN + thread_number(); i < count; i += kThreads) {
    const float x = load<1, T>(in, i)[0];
    sum += x * x;
  }
  sum = sum_team(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

template <class T, class Step>
struct Update {
  using W = Wide<T>;

  template <int N>
  __device__ void run(int64_t start) const {
    auto parameter =
        call.master != nullptr ? load<N, W>(call.master, start) : load<N, T>(call.parameter, start);
    auto gradient =
        call.has_wide_gradient ? load<N, W>(call.gradient, start) : load<N, T>(call.gradient, start);
    if (call.clipping != nullptr) {
      const auto factor = static_cast<W>(*call.clipping);
      for (W& item : gradient.items) item *= factor;
    }
    Pack<W, N> first{};
    if (call.first != nullptr) first = load<N, W>(call.first, start);
    if constexpr (std::is_same_v<Step, AdamWStep<W>>) {
      auto second = load<N, W>(call.second, start);
#pragma unroll
      for (int i = 0; i < N; ++i) parameter[i] = step(parameter[i], gradient[i], first[i], second[i]);
      store<W>(call.second, start, second);
    } else {
#pragma unroll
      for (int i = 0; i < N; ++i) parameter[i] = step(parameter[i], gradient[i], first[i]);
    }
    if (call.first != nullptr) store<W>(call.first, start, first);
    if (call.master != nullptr) store<W>(call.master, start, parameter);
    store<T>(call.parameter, start, parameter);
  }

  UpdateCall call;
  Step step;
};

template <template <class> class Step>
void update(const char* name, const UpdateCall& call, const Step<double>& step) {
  visit_real(call.dtype, [&]<class T>(T) {
    using W = Wide<T>;
    launch_in_packs<kPackSize<W>>(
        name, Update<T, Step<W>>{call, step.template as<W>()}, call.count,
        aligned(call.parameter, call.gradient, call.master, call.first, call.second));
  });
}

}  // namespace

void CudaBackend::generate(const GenerateCall& call) {
  launch_threads("generate", generate_pairs, ceil_div(call.count, 2), call);
}

void CudaBackend::dropout(const DropoutCall& call) {
  visit_real(call.dtype, [&]<class T>(T) {
    launch_in_packs<kPackSize<T>>("dropout", Dropout<T>{call}, call.count,
                                  aligned(call.in, call.out.data, call.out.addend));
  });
}

bool CudaFusedKernels::scale(DType out_dtype, Output out, DType in_dtype, const void* in, int64_t count,
                             const void* factor) {
  if (in_dtype != out_dtype && in_dtype != accumulation_dtype(out_dtype)) return false;
  const bool packed = aligned(in, out.data, out.addend);
  visit_real(out_dtype, [&]<class T>(T) {
    if (in_dtype == out_dtype) {
      launch_in_packs<kPackSize<T>>("scale", Scale<T, T>{in, factor, out}, count, packed);
    } else {
      launch_in_packs<kPackSize<T>>("scale", Scale<T, Wide<T>>{in, factor, out}, count, packed);
    }
  });
  return true;
}

bool CudaFusedKernels::sum_squares(DType dtype, const void* in, int64_t count, void* partial_sums) {
  if (dtype == kFloat64) return false;
  visit_real(dtype, [&]<class T>(T) {
    launch("gradient norm", sum_squares_in_blocks<T>, kPartialSums, kBlock, in,
           aligned(in) ? count / kPackSize<T> : 0, count, static_cast<float*>(partial_sums));
  });
  return true;
}

void CudaBackend::adamw(const UpdateCall& call, const AdamWStep<double>& step) {
  update("adamw", call, step);
}

void CudaBackend::sgd(const UpdateCall& call, const SgdStep<double>& step) {
  update("sgd", call, step);
}

}  // namespace ad::detail::cuda
