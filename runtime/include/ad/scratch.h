// Holds the tangents of what a model allocates, until the outermost call in forward mode returns.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ad/adjoint.h"

namespace ad {

class Scratch {
 public:
  Scratch() : outer_(innermost()) { innermost() = this; }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { innermost() = outer_; }

  template <class T>
  static T* zeros(std::size_t count) {
    std::shared_ptr<T[]> items(new T[count]());
    for (std::size_t i = 0; i < count; ++i) ad::clear(items[static_cast<std::ptrdiff_t>(i)]);
    Scratch* outermost = innermost();
    while (outermost->outer_ != nullptr) outermost = outermost->outer_;
    outermost->held_.emplace_back(items, items.get());
    return items.get();
  }

 private:
  static Scratch*& innermost() {
    thread_local Scratch* scratch = nullptr;
    return scratch;
  }

  Scratch* outer_;
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace ad
