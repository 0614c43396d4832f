#include "binding/dlpack.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ad/error.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad::detail::binding {
namespace {

constexpr std::uint8_t kDLBoolCode = 6;  // since DLPack 0.8

constexpr std::array<std::pair<DType, std::uint8_t>, 7> kCodes = {{{kBool, kDLBoolCode},
                                                                   {kInt32, kDLInt},
                                                                   {kInt64, kDLInt},
                                                                   {kFloat16, kDLFloat},
                                                                   {kBFloat16, kDLBfloat},
                                                                   {kFloat32, kDLFloat},
                                                                   {kFloat64, kDLFloat}}};

struct Handed {
  Tensor tensor;
  Shape shape, strides;
  std::shared_ptr<void> extra;
  DLManagedTensor managed = {};  // NOLINT(bugprone-invalid-enum-default-initialization): it is filled at once
};

}  // namespace

Spec spec_of(const DLTensor& foreign) {
  const auto* type = std::ranges::find_if(kCodes, [&](const auto& each) {
    return each.second == foreign.dtype.code && 8 * element_size(each.first) == foreign.dtype.bits &&
           foreign.dtype.lanes == 1;
  });
  if (type == kCodes.end()) throw Error("a tensor must hold floats, int32, int64 or bool");
  const bool is_on_gpu = foreign.device.device_type == kDLCUDA;
  if (is_on_gpu ? foreign.device.device_id != 0
                : foreign.device.device_type != kDLCPU && foreign.device.device_type != kDLCUDAHost)
    throw Error("a tensor must be on the CPU or on cuda:0; choose the GPU with CUDA_VISIBLE_DEVICES");
  Shape shape;
  for (int i = 0; i < foreign.ndim; ++i) shape.push_back(foreign.shape[i]);
  return {shape, type->first, is_on_gpu ? kCuda : kCpu};
}

// The owner has no elements, so it frees nothing. Since it is held here, no view is ever the storage's sole
// holder.
Tensor Loans::borrow(const DLTensor& foreign) {
  const Spec spec = spec_of(foreign);
  Shape strides = contiguous_strides(spec.shape);
  for (int i = 0; foreign.strides != nullptr && i < foreign.ndim; ++i) strides[i] = foreign.strides[i];
  void* data = static_cast<char*>(foreign.data) + foreign.byte_offset;
  owners_.push_back(TensorAccess::adopt(
      new TensorBody{{Shape(0), spec.dtype, spec.device}, Shape(1), 0, data, nullptr, true, 1}));
  return make_view(owners_.back(), spec.shape, strides);
}

bool is_borrowed(const Tensor& x) {
  return owner_of(x).numel == 0;
}

Loans::~Loans() {
  for (const Tensor& owner : owners_) TensorAccess::body(owner).data = nullptr;
}

DLManagedTensor* hand_over(const Tensor& x, std::shared_ptr<void> extra) {
  auto* handed = new Handed{x, x.shape(), x.strides(), std::move(extra)};
  const auto code = std::ranges::find(kCodes, x.dtype(), &std::pair<DType, std::uint8_t>::first)->second;
  handed->managed = {{data_of(x),
                      {x.device() == kCuda ? kDLCUDA : kDLCPU, 0},
                      x.dim(),
                      {code, static_cast<std::uint8_t>(8 * element_size(x.dtype())), 1},
                      &handed->shape[0],
                      &handed->strides[0],
                      0},
                     handed,
                     [](DLManagedTensor* self) { delete static_cast<Handed*>(self->manager_ctx); }};
  return &handed->managed;
}

}  // namespace ad::detail::binding
