// Stand-ins for the algorithms that rearrange, compare and search. See library_models.h.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <utility>
#include <vector>

#include "ad/detail/arrangement.h"
#include "ad/detail/models/algorithm.h"

namespace ad::detail::library_models {

template <class It>
void reverse(It first, It last) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count / 2; ++i) std::swap(first[i], first[count - 1 - i]);
}

template <class It>
It rotate(It first, It middle, It last) {
  const std::ptrdiff_t count = last - first;
  const std::ptrdiff_t shift = middle - first;
  const std::vector<Item<It>> old(first, last);
  for (std::ptrdiff_t i = 0; i < count; ++i) first[i] = old[(i + shift) % count];
  return first + (count - shift);
}

template <class It, class Out>
Out rotate_copy(It first, It middle, It last, Out out) {
  const std::ptrdiff_t count = last - first;
  const std::ptrdiff_t shift = middle - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out[i] = first[(i + shift) % count];
  return out + count;
}

template <class It>
It shift_left(It first, It last, std::ptrdiff_t shift) {
  const std::ptrdiff_t kept = shift < last - first ? last - first - shift : 0;
  for (std::ptrdiff_t i = 0; i < kept; ++i) first[i] = first[i + shift];
  return first + kept;
}

template <class It>
It shift_right(It first, It last, std::ptrdiff_t shift) {
  const std::ptrdiff_t kept = shift < last - first ? last - first - shift : 0;
  for (std::ptrdiff_t i = kept - 1; i >= 0; --i) first[i + shift] = first[i];
  return last - kept;
}

template <class It, class... Test>
void arrange(Arrangement how, It first, It last, std::ptrdiff_t middle, Test... test) {
  const std::ptrdiff_t count = last - first;
  const std::vector<Item<It>> old(first, last);
  const std::vector<std::size_t> order = order_after(how, old, middle, test...);
  for (std::ptrdiff_t i = 0; i < count; ++i) first[i] = old[order[i]];
}

template <class It, class... Less>
void sort(It first, It last, Less... less) {
  library_models::arrange(Arrangement::kSort, first, last, 0, less...);
}

template <class It, class... Less>
void stable_sort(It first, It last, Less... less) {
  library_models::arrange(Arrangement::kStableSort, first, last, 0, less...);
}

template <class It, class... Less>
void partial_sort(It first, It middle, It last, Less... less) {
  library_models::arrange(Arrangement::kPartialSort, first, last, middle - first, less...);
}

template <class It, class... Less>
void nth_element(It first, It middle, It last, Less... less) {
  library_models::arrange(Arrangement::kSelect, first, last, middle - first, less...);
}

template <class It, class... Less>
void make_heap(It first, It last, Less... less) {
  library_models::arrange(Arrangement::kMakeHeap, first, last, 0, less...);
}

template <class It, class... Less>
void push_heap(It first, It last, Less... less) {
  library_models::arrange(Arrangement::kPushHeap, first, last, 0, less...);
}

template <class It, class... Less>
void pop_heap(It first, It last, Less... less) {
  library_models::arrange(Arrangement::kPopHeap, first, last, 0, less...);
}

template <class It, class... Less>
void sort_heap(It first, It last, Less... less) {
  library_models::arrange(Arrangement::kSortHeap, first, last, 0, less...);
}

template <class It, class Test>
std::ptrdiff_t count_if(It first, It last, Test test) {
  std::ptrdiff_t found = 0;
  for (std::ptrdiff_t i = 0; i < last - first; ++i) found += test(first[i]) ? 1 : 0;
  return found;
}

template <class It, class Test>
It partition(It first, It last, Test test) {
  library_models::arrange(Arrangement::kPartition, first, last, 0, test);
  return first + library_models::count_if(first, last, test);
}

template <class It, class Test>
It stable_partition(It first, It last, Test test) {
  library_models::arrange(Arrangement::kStablePartition, first, last, 0, test);
  return first + library_models::count_if(first, last, test);
}

template <class It, class Test>
It remove_if(It first, It last, Test test) {
  const std::ptrdiff_t count = last - first;
  std::ptrdiff_t kept = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (!test(first[i])) first[kept++] = first[i];
  }
  return first + kept;
}

template <class It, class T>
It remove(It first, It last, const T& value) {
  return library_models::remove_if(first, last, [value](const Item<It>& item) { return item == value; });
}

template <class It, class Same>
It unique(It first, It last, Same same) {
  const std::ptrdiff_t count = last - first;
  std::ptrdiff_t kept = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (kept == 0 || !same(first[kept - 1], first[i])) first[kept++] = first[i];
  }
  return first + kept;
}

template <class It>
It unique(It first, It last) {
  return library_models::unique(first, last, [](const Item<It>& a, const Item<It>& b) { return a == b; });
}

template <class T, class... Less>
bool is_before(const T& a, const T& b, Less&... less) {
  if constexpr (sizeof...(less) == 0) {
    return a < b;
  } else {
    return (less(a, b), ...);
  }
}

template <class It, class Other, class Out, class... Less>
Out merge(It first, It last, Other other, Other other_last, Out out, Less... less) {
  const std::ptrdiff_t count = last - first;
  const std::ptrdiff_t total = count + (other_last - other);
  std::ptrdiff_t taken = 0;
  for (std::ptrdiff_t i = 0; i < total; ++i) {
    const bool is_other =
        taken == count ||
        (i - taken < total - count && library_models::is_before(other[i - taken], first[taken], less...));
    if (is_other) {
      out[i] = other[i - taken];
    } else {
      out[i] = first[taken++];
    }
  }
  return out + total;
}

// adtool keeps the real call of a search, unless it runs backwards or through a callable that may have
// effects.

template <class It, class... Less>
It max_element(It first, It last, Less... less) {
  std::ptrdiff_t best = 0;
  for (std::ptrdiff_t i = 1; i < last - first; ++i) {
    if (library_models::is_before(first[best], first[i], less...)) best = i;
  }
  return first + best;
}

template <class It, class... Less>
It min_element(It first, It last, Less... less) {
  std::ptrdiff_t best = 0;
  for (std::ptrdiff_t i = 1; i < last - first; ++i) {
    if (library_models::is_before(first[i], first[best], less...)) best = i;
  }
  return first + best;
}

template <class It, class... Less>
std::pair<It, It> minmax_element(It first, It last, Less... less) {
  std::ptrdiff_t low = 0;
  std::ptrdiff_t high = 0;
  for (std::ptrdiff_t i = 1; i < last - first; ++i) {
    if (library_models::is_before(first[i], first[low], less...)) low = i;
    if (!library_models::is_before(first[i], first[high], less...)) high = i;
  }
  return {first + low, first + high};
}

template <class It, class Test>
It find_if(It first, It last, Test test) {
  std::ptrdiff_t i = 0;
  while (i < last - first && !test(first[i])) ++i;
  return first + i;
}

template <class T, class... Less>
const T& max(const T& a, const T& b, Less... less) {
  return library_models::is_before(a, b, less...) ? b : a;
}

template <class T, class... Less>
const T& min(const T& a, const T& b, Less... less) {
  return library_models::is_before(b, a, less...) ? b : a;
}

template <class T>
std::pair<T, T> minmax(std::initializer_list<T> items) {
  const auto [low, high] = library_models::minmax_element(items.begin(), items.end());
  return {*low, *high};
}

template <class T>
T max(std::initializer_list<T> items) {
  T best = *items.begin();
  for (const T& item : items) {
    if (best < item) best = item;
  }
  return best;
}

template <class T>
T min(std::initializer_list<T> items) {
  T best = *items.begin();
  for (const T& item : items) {
    if (item < best) best = item;
  }
  return best;
}

template <class T>
std::pair<const T&, const T&> minmax(const T& a, const T& b) {
  if (b < a) return {b, a};
  return {a, b};
}

}  // namespace ad::detail::library_models
