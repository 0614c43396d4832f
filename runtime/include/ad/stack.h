// The stack on which a forward pass leaves the values of each loop iteration for the backward pass.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace ad {

// How often `for (i = first; i < bound; i += stride)` runs.
template <class T, class U, class S = int>
constexpr std::size_t trip_count(T first, U bound, S stride = 1) {
  using Wide = decltype(first + bound);
  const auto from = static_cast<Wide>(first);
  const auto to = static_cast<Wide>(bound);
  if (to <= from) return 0;
  return (static_cast<std::size_t>(to) - static_cast<std::size_t>(from) - 1) /
             static_cast<std::size_t>(stride) +
         1;
}

#ifndef __ADTOOL__  // it reads <ad/detail/models/saved.h>

// All pushes come before all pops. An item never moves, even when the stack does, and lives until the
// stack is cleared. T may be incomplete where the stack is declared.
template <class T>
class Stack {
 public:
  Stack() = default;
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;
  Stack(Stack&& other) noexcept { swap(other); }
  Stack& operator=(Stack&& other) noexcept {
    Stack(std::move(other)).swap(*this);
    return *this;
  }
  ~Stack() {
    if (last_ != nullptr) last_->release(last_, pushed_to_);
  }

  // Makes room for `count` more items in one piece.
  void reserve(std::size_t count) {
    if (static_cast<std::size_t>(limit_ - pushed_to_) < count) [[unlikely]]
      grow(count);
  }

  // Starts afresh, and keeps the newest piece of memory.
  void clear() {
    if (last_ == nullptr) return;
    if (last_->previous != nullptr) release(last_->previous, last_->previous->end);
    destroy(last_->begin, pushed_to_);
    last_->previous = nullptr;
    current_ = last_;
    top_ = pushed_to_ = last_->begin;
  }

  // Items are default-initialised, so plain numbers hold no value yet.
  T& push() { return *push(1); }
  T& pop() { return *pop(1); }

  // `count` adjacent items, which one pop of the same count returns.
  T* push(std::size_t count) {
    reserve(count);
    T* items = pushed_to_;
    if constexpr (std::is_trivially_destructible_v<T>) {
      for (std::size_t i = 0; i < count; ++i) ::new (static_cast<void*>(items + i)) T;
    } else {
      for (; pushed_to_ != items + count; ++pushed_to_) ::new (static_cast<void*>(pushed_to_)) T;
    }
    top_ = pushed_to_ = items + count;
    return items;
  }

  T* pop(std::size_t count) {
    if (count == 0) return top_;
    while (top_ == current_->begin) [[unlikely]] {
      current_ = current_->previous;
      top_ = current_->end;
    }
    return top_ -= count;
  }

 private:
  struct Chunk {
    T* begin;
    T* end;
    std::size_t capacity;
    Chunk* previous;
    // Were the destructor to name it, stacks inside stacks would nest templates past the compilers' limit.
    void (*release)(Chunk* last, T* end);
  };

  // The standard library's templates would make each kind of item several times as slow to compile.
  static void destroy(T* begin, T* end) {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (T* item = begin; item != end; ++item) item->~T();
    }
  }

  static void release(Chunk* last, T* end) {
    while (last != nullptr) {
      destroy(last->begin, end);
      Chunk* previous = last->previous;
      ::operator delete(last);
      last = previous;
      if (last != nullptr) end = last->end;
    }
  }

  // Growth stops at a size where the allocator's cost no longer shows.
  static constexpr std::size_t kFirstBytes = 256;
  static constexpr std::size_t kLargestBytes = std::size_t{16} << 20;

  void grow(std::size_t count) {
    const std::size_t bytes =
        last_ != nullptr ? std::min(4 * last_->capacity * sizeof(T), kLargestBytes) : kFirstBytes;
    const std::size_t capacity = std::max(count, bytes / sizeof(T));
    if (capacity > PTRDIFF_MAX / sizeof(T)) throw std::bad_alloc();
    std::size_t space = capacity * sizeof(T) + alignof(T);
    void* memory = ::operator new(sizeof(Chunk) + space);
    void* items = static_cast<Chunk*>(memory) + 1;
    T* begin = static_cast<T*>(std::align(alignof(T), capacity * sizeof(T), items, space));
    if (last_ != nullptr) {
      last_->end = pushed_to_;
    }
    current_ = last_ = ::new (memory) Chunk{begin, nullptr, capacity, last_, release};
    pushed_to_ = last_->begin;
    limit_ = pushed_to_ + capacity;
  }

  void swap(Stack& other) noexcept {
    exchange(last_, other.last_);
    exchange(current_, other.current_);
    exchange(top_, other.top_);
    exchange(pushed_to_, other.pushed_to_);
    exchange(limit_, other.limit_);
  }

  template <class Pointer>
  static void exchange(Pointer& a, Pointer& b) noexcept {
    Pointer old = a;
    a = b;
    b = old;
  }

  Chunk* last_ = nullptr;
  Chunk* current_ = nullptr;  // holds `top_`
  T* top_ = nullptr;
  T* pushed_to_ = nullptr;
  T* limit_ = nullptr;
};

#endif

}  // namespace ad
