#include "memory.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cpu/elements.h"

namespace ad::detail::verify::structure {
namespace {

constexpr std::uintptr_t kAlignment = 512;
constexpr std::size_t kMostPieces = 1024;

std::uintptr_t address_of(const void* data) {
  return reinterpret_cast<std::uintptr_t>(data);
}

std::vector<double> host_numbers(const void* data, DType dtype, Count count) {
  std::vector<double> values(count);
  cpu::load(values.data(), dtype, data, 1, count);
  return values;
}

}  // namespace

void* Memory::allocate(std::size_t bytes) {
  const std::uintptr_t address = next_;
  next_ += (bytes / kAlignment + 2) * kAlignment;
  buffers_[address].bytes = bytes;
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): it is only ever a number
}

void Memory::release(const void* data) {
  buffers_.erase(address_of(data));
}

Id Memory::whole(const void* data) const {
  const auto after = buffers_.upper_bound(address_of(data));
  return after == buffers_.begin() ? kNoId : std::prev(after)->second.contents;
}

Memory::Buffer* Memory::open(const void* data, DType dtype, Count& element) {
  if (address_of(data) < kFirstAddress) return nullptr;
  const auto after = buffers_.upper_bound(address_of(data));
  const auto place = after == buffers_.begin() ? buffers_.end() : std::prev(after);
  if (place == buffers_.end() || address_of(data) - place->first >= place->second.bytes) {
    throw OutOfReach{"it uses memory that has been freed"};
  }
  auto& [start, buffer] = *place;
  if (!buffer.dtype) {
    buffer.dtype = dtype;
    const auto count = static_cast<Count>(buffer.bytes / element_size(dtype));
    if (buffer.uploaded.empty()) {
      buffer.contents = graph_.symbol("unset " + std::to_string(start), count, [](Count) { return NAN; });
      buffer.pieces.emplace();
    } else {
      buffer.contents = graph_.numbers(host_numbers(buffer.uploaded.data(), dtype, count));
    }
  }
  if (buffer.dtype != dtype) throw OutOfReach{"it uses one tensor's memory as two types"};
  element = static_cast<Count>((address_of(data) - start) / element_size(dtype));
  return &buffer;
}

Id Memory::read(const void* data, DType dtype, const std::vector<Mode>& modes) {
  Count element = 0;
  const Buffer* buffer = open(data, dtype, element);
  const Indexing indexing(element, modes);
  if (buffer != nullptr) return graph_.view(buffer->contents, indexing);
  if (!sees_host_) throw OutOfReach{"it reads a tensor that is neither an argument nor made during the call"};
  return graph_.view(graph_.numbers(host_numbers(data, dtype, indexing.last() + 1)), indexing);
}

void Memory::write(void* data, DType dtype, const std::vector<Mode>& modes, Id values) {
  Count element = 0;
  Buffer* buffer = open(data, dtype, element);
  if (buffer == nullptr)
    throw OutOfReach{"it writes a tensor that is neither an argument nor made during the call"};

  // The graph wants a region's positions in the order of their addresses.
  std::vector<std::pair<Mode, Mode>> in_both(modes.size());
  Count place = 1;
  for (std::size_t i = modes.size(); i-- > 0; place *= modes[i].size)
    in_both[i] = {modes[i], {modes[i].size, place}};
  std::ranges::stable_sort(in_both, std::greater(), [](const auto& pair) { return pair.first.stride; });
  std::vector<Mode> in_buffer;
  std::vector<Mode> in_values;
  for (const auto& [to, from] : in_both) {
    in_buffer.push_back(to);
    in_values.push_back({from.size, graph_[values].count == 1 ? 0 : from.stride});
  }
  const Indexing region(element, in_buffer);
  values = graph_.view(values, {0, in_values});
  buffer->contents = graph_.write(buffer->contents, region, values);

  if (!buffer->pieces) return;
  buffer->pieces->emplace_back(region, values);
  buffer->covered += region.count();
  if (buffer->covered >= graph_[buffer->contents].count) forget_old_contents(*buffer);
}

// Two arrays that were filled piece by piece are then the same node, whatever the order of the pieces.
void Memory::forget_old_contents(Buffer& buffer) {
  std::vector<std::pair<Indexing, Id>> pieces = *std::exchange(buffer.pieces, std::nullopt);
  if (pieces.size() > kMostPieces) return;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (overlap(pieces[j].first, pieces[i].first).kind != Overlap::Kind::kOutside) return;
    }
  }
  std::ranges::sort(pieces, {}, [](const auto& piece) { return piece.first.offset(); });
  buffer.contents = graph_.constant(0, graph_[buffer.contents].count);
  for (const auto& [region, values] : pieces) buffer.contents = graph_.write(buffer.contents, region, values);
}

void Memory::copy(void* to, const void* from, std::size_t bytes,
                  const std::function<std::vector<double>(Id)>& to_host) {
  const bool is_from_host = address_of(from) < kFirstAddress;
  const bool is_to_host = address_of(to) < kFirstAddress;
  if (is_from_host && (is_to_host || !buffers_.contains(address_of(to)))) {
    throw OutOfReach{"it copies a tensor that is neither an argument nor made during the call"};
  }
  if (is_from_host) {
    const auto* first = static_cast<const std::byte*>(from);
    buffers_[address_of(to)].uploaded.assign(first, first + bytes);
    return;
  }
  const auto& [start, source] = *std::prev(buffers_.upper_bound(address_of(from)));
  if (!source.dtype) {
    if (!source.uploaded.empty()) {
      const std::byte* first = source.uploaded.data() + (address_of(from) - start);
      return is_to_host ? void(std::copy_n(first, bytes, static_cast<std::byte*>(to)))
                        : copy(to, first, bytes, to_host);
    }
    throw OutOfReach{"it copies a tensor that nothing has written"};
  }
  const DType dtype = *source.dtype;
  const auto count = static_cast<Count>(bytes / element_size(dtype));
  const Id values = read(from, dtype, {{count, 1}});
  if (is_to_host) {
    cpu::store(dtype, to, 1, to_host(values).data(), count);
  } else {
    write(to, dtype, {{count, 1}}, values);
  }
}

}  // namespace ad::detail::verify::structure
