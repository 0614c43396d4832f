#include "ad/device.h"

#include <atomic>

#include "backend/backend.h"
#include "distributed/world.h"
#include "tensor/errors.h"
#include "tensor/observer.h"

namespace ad {
namespace {

std::atomic<Device> chosen_device = kCpu;
std::atomic<bool> is_deterministic = false;

detail::Backend*& substitute_for(Device device) {
  static detail::Backend* substitutes[2];
  return substitutes[static_cast<int>(device)];
}

}  // namespace

const char* name_of(Device device) {
  return device == kCpu ? "cpu" : "cuda";
}

bool is_available(Device device) {
  if (substitute_for(device) != nullptr) return true;
#ifdef AD_WITH_CUDA
  if (device == kCuda) {
    static const bool available = detail::cuda_is_available();
    return available;
  }
#endif
  return device == kCpu;
}

detail::Substitution::Substitution(Device device, Backend& backend)
    : device_(device), outer_(std::exchange(substitute_for(device), &backend)) {}

detail::Substitution::~Substitution() {
  substitute_for(device_) = outer_;
}

detail::Backend& detail::backend_of(Device device) {
  if (Backend* substitute = substitute_for(device)) return *substitute;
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

detail::distributed::GpuLink* detail::distributed::gpu_link() {
#ifdef AD_WITH_CUDA
  if (is_available(kCuda)) return &nccl_link();
#endif
  return nullptr;
}

bool deterministic() {
  return is_deterministic;
}

void set_deterministic(bool enabled) {
  is_deterministic = enabled;
}

}  // namespace ad
