// The element-wise formulas of the backends, in the graph's operations.
#pragma once

#include "backend/backend.h"
#include "term.h"

namespace ad::detail::verify::structure {

// The call's formula of the inputs that it takes. Rounding to a floating-point type is left out.
Term formula_of(const MapCall& call, const Term& a, const Term& b, const Term& c);

}  // namespace ad::detail::verify::structure
