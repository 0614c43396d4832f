#include "ad/host.h"

#include "ops/addition.h"
#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"

namespace ad {

using namespace detail;

Tensor from_host(const void* data, const Shape& shape, DType dtype, Device device) {
  const Scope scope(__func__);
  Tensor result = allocate({shape, dtype, device});
  if (result.numel() == 0) return result;
  if (data == nullptr) fail({"the data for ", result, " is a null pointer"});
  if (dtype == kBool) {
    const auto* bytes = static_cast<const unsigned char*>(data);
    for (std::int64_t i = 0; i < result.numel(); ++i) {
      if (bytes[i] > 1) fail({"element ", i, " of ", result, " is ", int{bytes[i]}, ", not 0 or 1"});
    }
  }
  backend_of(device).upload(data_of(result), data, result.numel() * element_size(dtype));
  return result;
}

void to_host(const Tensor& x, void* data) {
  const Scope scope(__func__);
  to_values(x, x.dtype(), data);
}

Tensor detail::from_values(const void* data, std::size_t count, DType dtype, const Shape& shape,
                           const TensorOptions& options) {
  const Scope scope("tensor");
  const DType wanted = options.has_dtype || is_floating_point(dtype) ? options.dtype : kInt64;
  Tensor result = allocate({shape, dtype, options.device});
  if (static_cast<std::size_t>(result.numel()) != count) fail({count, " values do not fill shape ", shape});
  if (count > 0) backend_of(options.device).upload(data_of(result), data, count * element_size(dtype));
  return cast(result, wanted);
}

void detail::to_values(const Tensor& x, DType dtype, void* data) {
  const Scope scope("to_vector");
  if (x.is_floating_point()) MarkAccess::of(x).note_escape(Scope::name());
  const PauseRecording pause;
  if (x.numel() == 0) return;
  if (data == nullptr) fail({"the destination for ", x, " is a null pointer"});
  const Tensor source = packed(x, dtype);
  backend_of(x.device()).download(data, data_of(source), x.numel() * element_size(dtype));
}

double Tensor::item() const {
  const Scope scope(__func__);
  if (numel() != 1) fail({"the tensor must have one element, but is ", *this});
  double value = 0;
  to_values(*this, kFloat64, &value);
  return value;
}

void item_backward(const Spec& self, double d_result, Tensor& d_self) {
  const Scope scope(__func__);
  if (wants(d_self, self)) accumulate(d_self, filled(self, d_result));
}

}  // namespace ad
