// What each iteration of a reversed stencil owes its neighbours, for a second loop to gather.
#pragma once

#include <cstddef>
#include <memory>

namespace ad {

#ifndef __ADTOOL__  // it reads <ad/detail/models/saved.h>

template <class T>
class Row {
 public:
  // Makes room for the indices in [first, bound), which hold no value yet, and for `margin` zeros on each
  // side.
  template <class First, class Bound>
  void cover(First first, Bound bound, std::ptrdiff_t margin) {
    const std::ptrdiff_t distance = static_cast<std::ptrdiff_t>(bound) - static_cast<std::ptrdiff_t>(first);
    const std::ptrdiff_t length = (distance > 0 ? distance : 0) + 2 * margin;
    if (length > capacity_) {
      items_ = std::make_unique_for_overwrite<T[]>(static_cast<std::size_t>(length));
      capacity_ = length;
    }
    start_ = static_cast<std::ptrdiff_t>(first) - margin;
    for (std::ptrdiff_t i = 0; i < margin; ++i) items_.get()[i] = items_.get()[length - 1 - i] = 0;
  }

  template <class Index>
  T& operator[](Index index) {
    return items_.get()[static_cast<std::ptrdiff_t>(index) - start_];
  }

 private:
  std::unique_ptr<T[]> items_;
  std::ptrdiff_t capacity_ = 0, start_ = 0;
};

#endif

}  // namespace ad
