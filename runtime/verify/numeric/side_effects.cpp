#include "side_effects.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "ad/host.h"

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

SideEffects::SideEffects(const Subject& subject) {
  bool uses_cuda = subject.defaults().device == name_of(kCuda);
  for (const Leaf& leaf : subject.inputs()) {
    const Tensor input = tensor_in(leaf);
    if (!input.defined()) continue;
    uses_cuda = uses_cuda || input.device() == kCuda;
    if (!leaf.written) inputs_.push_back({input, "its input '" + leaf.name + "'", hash_of(input)});
  }
  memories_.emplace_back(kCpu);
  if (uses_cuda) memories_.emplace_back(kCuda);
}

void SideEffects::protect(const Tensor& x, std::string what) {
  others_.push_back({x, std::move(what), hash_of(x)});
}

void SideEffects::check_memory() {
  for (GuardedMemory& memory : memories_) {
    if (const std::optional<std::string> breach = memory.breach()) throw SideEffect("it " + *breach);
  }
}

void SideEffects::check_reference() {
  check_memory();
  std::erase_if(inputs_, std::mem_fn(&Protected::is_changed));
}

void SideEffects::check_implementation() {
  check_memory();
  for (const std::vector<Protected>* tensors : {&inputs_, &others_}) {
    const auto changed = std::ranges::find_if(*tensors, &Protected::is_changed);
    if (changed != tensors->end()) throw SideEffect("it changed " + changed->what);
  }
  others_.clear();
}

}  // namespace ad::detail::verify
