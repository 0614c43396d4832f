// Holds the tangents of what a model allocates, until the outermost call in forward mode returns.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ad/adjoint.h"

namespace ad {

namespace detail {

// Memory that lives as long as the arena or a copy of it.
class Arena {
 public:
  template <class T>
  T* zeros(std::size_t count) {
    T* items = new T[count]();
    held_.push_back(std::shared_ptr<const void>(items, std::default_delete<T[]>()));
    for (std::size_t i = 0; i < count; ++i) ad::clear(items[i]);
    return items;
  }

 private:
  std::vector<std::shared_ptr<const void>> held_;
};

}  // namespace detail

class Scratch {
 public:
  Scratch() : outer_(innermost()) { innermost() = this; }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { innermost() = outer_; }

  template <class T>
  static T* zeros(std::size_t count) {
    Scratch* outermost = innermost();
    while (outermost->outer_ != nullptr) outermost = outermost->outer_;
    return outermost->arena_.zeros<T>(count);
  }

 private:
  static Scratch*& innermost() {
    thread_local Scratch* scratch = nullptr;
    return scratch;
  }

  Scratch* outer_;
  detail::Arena arena_;
};

}  // namespace ad
