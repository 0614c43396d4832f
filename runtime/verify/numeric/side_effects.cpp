#include "side_effects.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ad/host.h"
#include "verify/fusion/device_faults.h"

namespace ad::detail::verify {
namespace {

std::size_t hash_of(const Tensor& x) {
  std::string bytes(static_cast<std::size_t>(x.numel()) * element_size(x.dtype()), '\0');
  to_host(x, bytes.data());
  return std::hash<std::string>()(bytes);
}

}  // namespace

bool SideEffects::Protected::is_changed() const {
  return hash_of(tensor) != hash;
}

SideEffects::SideEffects(const Subject& subject)
    : device_(subject.defaults().device == name_of(kCuda) ? kCuda : kCpu) {
  for (const Leaf& leaf : subject.inputs()) {
    const Tensor input = tensor_in(leaf);
    if (!input.defined()) continue;
    if (input.device() == kCuda) device_ = kCuda;
    if (!leaf.written) inputs_.push_back({input, "its input '" + leaf.name + "'", hash_of(input)});
  }
  memories_.emplace_back(kCpu);
  if (device_ == kCuda) memories_.emplace_back(kCuda);
}

void SideEffects::protect(const Tensor& x, std::string what) {
  others_.push_back({x, std::move(what), hash_of(x)});
}

void SideEffects::hold_back_streams() const {
  hold_back_stream(device_);
}

void SideEffects::check_devices() {
  if (const std::optional<std::string> fault = device_fault(device_)) throw SideEffect(*fault);
  for (GuardedMemory& memory : memories_) {
    if (const std::optional<std::string> breach = memory.breach()) throw SideEffect("it " + *breach);
  }
}

void SideEffects::check_reference() {
  check_devices();
  std::erase_if(inputs_, std::mem_fn(&Protected::is_changed));
}

void SideEffects::check_implementation() {
  check_devices();
  for (const std::vector<Protected>* tensors : {&inputs_, &others_}) {
    const auto changed = std::ranges::find_if(*tensors, &Protected::is_changed);
    if (changed != tensors->end()) throw SideEffect("it changed " + changed->what);
  }
  others_.clear();
}

}  // namespace ad::detail::verify
