// Stand-ins for functions of the standard library. Where a derivative flows through `std::name`, adtool
// differentiates the template `name` from here that takes the same arguments; elsewhere the real call stays.
// A method `Class::name` is `class_name` with the object first. Nothing else includes these files.
#pragma once

#include "ad/detail/models/algorithm.h"
#include "ad/detail/models/cmath.h"
#include "ad/detail/models/complex.h"
#include "ad/detail/models/containers.h"
#include "ad/detail/models/numeric.h"
#include "ad/detail/models/ordering.h"
