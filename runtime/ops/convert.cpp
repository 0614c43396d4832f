#include "ad/ops/convert.h"

#include "ad/host.h"
#include "ops/addition.h"
#include "ops/map.h"
#include "ops/operator.h"
#include "tensor/body.h"
#include "tensor/layout.h"

namespace ad {

using namespace detail;

namespace {

Tensor moved(const Tensor& x, Device device) {
  if (x.device() == device) return x;
  const Tensor source = packed(x);
  Tensor result = allocate({x.shape(), x.dtype(), device});
  const std::size_t bytes = x.numel() * element_size(x.dtype());
  if (bytes == 0) return result;
  if (device == kCpu) {
    backend_of(x.device()).download(data_of(result), data_of(source), bytes);
  } else {
    backend_of(device).upload(data_of(result), data_of(source), bytes);
  }
  return result;
}

Tensor copy_of(const Tensor& x) {
  Tensor result = allocate(spec_of(x));
  copy_into(result, x);
  return result;
}

}  // namespace

Tensor to(const Tensor& x, DType dtype) {
  Operator record("to", x);
  return record(cast(x, dtype), to_dtype_backward, x, dtype);
}

void to_dtype_backward(const Spec& x, DType dtype, const Tensor& d_result, Tensor& d_x) {
  if (!d_result.defined() || !is_floating_point(dtype)) return;
  const Scope scope(__func__);
  require_spec("d_result", d_result, {x.shape, dtype, x.device});
  add_reduced(d_x, x, d_result);
}

Tensor to(const Tensor& input, Device device) {
  Operator record("to", input);
  return record(moved(input, device), to_device_backward, input);
}

void to_device_backward(const Spec& input, const Tensor& d_result, Tensor& d_input) {
  if (!d_result.defined()) return;
  const Scope scope(__func__);
  add_reduced(d_input, input, moved(d_result, input.device));
}

Tensor contiguous(const Tensor& x) {
  Operator record("contiguous", x);
  return record(packed(x), contiguous_backward);
}

void contiguous_backward(const Tensor& d_result, Tensor& d_x) {
  accumulate(d_x, d_result);
}

Tensor clone(const Tensor& x) {
  Operator record("clone", x);
  return record(copy_of(x), clone_backward);
}

void clone_backward(const Tensor& d_result, Tensor& d_x) {
  accumulate(d_x, d_result);
}

Tensor detach(const Tensor& x) {
  const PauseRecording pause;
  return x;
}

void copy_(Tensor& destination, const Tensor& source) {
  const Scope scope(__func__);
  MarkAccess::of(destination).note_escape("copy_");
  MarkAccess::of(source).note_escape("copy_");
  const PauseRecording pause;
  if (!broadcasts_to(source.shape(), destination.shape())) {
    fail({"shape ", source.shape(), " does not broadcast to ", destination.shape()});
  }
  if (is_expanded(destination.shape(), destination.strides())) {
    fail(
        {"the destination is expanded: shape ", destination.shape(), " has strides ", destination.strides()});
  }
  copy_into(destination,
            shares_storage(destination, source) ? copy_of(source) : moved(source, destination.device()));
}

}  // namespace ad
