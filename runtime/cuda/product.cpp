#include "cuda/product.h"

#include <algorithm>

#include "cuda/cuda_backend.h"

namespace ad::detail::cuda {
namespace {

// Matrices `first` to `first + count` of the batch.
ProductCall part_of(ProductCall call, std::int64_t first, std::int64_t count) {
  const auto skip = [&](const void* data, std::int64_t batch_stride) {
    return static_cast<const std::byte*>(data) + first * batch_stride * element_size(call.dtype);
  };
  call.batch = count;
  call.a.data = skip(call.a.data, call.a.batch_stride);
  call.b.data = skip(call.b.data, call.b.batch_stride);
  call.out.data = const_cast<std::byte*>(skip(call.out.data, call.m * call.n));
  if (call.out.addend != nullptr) call.out.addend = skip(call.out.addend, call.m * call.n);
  return call;
}

MapCall bias_in_every_row(const ProductCall& call) {
  MapCall copy{};
  copy.formula = Formula::kCopy;
  copy.input_dtype = copy.output_dtype = call.dtype;
  copy.rank = 2;
  copy.sizes[0] = call.batch * call.m;
  copy.sizes[1] = call.n;
  copy.out.data = call.out.data;
  copy.out_strides[0] = call.n;
  copy.out_strides[1] = 1;
  copy.inputs[0] = call.bias;
  copy.input_strides[0][1] = 1;
  return copy;
}

}  // namespace

bool CudaFusedKernels::product(const ProductCall& call, const Epilogue& epilogue) {
  using Kind = Epilogue::Kind;
  if (epilogue.kind == Kind::kNone)
    return try_small_product(call) || try_padded_product(call) || try_library_product(call);
  if (epilogue.kind == Kind::kWiden) return try_library_product(call, epilogue);
  if (epilogue.kind != Kind::kRelu && try_gelu_product(call, epilogue)) return true;
  if (epilogue.partial_sums != nullptr) return false;
  // The library's GELU is too coarse for float32, and a product that wants padding gains more from that.
  constexpr std::int64_t kPack = 8;
  constexpr double kLeastMultiplications = 1 << 26;
  const bool is_precise = epilogue.kind == Kind::kRelu || element_size(call.dtype) == 2;
  return is_precise && (call.n | call.k) % kPack == 0 && aligned(epilogue.hidden) &&
         static_cast<double>(call.m * call.n) * static_cast<double>(call.k) >= kLeastMultiplications &&
         try_library_product(call, epilogue);
}

void CudaBackend::product(const ProductCall& call) {
  if (call.batch > kMaxLibraryBatch) {
    // A multiple of 16 keeps each part as aligned as the first.
    constexpr std::int64_t kPart = kMaxLibraryBatch / 16 * 16;
    for (std::int64_t first = 0; first < call.batch; first += kPart) {
      product(part_of(call, first, std::min(kPart, call.batch - first)));
    }
    return;
  }
  if (try_small_product(call) || try_padded_product(call) || try_library_product(call)) return;
  map(bias_in_every_row(call));
  ProductCall added = call;
  added.bias = nullptr;
  added.out.addend = call.out.data;
  product(added);
}

}  // namespace ad::detail::cuda
