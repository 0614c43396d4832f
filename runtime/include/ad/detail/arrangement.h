// Declares what order.h defines, whose own includes would slow every run of adtool.
#pragma once

#include <cstddef>
#include <vector>

#include "ad/annotations.h"

namespace ad::detail {

enum class Arrangement : unsigned char {
  kSort,
  kStableSort,
  kPartialSort,
  kSelect,
  kMakeHeap,
  kPushHeap,
  kPopHeap,
  kSortHeap,
  kPartition,
  kStablePartition
};

template <class T, class... Test>
AD_CONST std::vector<std::size_t> order_after(Arrangement how, const std::vector<T>& items,
                                              std::ptrdiff_t middle, Test... test);

}  // namespace ad::detail
