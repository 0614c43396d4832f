#include <algorithm>
#include <charconv>

#include "ad/detail/binding/function.h"
#include "ad/error.h"
#include "distributed/world.h"

namespace ad::detail::binding {

Tensor Source::find(const std::string& name) {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) return {};
  used_.insert(name);
  return found->second;
}

Tensor Source::require(const std::string& name) {
  Tensor found = find(name);
  if (!found.defined()) throw Error("there is no value for '" + name + "'");
  return found;
}

Tensor Source::elements(const std::string& name, DType dtype, Device device) {
  const Tensor given = require(name);
  if (given.device() != device ||
      (given.dtype() != dtype && (given.is_floating_point() || is_floating_point(dtype))))
    throw Error("'" + name + "' must be " + name_of(dtype) + " on " + name_of(device) + ", and is " +
                describe(given));
  return contiguous(to(given, dtype));
}

std::size_t Source::length(const std::string& name) const {
  const std::string prefix = name + '.';
  std::size_t length = 0;
  for (auto each = tensors_.lower_bound(prefix); each != tensors_.end() && each->first.starts_with(prefix);
       ++each) {
    std::size_t index = 0;
    const std::string& key = each->first;
    // A number beyond that stays unused, and so is reported.
    if (std::from_chars(key.data() + prefix.size(), key.data() + key.size(), index).ec == std::errc() &&
        index < (std::size_t{1} << 20))
      length = std::max(length, index + 1);
  }
  return length;
}

CUstream_st* stream_if_any() {
  const distributed::GpuLink* link = distributed::gpu_link();
  return link != nullptr ? static_cast<CUstream_st*>(link->stream()) : nullptr;
}

void throw_wrong_length(const std::string& name, std::int64_t given, std::size_t wanted) {
  throw Error("'" + name + "' has " + std::to_string(given) + " elements instead of " +
              std::to_string(wanted));
}

}  // namespace ad::detail::binding
