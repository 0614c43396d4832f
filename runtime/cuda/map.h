// The fast paths of the element-wise kernel. Each returns false, having done nothing, if it does not apply.
#pragma once

#include "backend/backend.h"

namespace ad::detail::cuda {

// For float32 and the 16-bit types, when every array is dense or constant along the last dimension.
bool try_packed_map(const MapCall& call);

// For a copy whose input is dense along another dimension than its output.
bool try_transposed_copy(const MapCall& call);

inline int input_count(Formula formula) {
  return visit_formula(formula, [](auto functor) { return decltype(functor)::kInputs; });
}

inline Domain domain_of(Formula formula) {
  return visit_formula(formula, [](auto functor) { return decltype(functor)::kDomain; });
}

inline DType dtype_of_input(const MapCall& call, int input) {
  return input == 0 && domain_of(call.formula) == Domain::kSelect ? kBool : call.input_dtype;
}

}  // namespace ad::detail::cuda
