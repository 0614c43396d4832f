// bfloat16 products with a GELU or its derivative in the epilogue, for Hopper, built from CUTLASS. Two groups
// of warps take turns, so that one's epilogue runs under the other's product. cuBLASLt's kernels do not hide
// theirs.
//
// As for cuBLASLt, the product is transposed: M counts features, and N the rows of the call.
#include <cutlass/cutlass.h>

#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <limits>

#include "ad/detail/device_code.cuh"
#include "cuda/context.h"
#include "cuda/map.h"
#include "cuda/product.h"

namespace ad::detail::cuda {
namespace {

namespace fusion = cutlass::epilogue::fusion;
using Element = cutlass::bfloat16_t;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;

constexpr int kPack = 8;
constexpr int kTileFeatures = 128;
constexpr auto kNearest = cutlass::FloatRoundStyle::round_to_nearest;

// As coarse as the GELU of cuBLASLt: an error of 2^-12.
struct TanhMath : ApproximateMath {
  static __device__ float sigmoid(float x) { return 0.5F + 0.5F * cutlass::fast_tanh(0.5F * x); }
};

template <class Formula, class Array>
struct Applied {
  __device__ Array operator()(Array a, const Array& b = {}) const {
#pragma unroll
    for (int i = 0; i < Array::kElements; ++i)
      a[i] = Formula::template apply<TanhMath, float>(a[i], b[i], 0, 0, 0);
    return a;
  }
};

template <class Array>
struct Gelu : Applied<formulas::GeluTanh, Array> {};
template <class Array>
struct GeluBackward : Applied<formulas::GeluTanhBackward, Array> {};

using Tile = cute::Shape<cute::Int<kTileFeatures>, cute::Int<Epilogue::kRowsInSum>, cute::_64>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

using Forward = fusion::LinCombPerRowBiasEltActAux<ColumnMajor, Gelu, Element, float>;

// The source is the GELU's operand. Each tile leaves its sums over N.
using Backward =
    fusion::Sm90EVT<fusion::Sm90Compute<cutlass::epilogue::thread::Identity, Element, float, kNearest>,
                    fusion::Sm90EVT<fusion::Sm90ColReduction<
                                        cutlass::plus, cutlass::plus, cutlass::plus, 0, Tile, float, float,
                                        kNearest, cute::Stride<cute::_1, cute::_0, cute::_0>, /*Alignment=*/4,
                                        /*EnableNullptr=*/true, /*FinalReduction=*/false>,
                                    fusion::Sm90EVT<fusion::Sm90Compute<GeluBackward, float, float, kNearest>,
                                                    fusion::Sm90AccFetch, fusion::Sm90SrcFetch<Element>>>>;

template <class WeightLayout, class Source, class Fusion>
struct Product {
  using Ending = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, Source, ColumnMajor, kPack, Element,
      ColumnMajor, kPack, cutlass::epilogue::TmaWarpSpecialized, Fusion>::CollectiveOp;
  using Loop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Element, WeightLayout, kPack, Element, ColumnMajor,
      kPack, float, Tile, Cluster,
      cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Ending::SharedStorage)>,
      cutlass::gemm::KernelTmaWarpSpecializedPingpong>::CollectiveOp;
  using Kernel = cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Loop, Ending>;
  using Gemm = cutlass::gemm::device::GemmUniversalAdapter<Kernel>;

  static bool run(const ProductCall& call, const void* source,
                  const typename Ending::FusionCallbacks::Arguments& fused) {
    typename Gemm::Arguments arguments{};
    arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
    arguments.problem_shape = {static_cast<int>(call.n), static_cast<int>(call.m), static_cast<int>(call.k)};
    arguments.mainloop.ptr_A = static_cast<const Element*>(call.b.data);
    cute::get<std::is_same_v<WeightLayout, RowMajor> ? 0 : 1>(arguments.mainloop.dA) = call.b.leading;
    arguments.mainloop.ptr_B = static_cast<const Element*>(call.a.data);
    cute::get<0>(arguments.mainloop.dB) = call.a.leading;
    arguments.epilogue = {fused,
                          static_cast<const Source*>(source),
                          {{}, call.n, 0},
                          static_cast<Element*>(call.out.data),
                          {{}, call.n, 0}};
    arguments.hw_info.sm_count = context().multiprocessors;
    if (Gemm::can_implement(arguments) != cutlass::Status::kSuccess) return false;
    const Scratch workspace(Gemm::get_workspace_size(arguments));
    if (Gemm().run(arguments, workspace.data(), context().stream, nullptr, /*launch_with_pdl=*/true) !=
        cutlass::Status::kSuccess)
      throw_error("feed_forward", cudaErrorLaunchFailure);
    return true;
  }
};

bool is_hopper() {
  int major = 0;
  check("cuda", cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  return major == 9;
}

// Only the layout of nn.Linear's weights is compiled. Beside many rows, a copy of the weight costs little.
bool try_on_flipped_weight(ProductCall call, const Epilogue& epilogue) {
  constexpr std::int64_t kLeastRows = 4096;
  if (call.m < kLeastRows) return false;
  const Scratch flipped(call.n * call.k * sizeof(Element));
  MapCall copy{};
  copy.formula = Formula::kCopy;
  copy.input_dtype = copy.output_dtype = call.dtype;
  copy.rank = 2;
  copy.sizes[0] = call.b.column_major ? call.k : call.n;
  copy.sizes[1] = copy.out_strides[0] = call.b.column_major ? call.n : call.k;
  copy.out_strides[1] = copy.input_strides[0][0] = 1;
  copy.input_strides[0][1] = call.b.leading;
  copy.inputs[0] = call.b.data;
  copy.out.data = flipped.data();
  call.b = {flipped.data(), !call.b.column_major, copy.sizes[1], 0};
  return try_transposed_copy(copy) && try_gelu_product(call, epilogue);
}

}  // namespace

bool try_gelu_product(const ProductCall& call, const Epilogue& epilogue) {
  static const bool can_run = is_hopper();
  const bool is_forward = epilogue.kind == Epilogue::Kind::kGelu;
  // With fewer tiles than that, there are no turns to take.
  const bool is_large =
      call.n / kTileFeatures * ceil_div(call.m, Epilogue::kRowsInSum) >= 2 * context().multiprocessors;
  if (!can_run || !is_large || call.dtype != kBFloat16 || call.batch != 1 || call.n % kTileFeatures != 0 ||
      (call.m | call.n | call.k) > std::numeric_limits<int>::max() ||
      (call.k | call.a.leading | call.b.leading) % kPack != 0 || call.a.column_major ||
      call.out.addend != nullptr ||
      !aligned(call.a.data, call.b.data, call.bias, call.out.data, epilogue.hidden))
    return false;
  if (call.b.column_major != is_forward) return try_on_flipped_weight(call, epilogue);
  if (!is_forward)
    return Product<ColumnMajor, Element, Backward>::run(call, epilogue.hidden,
                                                        {{{{}, {}, {}}, {epilogue.partial_sums}}, {}});
  using Activated = Product<RowMajor, void, Forward>;
  Activated::Ending::FusionCallbacks::Arguments fused;
  fused.bias_ptr = static_cast<const Element*>(call.bias);
  fused.aux_ptr = static_cast<Element*>(epilogue.hidden);
  fused.dAux = {{}, call.n, 0};
  return Activated::run(call, nullptr, fused);
}

}  // namespace ad::detail::cuda
