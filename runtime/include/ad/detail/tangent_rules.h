// The tangent rules of the tensor operators. Only adtool reads them, and only for forward mode, and it writes
// the rules that a model uses into the output. They consist of differentiable operators, so that they can be
// differentiated in turn. A tangent has the shape and dtype of its value, or is empty for zero.
#pragma once

#include "ad/detail/tangents/arithmetic.h"
#include "ad/detail/tangents/attention.h"
#include "ad/detail/tangents/elementwise.h"
#include "ad/detail/tangents/layout.h"
#include "ad/detail/tangents/network.h"
#include "ad/detail/tangents/reduce.h"
