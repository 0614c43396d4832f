// Reads a map's input that lies across the output, a square of whole cache lines at a time.
#pragma once

#include "backend/backend.h"

namespace ad::detail::cpu {

// Whether the input is large, and is contiguous along another dimension than the last.
bool lies_across(const MapCall& call, int input);

// Copies such an input to an array whose last stride is 1.
void copy_across(const MapCall& call, int input, std::size_t element_bytes, void* to,
                 const std::int64_t* strides);

}  // namespace ad::detail::cpu
