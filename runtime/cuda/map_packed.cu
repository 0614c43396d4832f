// One kernel for each formula and dtype, in which a thread moves 16 bytes of each array.
#include "cuda/element.cuh"
#include "cuda/launch.cuh"
#include "cuda/map.h"

namespace ad::detail::cuda {
namespace {

constexpr int kRank = 4;

// Dimension 0 is the fastest. Its size counts packs, and its stride is a pack's length, or 0 for an input
// that repeats one element.
struct PackedMap {
  std::uint32_t packs;
  int rank;
  Divisor32 sizes[kRank - 1];
  std::uint32_t out_strides[kRank];
  std::uint32_t input_strides[3][kRank];
  Output out;
  const void* inputs[3];
  float p, q;
};

constexpr __host__ __device__ int pack_length(std::size_t input_size, std::size_t output_size) {
  return input_size == 2 || output_size == 2 ? 8 : 4;
}

template <class T, int N>
__device__ __forceinline__ Raw<T, N> load_input(const PackedMap& map, int input, int64_t offset) {
  if (map.input_strides[input][0] != 0) return Raw<T, N>::at(map.inputs[input], offset);
  const T element = static_cast<const T*>(map.inputs[input])[offset];
  Pack<T, N> pack;
#pragma unroll
  for (int i = 0; i < N; ++i) pack[i] = element;
  return Raw<T, N>::of(pack);
}

template <class F, class T, class Out>
__global__ void __launch_bounds__(kBlock) packed_map(Predecessor predecessor, const PackedMap map) {
  predecessor.wait();
  constexpr int N = pack_length(sizeof(T), sizeof(Out));
  using First = std::conditional_t<F::kDomain == Domain::kSelect, bool, T>;

  // Last block first: the end of what the previous kernel wrote is what the cache still holds.
  std::uint32_t number = (gridDim.x - 1 - blockIdx.x) * kBlock + threadIdx.x;
  if (number >= map.packs) return;

  std::uint64_t out_offset = 0;
  std::uint64_t offsets[3] = {};
  const auto advance = [&](int dim, std::uint64_t coordinate) {
    out_offset += coordinate * map.out_strides[dim];
#pragma unroll
    for (int i = 0; i < F::kInputs; ++i) offsets[i] += coordinate * map.input_strides[i][dim];
  };
  if (map.rank == 1) {
    advance(0, number);
  } else {
#pragma unroll
    for (int dim = 0; dim < kRank - 1; ++dim) advance(dim, map.sizes[dim].peel(number));
    advance(kRank - 1, number);
  }

  Raw<First, N> raw_a{};
  Raw<T, N> raw_b{}, raw_c{};
  Raw<Out, N> raw_addend{};
  if constexpr (F::kInputs > 0) raw_a = load_input<First, N>(map, 0, offsets[0]);
  if constexpr (F::kInputs > 1) raw_b = load_input<T, N>(map, 1, offsets[1]);
  if constexpr (F::kInputs > 2) raw_c = load_input<T, N>(map, 2, offsets[2]);
  const bool adds = F::kDomain != Domain::kCompare && map.out.addend != nullptr;
  if (adds) raw_addend = Raw<Out, N>::at(map.out.addend, out_offset);

  const auto a = raw_a.template unpack<float>();
  const auto b = raw_b.unpack();
  const auto c = raw_c.unpack();
  Pack<float, N> result;
#pragma unroll
  for (int i = 0; i < N; ++i) result[i] = F::template apply<Math<T>>(a[i], b[i], c[i], map.p, map.q);
  if (adds) {
    const auto addend = raw_addend.template unpack<float>();
#pragma unroll
    for (int i = 0; i < N; ++i) result[i] += addend[i];
  }
  store<Out>(map.out.data, out_offset, result);
}

using Kernel = void (*)(Predecessor, PackedMap);

template <class T>
Kernel kernel_for(Formula formula) {
  return visit_formula(formula, []<class F>(F) -> Kernel {
    return packed_map<F, T, std::conditional_t<F::kDomain == Domain::kCompare, bool, T>>;
  });
}

Kernel kernel_for(const MapCall& call) {
  const DType from = call.input_dtype;
  const DType to = call.output_dtype;
  if (call.formula == Formula::kCopy && from != to) {
    if (from == kFloat32 && to == kBFloat16) return packed_map<formulas::Copy, float, __nv_bfloat16>;
    if (from == kFloat32 && to == kFloat16) return packed_map<formulas::Copy, float, __half>;
    if (from == kBFloat16 && to == kFloat32) return packed_map<formulas::Copy, __nv_bfloat16, float>;
    if (from == kFloat16 && to == kFloat32) return packed_map<formulas::Copy, __half, float>;
    return nullptr;
  }
  if (from == kFloat32) return kernel_for<float>(call.formula);
  if (from == kBFloat16) return kernel_for<__nv_bfloat16>(call.formula);
  if (from == kFloat16) return kernel_for<__half>(call.formula);
  return nullptr;
}

// Fills `packed` if the array can be walked in packs of `length`.
bool pack_strides(const void* data, const int64_t* strides, int rank, int length, bool may_repeat,
                  std::uint32_t* packed) {
  const bool dense = strides[rank - 1] == 1;
  if (dense ? !aligned(data) : !may_repeat || strides[rank - 1] != 0) return false;
  packed[0] = dense ? length : 0;
  for (int dim = 1; dim < rank; ++dim) {
    const int64_t stride = strides[rank - 1 - dim];
    if (stride > UINT32_MAX || (dense && (stride & (length - 1)) != 0)) return false;
    packed[dim] = stride;
  }
  return true;
}

}  // namespace

bool try_packed_map(const MapCall& call) {
  const Kernel kernel = kernel_for(call);
  const int length = pack_length(element_size(call.input_dtype), element_size(call.output_dtype));
  const int rank = call.rank;
  if (kernel == nullptr || rank > kRank || call.sizes[rank - 1] % length != 0) return false;

  PackedMap map{};
  int64_t packs = 1;
  for (int dim = 0; dim < kRank; ++dim) {
    const int64_t size = dim >= rank ? 1 : call.sizes[rank - 1 - dim] / (dim == 0 ? length : 1);
    packs *= size;
    if (packs > kMaxInt32) return false;
    if (rank > 1 && dim < kRank - 1) map.sizes[dim] = Divisor32(size);
  }
  if (!aligned(call.out.addend) ||
      !pack_strides(call.out.data, call.out_strides, rank, length, false, map.out_strides)) {
    return false;
  }
  for (int i = 0; i < input_count(call.formula); ++i) {
    if (!pack_strides(call.inputs[i], call.input_strides[i], rank, length, true, map.input_strides[i])) {
      return false;
    }
    map.inputs[i] = call.inputs[i];
  }
  map.packs = packs;
  map.rank = rank;
  map.out = call.out;
  map.p = static_cast<float>(call.p);
  map.q = static_cast<float>(call.q);
  launch_threads("map", kernel, packs, map);
  return true;
}

}  // namespace ad::detail::cuda
