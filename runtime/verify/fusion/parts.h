// Finds one's way among the parts of a fusion's call.
#pragma once

#include <string>
#include <vector>

#include "ad/detail/verify/fusion_parts.h"

namespace ad::detail::verify {

// Without a leading `::`.
std::string printed_name(const char* name);

// The handle that a Tensor is or that an Adjoint refers to. Null for `ad::unused` and for any other part.
Tensor* handle_of(const FusionPart& part);

// The first of that name, or null.
const FusionPart* find_part(const std::vector<FusionPart>& parts, const std::string& name);

// Whether the part is the parameter of that name, or lies inside it.
bool is_within(const FusionPart& part, const std::string& parameter);

}  // namespace ad::detail::verify
