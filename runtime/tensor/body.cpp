#include "tensor/body.h"

#include <memory>

#include "debug/nan_watch.h"
#include "tensor/errors.h"
#include "tensor/layout.h"
#include "tensor/memory.h"
#include "tensor/observer.h"

namespace ad {

Specs::Specs(const std::vector<Tensor>& tensors) : items(tensors.begin(), tensors.end()) {}

namespace detail {
namespace {

// A linker takes this file for any program with tensors, and the watch only because this file names it.
[[maybe_unused]] const bool kIsWatched = watch_tensors_if_asked();

// Far above any memory, and low enough that no count of bytes overflows.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 58;

std::int64_t checked_numel(const Shape& shape) {
  std::int64_t product = 1;
  bool has_zero = false;
  for (const std::int64_t size : shape) {
    if (size < 0) fail({"shape ", shape, " has a negative size"});
    if (size == 0) {
      has_zero = true;
    } else if (__builtin_mul_overflow(product, size, &product) || product > kMaxElements) {
      fail({"shape ", shape, " has too many elements"});
    }
  }
  return has_zero ? 0 : product;
}

std::size_t bytes_of(const TensorBody& body) {
  return static_cast<std::size_t>(body.numel) * element_size(body.spec.dtype);
}

bool has_one_reference(const TensorBody& body) {
  return __atomic_load_n(&body.references, __ATOMIC_ACQUIRE) == 1;
}

}  // namespace

Tensor allocate(const Spec& spec) {
  return allocate(spec, contiguous_strides(spec.shape));
}

Tensor allocate(const Spec& spec, const Shape& strides) {
  const std::int64_t numel = checked_numel(spec.shape);
  auto body = std::make_unique<TensorBody>(
      TensorBody{spec, strides, numel, nullptr, nullptr, is_contiguous(spec.shape, strides), 1});
  body->data = acquire_memory(spec, bytes_of(*body));
  const TensorBody& storage = *body;
  Tensor x = TensorAccess::adopt(body.release());
  if (observer != nullptr) {
    observer->allocating(storage);
    observer->allocated(x);
  }
  return x;
}

Tensor make_view(const Tensor& x, const Shape& shape, const Shape& strides, std::int64_t offset) {
  const std::int64_t numel = checked_numel(shape);
  void* data = numel == 0 ? nullptr : static_cast<char*>(data_of(x)) + offset * element_size(x.dtype());
  TensorBody& owner = owner_of(x);
  auto* body = new TensorBody{{shape, x.dtype(), x.device()}, strides, numel, data, &owner,
                              is_contiguous(shape, strides),  1};
  __atomic_fetch_add(&owner.references, 1, __ATOMIC_RELAXED);
  Tensor view = TensorAccess::adopt(body);
  if (observer != nullptr) observer->viewed(view);
  return view;
}

void note_use(const TensorBody& body) {
  observer->used(body);
}

void note_exposure(const Tensor& tensor, bool for_writing) {
  if (!Scope::is_open() && tensor.defined()) observer->exposed(tensor, for_writing);
}

void destroy(TensorBody* body) noexcept {
  if (body->owner != nullptr) {
    const Tensor released = TensorAccess::adopt(body->owner);
  } else {
    if (observer != nullptr) observer->freeing(*body);
    release_memory(body->spec.device, body->data, bytes_of(*body));
  }
  delete body;
}

bool shares_storage(const Tensor& a, const Tensor& b) {
  return &owner_of(a) == &owner_of(b);
}

std::int64_t storage_offset(const Tensor& x) {
  if (x.numel() == 0) return 0;
  const std::int64_t bytes = static_cast<char*>(data_of(x)) - static_cast<char*>(owner_of(x).data);
  return bytes / static_cast<std::int64_t>(element_size(x.dtype()));
}

bool is_like_new(const Tensor& x) {
  return data_of(x) == owner_of(x).data && (x.is_contiguous() || is_dense(x.shape(), x.strides()));
}

bool is_sole_owner(const Tensor& x) {
  return has_one_reference(TensorAccess::body(x)) && has_one_reference(owner_of(x));
}

}  // namespace detail
}  // namespace ad
