// ad::Stack and ad::Row as adtool reads them, so that it can differentiate its own output. The output of that
// run has its own copies of these classes, and of the structs and functions that use them.
#pragma once

#include <cstddef>
#include <vector>

#include "ad/annotations.h"
#include "ad/scratch.h"

namespace ad {

// It has no vector, since adtool follows none that grows inside an object on the heap.
template <class T>
struct AD_DETAIL_ANNOTATE("ad.redefined") Stack {
  void reserve(std::size_t /*count*/) {}
  void clear() { top = 0; }

  T& push() { return *push(1); }
  T& pop() { return *pop(1); }

  T* push(std::size_t count) {
    if (top == capacity) {
      capacity = 2 * capacity + 1;
      T** more = arena.zeros<T*>(capacity);
      for (std::size_t i = 0; i < top; ++i) more[i] = pushes[i];
      pushes = more;
    }
    T* items = arena.zeros<T>(count);
    pushes[top] = items;
    ++top;
    return items;
  }

  T* pop(std::size_t /*count*/) {
    --top;
    return pushes[top];
  }

  T** pushes = nullptr;
  std::size_t top = 0, capacity = 0;
  detail::Arena arena;
};

template <class T>
struct AD_DETAIL_ANNOTATE("ad.redefined") Row {
  void cover(std::ptrdiff_t first, std::ptrdiff_t bound, std::ptrdiff_t margin) {
    items.assign(static_cast<std::size_t>((bound > first ? bound - first : 0) + 2 * margin), 0);
    start = first - margin;
  }

  T& operator[](std::ptrdiff_t index) { return items[static_cast<std::size_t>(index - start)]; }

  std::vector<T> items;
  std::ptrdiff_t start = 0;
};

}  // namespace ad
