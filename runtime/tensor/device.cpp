#include "ad/device.h"

#include <atomic>

#include "backend/backend.h"
#include "tensor/errors.h"

namespace ad {
namespace {

std::atomic<Device> chosen_device = kCpu;
std::atomic<bool> is_deterministic = false;

}  // namespace

const char* name_of(Device device) {
  return device == kCpu ? "cpu" : "cuda";
}

bool is_available(Device device) {
#ifdef AD_WITH_CUDA
  if (device == kCuda) {
    static const bool available = detail::cuda_is_available();
    return available;
  }
#endif
  return device == kCpu;
}

detail::Backend& detail::backend_of(Device device) {
  if (device == kCpu) return cpu_backend();
#ifdef AD_WITH_CUDA
  if (is_available(kCuda)) return cuda_backend();
  fail({"cuda is not available: no usable GPU or driver was found"});
#else
  fail({"cuda is not available: the runtime was built without it"});
#endif
}

Device default_device() {
  return chosen_device;
}

void set_default_device(Device device) {
  const detail::Scope scope(__func__);
  detail::backend_of(device);
  chosen_device = device;
}

void synchronize(Device device) {
  const detail::Scope scope(__func__);
  detail::backend_of(device).synchronize();
}

bool deterministic() {
  return is_deterministic;
}

void set_deterministic(bool enabled) {
  is_deterministic = enabled;
}

}  // namespace ad
