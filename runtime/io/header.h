// The JSON header of a safetensors file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ad/safetensors.h"

namespace ad::detail {

// The format's own limit.
inline constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;

struct Header {
  struct Entry {
    std::string name;
    DType dtype = kFloat32;
    Shape shape;
    std::uint64_t begin = 0, end = 0;  // in the data that follows the header
  };

  std::vector<Entry> entries;  // in the order of their data
  Metadata metadata;
};

// Throws unless the entries cover `data_bytes` exactly, with no gap and no overlap.
Header parse_header(std::string_view text, std::uint64_t data_bytes);

// Padded, so that the data starts at a multiple of 8.
std::string print_header(const Header& header);

}  // namespace ad::detail
