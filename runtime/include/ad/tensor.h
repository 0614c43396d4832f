// Tensor, a cheap handle to strided storage, and the descriptions of one that hold no storage.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "ad/annotations.h"
#include "ad/detail/mark.h"
#include "ad/device.h"
#include "ad/dtype.h"
#include "ad/shape.h"

namespace ad {

class Tensor;

// What a rule keeps of a tensor whose values it does not read.
struct Spec {
  Spec() = default;
  Spec(const Shape& shape, DType dtype, Device device)
      : shape(shape), dtype(dtype), device(device), defined(true) {}
  AD_CONST Spec(const Tensor& tensor);

  Shape shape;
  DType dtype = kFloat32;
  Device device = kCpu;
  bool defined = false;
};

struct Specs {
  Specs() = default;
  AD_CONST Specs(const std::vector<Tensor>& tensors);

  std::vector<Spec> items;
};

// The last argument of a factory: `kFloat64`, `kCuda`, `{kBFloat16, kCuda}` or `x.options()`.
struct TensorOptions {
  TensorOptions() = default;
  TensorOptions(Device device) : device(device) {}
  TensorOptions(DType dtype, Device device = default_device())
      : dtype(dtype), device(device), has_dtype(true) {}

  DType dtype = default_dtype();
  Device device = default_device();
  bool has_dtype = false;
};

namespace detail {

// All but `references` is fixed once a handle exists.
struct TensorBody {
  Spec spec;
  Shape strides;
  std::int64_t numel;
  void* data;
  TensorBody* owner;  // of the storage, which a view keeps alive; null if this body is the owner
  bool contiguous;
  std::int64_t references;
};

class Observer;
inline Observer* observer = nullptr;
void note_exposure(const Tensor& tensor, bool for_writing);

struct TensorAccess;
void destroy(TensorBody* body) noexcept;
[[noreturn]] void throw_undefined(const char* name);
[[noreturn]] void throw_bad_dimension(const char* name, std::int64_t dim, const Shape& shape);
void require_dtype_of_pointer(const Tensor& tensor, DType dtype);

}  // namespace detail

// Copies share storage. Operators never change their operands, so a Tensor behaves as a value.
class AD_DETAIL_HANDLE Tensor {
 public:
  Tensor() = default;
  Tensor(const Tensor& other) : mark_(other.mark_), body_(other.body_) {
    if (body_ != nullptr) __atomic_fetch_add(&body_->references, 1, __ATOMIC_RELAXED);
  }
  Tensor(Tensor&& other) noexcept
      : mark_(std::move(other.mark_)), body_(std::exchange(other.body_, nullptr)) {}
  Tensor& operator=(const Tensor& other) {
    if (this != &other) *this = Tensor(other);
    return *this;
  }
  Tensor& operator=(Tensor&& other) noexcept {
    mark_ = std::move(other.mark_);
    release(std::exchange(body_, std::exchange(other.body_, nullptr)));
    return *this;
  }
  ~Tensor() { release(body_); }

  AD_CONST bool defined() const { return body_ != nullptr; }
  AD_CONST const Shape& shape() const { return body("shape").spec.shape; }
  AD_CONST const Shape& strides() const { return body("strides").strides; }
  AD_CONST int dim() const { return body("dim").spec.shape.size(); }
  AD_CONST std::int64_t size(int dim) const { return body("size").spec.shape[wrap("size", dim)]; }
  AD_CONST std::int64_t stride(int dim) const { return body("stride").strides[wrap("stride", dim)]; }
  AD_CONST std::int64_t numel() const { return body("numel").numel; }
  AD_CONST DType dtype() const { return body("dtype").spec.dtype; }
  AD_CONST Device device() const { return body("device").spec.device; }
  AD_CONST TensorOptions options() const { return {dtype(), device()}; }
  AD_CONST bool is_contiguous() const { return body("is_contiguous").contiguous; }
  AD_CONST bool is_floating_point() const { return ad::is_floating_point(dtype()); }

  // The value of a tensor with one element. On CUDA it waits for the device.
  double item() const;

  // The first element, in the memory of device(). The others follow strides(), counted in elements.
  const void* raw_data() const {
    mark_.note_escape("data");
    if (detail::observer != nullptr) detail::note_exposure(*this, false);
    return body("data").data;
  }
  AD_DETAIL_IN_PLACE void* mutable_raw_data() {
    mark_.note_escape("mutable_data");
    if (detail::observer != nullptr) detail::note_exposure(*this, true);
    return body("mutable_data").data;
  }
  template <class T>
  const T* data() const {
    detail::require_dtype_of_pointer(*this, detail::DTypeOf<T>::kValue);
    return static_cast<const T*>(raw_data());
  }
  template <class T>
  AD_DETAIL_IN_PLACE T* mutable_data() {
    detail::require_dtype_of_pointer(*this, detail::DTypeOf<T>::kValue);
    return static_cast<T*>(mutable_raw_data());
  }

 private:
  friend struct detail::MarkAccess;
  friend struct detail::TensorAccess;
  friend struct Spec;

  const detail::TensorBody& body(const char* name) const {
    if (body_ == nullptr) detail::throw_undefined(name);
    return *body_;
  }
  int wrap(const char* name, int dim) const {
    const int rank = body(name).spec.shape.size();
    if (dim < -rank || dim >= rank) detail::throw_bad_dimension(name, dim, shape());
    return dim < 0 ? dim + rank : dim;
  }
  static void release(detail::TensorBody* body) noexcept {
    // A sole holder has no other thread to race with, and so skips the locked instruction.
    if (body != nullptr && (__atomic_load_n(&body->references, __ATOMIC_ACQUIRE) == 1 ||
                            __atomic_sub_fetch(&body->references, 1, __ATOMIC_ACQ_REL) == 0)) {
      detail::destroy(body);
    }
  }

  detail::Mark mark_;
  detail::TensorBody* body_ = nullptr;
};

AD_RULE(Tensor::item) void item_backward(const Spec& self, double d_result, Tensor& d_self);

inline Spec::Spec(const Tensor& tensor) {
  if (tensor.body_ != nullptr) *this = tensor.body_->spec;
}

}  // namespace ad
