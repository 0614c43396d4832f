// The element-wise kernel for any formula, dtype and layout, and the choice between it and the fast paths.
#include "cuda/cuda_backend.h"
#include "cuda/element.cuh"
#include "cuda/launch.cuh"
#include "cuda/map.h"

namespace ad::detail::cuda {
namespace {

struct GeneralMap {
  MapCall call;
  Divisor sizes[MapCall::kMaxRank];
  int64_t count;
  int inputs;
  DType first_dtype;
};

template <class F, class M, class W>
__device__ __forceinline__ W apply(W a, W b, W c, W p, W q) {
  if constexpr (std::is_integral_v<W> && F::kDomain == Domain::kReal) {
    return 0;
  } else {
    return F::template apply<M>(a, b, c, p, q);
  }
}

template <class M, class W>
__device__ W apply(Formula formula, W a, W b, W c, W p, W q) {
  switch (formula) {
#define AD_CASE(name, inputs, domain, expression) \
  case Formula::k##name:                          \
    return apply<formulas::name, M>(a, b, c, p, q);
    AD_FORMULAS(AD_CASE)
#undef AD_CASE
  }
  __builtin_unreachable();
}

template <class M, class W>
__global__ void __launch_bounds__(kBlock)
    general_map(Predecessor predecessor, const __grid_constant__ GeneralMap map) {
  predecessor.wait();
  const MapCall& call = map.call;
  int64_t number = thread_number();
  if (number >= map.count) return;

  int64_t out_offset = 0;
  int64_t offsets[3] = {};
#pragma unroll 1
  for (int dim = call.rank - 1; dim >= 0; --dim) {
    const int64_t coordinate = dim == 0 ? number : map.sizes[dim].peel(number);
    out_offset += coordinate * call.out_strides[dim];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      if (i < map.inputs) offsets[i] += coordinate * call.input_strides[i][dim];
    }
  }
  const W a = map.inputs > 0 ? load_any<W>(map.first_dtype, call.inputs[0], offsets[0]) : 0;
  const W b = map.inputs > 1 ? load_any<W>(call.input_dtype, call.inputs[1], offsets[1]) : 0;
  const W c = map.inputs > 2 ? load_any<W>(call.input_dtype, call.inputs[2], offsets[2]) : 0;
  const W result = apply<M, W>(call.formula, a, b, c, call.p, call.q);
  if (std::is_integral_v<W> && call.out.addend != nullptr) {
    store_any<double>(call.output_dtype, call.out, out_offset, result);
  } else if (std::is_same_v<W, float> && call.output_dtype == kFloat64) {
    store_any<double>(kFloat64, call.out, out_offset, result);
  } else {
    store_any(call.output_dtype, call.out, out_offset, result);
  }
}

void launch_general_map(const MapCall& call) {
  GeneralMap map{call, {}, 1, input_count(call.formula), dtype_of_input(call, 0)};
  for (int dim = 0; dim < call.rank; ++dim) {
    map.count *= call.sizes[dim];
    if (dim > 0) map.sizes[dim] = Divisor(call.sizes[dim]);
  }
  const DType dtype = call.input_dtype;
  const auto kernel = !is_floating_point(dtype) ? general_map<StandardMath, int64_t>
                      : dtype == kFloat64       ? general_map<StandardMath, double>
                      : dtype == kFloat32       ? general_map<StandardMath, float>
                                                : general_map<ApproximateMath, float>;
  launch_threads("map", kernel, map.count, map);
}

// The part of a one-dimensional call that has `count` elements from `start`.
MapCall part_of(MapCall call, int64_t start, int64_t count) {
  const auto skip = [&](const void* data, int64_t stride, DType dtype) {
    return static_cast<const std::byte*>(data) + start * stride * element_size(dtype);
  };
  for (int i = 0; i < input_count(call.formula); ++i) {
    call.inputs[i] = skip(call.inputs[i], call.input_strides[i][0], dtype_of_input(call, i));
  }
  call.out.data = const_cast<std::byte*>(skip(call.out.data, call.out_strides[0], call.output_dtype));
  if (call.out.addend != nullptr)
    call.out.addend = skip(call.out.addend, call.out_strides[0], call.output_dtype);
  call.sizes[0] = count;
  return call;
}

}  // namespace

void CudaBackend::map(const MapCall& call) {
  if (try_packed_map(call) || try_transposed_copy(call)) return;
  // A long run is worth a second launch for the few elements that fill no pack.
  constexpr int64_t kLongRun = 1 << 18;
  const int64_t tail = call.sizes[0] % 8;
  const int64_t body = call.sizes[0] - tail;
  if (call.rank == 1 && body >= kLongRun && tail != 0 && try_packed_map(part_of(call, 0, body))) {
    launch_general_map(part_of(call, body, tail));
  } else {
    launch_general_map(call);
  }
}

}  // namespace ad::detail::cuda
