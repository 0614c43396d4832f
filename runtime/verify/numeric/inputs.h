// An example's tensors as a list that can be changed, and put to the reference.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ad/tensor.h"
#include "verify/subject.h"

namespace ad::detail::verify {

// In the order of `Subject::inputs`, with an empty tensor for what is none.
using Inputs = std::vector<Tensor>;

// Empty unless the leaf is a tensor.
Tensor tensor_in(const Leaf& leaf);
Inputs inputs_of(const Subject& subject);
Inputs on_host(Inputs inputs);
Tensor with_values(const Tensor& like, const Values& values);

// `example` with other tensors, each on the device of the one that it replaces. Throws if the reference does.
Subject with_inputs(const Subject& example, const Inputs& inputs, const std::string& variation);

// Whether the reference ends, without NaN, on `inputs` of the host, and `afterwards` then holds. It runs in
// another process, since nothing promises that it survives them.
bool reference_accepts(const Subject& example, const Inputs& inputs,
                       const std::function<bool()>& afterwards = nullptr);

}  // namespace ad::detail::verify
