// The memory of a captured run: addresses behind which there are expressions in place of bytes.
#pragma once

#include <map>
#include <optional>

#include "ad/dtype.h"
#include "term.h"

namespace ad::detail::verify::structure {

// Strides count elements. What cannot be followed throws OutOfReach.
class Memory {
 public:
  // With `sees_host`, an address that is not from here is the host's, and may be read.
  Memory(Graph& graph, bool sees_host) : graph_(graph), sees_host_(sees_host) {}

  // No processor can read or write at the result, and it is never given out again.
  void* allocate(std::size_t bytes);
  void release(const void* data);

  Id read(const void* data, DType dtype, const std::vector<Mode>& modes);
  void write(void* data, DType dtype, const std::vector<Mode>& modes, Id values);
  // Between two devices, or from or to the host. `to_host` gives the numbers of an array that has no symbols.
  void copy(void* to, const void* from, std::size_t bytes,
            const std::function<std::vector<double>(Id)>& to_host);

  // All of the allocation around an address, or kNoId.
  [[nodiscard]] Id whole(const void* data) const;

 private:
  struct Buffer {
    std::size_t bytes = 0;
    std::optional<DType> dtype = {};  // known from its first use
    Id contents = kNoId;
    std::vector<std::byte> uploaded = {};  // until then
    // The writes so far, while a part may still be as it was allocated.
    std::optional<std::vector<std::pair<Indexing, Id>>> pieces = {};
    Count covered = 0;
  };

  // Null for an address that is not from here. Sets `element` to its place in the buffer.
  Buffer* open(const void* data, DType dtype, Count& element);
  void forget_old_contents(Buffer& buffer);

  Graph& graph_;
  bool sees_host_;
  std::map<std::uintptr_t, Buffer> buffers_;
  std::uintptr_t next_ = kFirstAddress;

  static constexpr std::uintptr_t kFirstAddress = std::uintptr_t{1} << 62;
};

}  // namespace ad::detail::verify::structure
