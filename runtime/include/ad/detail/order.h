// Where the algorithms that rearrange a range take each item from. They run the real algorithm on indices, so
// that ties and unspecified orders come out as they do in the model.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "ad/detail/arrangement.h"

namespace ad::detail {

template <class T, class... Test>
std::vector<std::size_t> order_after(Arrangement how, const std::vector<T>& items, std::ptrdiff_t middle,
                                     Test... test) {
  std::vector<std::size_t> order(items.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  const auto first = order.begin();
  const auto last = order.end();
  if constexpr (sizeof...(test) == 1 && (requires { test(items[0]); } && ...)) {
    const auto holds = [&](std::size_t i) -> bool { return (test(items[i]), ...); };
    if (how == Arrangement::kPartition) std::partition(first, last, holds);
    if (how == Arrangement::kStablePartition) std::stable_partition(first, last, holds);
  } else {
    const auto less = [&](std::size_t a, std::size_t b) -> bool {
      if constexpr (sizeof...(test) == 0) {
        return items[a] < items[b];
      } else {
        return (test(items[a], items[b]), ...);
      }
    };
    if (how == Arrangement::kSort) std::sort(first, last, less);
    if (how == Arrangement::kPartialSort) std::partial_sort(first, first + middle, last, less);
    if (how == Arrangement::kSelect) std::nth_element(first, first + middle, last, less);
    if (how == Arrangement::kMakeHeap) std::make_heap(first, last, less);
    if (how == Arrangement::kPushHeap) std::push_heap(first, last, less);
    if (how == Arrangement::kPopHeap) std::pop_heap(first, last, less);
    if (how == Arrangement::kSortHeap) std::sort_heap(first, last, less);
    // Breaking ties by position makes any sort stable.
    if (how == Arrangement::kStableSort)
      std::sort(first, last,
                [&](std::size_t a, std::size_t b) { return less(a, b) || (a < b && !less(b, a)); });
  }
  return order;
}

}  // namespace ad::detail
