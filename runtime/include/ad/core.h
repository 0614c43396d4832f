// All that generated code needs for plain C++. There is nothing to link.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numbers>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ad/adjoint.h"
#include "ad/annotations.h"
#include "ad/detail/callable.h"
#include "ad/detail/order.h"
#include "ad/fields.h"
#include "ad/objects.h"
#include "ad/row.h"
#include "ad/scratch.h"
#include "ad/special.h"
#include "ad/stack.h"

#ifdef __ADTOOL__
#include "ad/detail/models/saved.h"
#endif
