// What the backward pass of an OpenMP loop uses where its iterations add to the same memory. Without OpenMP,
// all of it runs on the one thread.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "ad/adjoint.h"

// A program may mix files that are built with and without OpenMP, so the two get different symbols.
#ifdef _OPENMP
#include <omp.h>
#define AD_DETAIL_TEAM with_openmp
#define AD_DETAIL_OMP(directive) _Pragma(#directive)
#else
#define AD_DETAIL_TEAM without_openmp
#define AD_DETAIL_OMP(directive)
#endif

namespace ad {

namespace detail {

struct Bytes {
  std::uintptr_t begin = 0, end = 0;

  [[nodiscard]] bool meets(const Bytes& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

template <class T>
concept Contiguous = std::is_trivially_copyable_v<T> || requires(const T& vector) {
  requires std::is_trivially_copyable_v<std::remove_pointer_t<decltype(vector.data())>>;
};

template <class T>
Bytes bytes_at(const T* pointer, std::ptrdiff_t first, std::ptrdiff_t bound) {
  const auto start = reinterpret_cast<std::uintptr_t>(pointer);
  return {start + static_cast<std::uintptr_t>(first) * sizeof(T),
          start + static_cast<std::uintptr_t>(std::max(first, bound)) * sizeof(T)};
}

template <Contiguous T>
Bytes bytes_of(const T& object) {
  if constexpr (std::is_same_v<T, Bytes>) {
    return object;
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    return bytes_at(std::addressof(object), 0, 1);
  } else {
    return bytes_at(object.data(), 0, std::ssize(object));
  }
}

template <class T>
void list_bytes(const T& object, std::vector<Bytes>& list) {
  if constexpr (Contiguous<T>) {
    if (const Bytes own = bytes_of(object); own.begin != own.end) list.push_back(own);
  } else if constexpr (HasFields<T>) {
    Fields<T>::parameters([&](const char*, const auto& part) { list_bytes(part, list); }, object);
  } else if constexpr (Optional<T>) {
    if (object) list_bytes(*object, list);
  } else if constexpr (Indexable<T>) {
    for (const auto& part : object) list_bytes(part, list);
  } else if constexpr (TupleLike<T>) {
    std::apply([&](const auto&... parts) { (list_bytes(parts, list), ...); }, object);
  }
}

template <class T>
void add_sum(T& adjoint, const T& sum) {
  if constexpr (std::is_floating_point_v<T>) {
    adjoint += sum;
  } else {
    ad::accumulate(adjoint, sum);
  }
}

inline namespace AD_DETAIL_TEAM {

struct Team {
#ifdef _OPENMP
  int size = omp_get_num_threads(), thread = omp_get_thread_num();
#else
  int size = 1, thread = 0;
#endif

  static void wait() { AD_DETAIL_OMP(omp barrier) }

  // Always in the same order, so that a sum comes out the same in each run.
  template <class Work>
  void one_by_one(const Work& work) const {
    AD_DETAIL_OMP(omp for ordered schedule(static, 1))
    for (int turn = 0; turn < size; ++turn) {
      AD_DETAIL_OMP(omp ordered)
      work();
    }
  }
};

}  // namespace AD_DETAIL_TEAM
}  // namespace detail

// The elements [first, bound) behind a pointer, for `apart`.
template <class T, class First, class Bound>
detail::Bytes range(const T* pointer, First first, Bound bound) {
  return detail::bytes_at(pointer, static_cast<std::ptrdiff_t>(first), static_cast<std::ptrdiff_t>(bound));
}

template <class... Indices>
std::ptrdiff_t lowest(Indices... indices) {
  return std::min({static_cast<std::ptrdiff_t>(indices)...});
}

template <class... Indices>
std::ptrdiff_t highest(Indices... indices) {
  return std::max({static_cast<std::ptrdiff_t>(indices)...});
}

// Whether no two of the adjoints and ranges share memory.
template <class... Adjoints>
bool apart(const Adjoints&... adjoints) {
  if constexpr ((detail::Contiguous<Adjoints> && ...)) {
    const std::array<detail::Bytes, sizeof...(Adjoints)> all = {detail::bytes_of(adjoints)...};
    bool meet = false;
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::size_t k = 0; k < i; ++k) meet |= all[i].meets(all[k]);
    }
    return !meet;
  } else {
    std::vector<detail::Bytes> all;
    (detail::list_bytes(adjoints, all), ...);
    std::ranges::sort(all, {}, &detail::Bytes::begin);
    return std::ranges::adjacent_find(all, &detail::Bytes::meets) == all.end();
  }
}

inline namespace AD_DETAIL_TEAM {

// One thread's terms of an adjoint. Each thread of a parallel region makes one, adds to `own()`, and calls
// `merge()` after the loop. A lone thread adds to the adjoint itself.
template <class T>
class ThreadSum {
 public:
  explicit ThreadSum(T& adjoint) : adjoint_(adjoint) {
    if (team_.size == 1) return;
    if constexpr (std::is_array_v<T>) {
      copy_ = std::make_unique<Copy>();
    } else {
      copy_ = std::make_unique<Copy>(Copy{adjoint});
    }
    ad::clear(copy_->value);
    detail::Team::wait();
  }

  T& own() { return copy_ ? copy_->value : adjoint_; }

  void merge() {
    if (copy_) team_.one_by_one([&] { detail::add_sum(adjoint_, copy_->value); });
  }

 private:
  struct alignas(64) Copy {  // a cache line of its own
    T value;
  };

  detail::Team team_;
  T& adjoint_;
  std::unique_ptr<Copy> copy_;
};

// The same for the elements [first, bound) behind a pointer. Those that got no term need not exist.
template <class T>
class ThreadSum<T*> {
 public:
  template <class First, class Bound>
  ThreadSum(T* adjoint, First first, Bound bound)
      : adjoint_(adjoint), first_(static_cast<std::ptrdiff_t>(first)) {
    const std::ptrdiff_t length = std::max(static_cast<std::ptrdiff_t>(bound) - first_, std::ptrdiff_t{1});
    if (team_.size > 1) terms_.assign(static_cast<std::size_t>(length), ad::zero<T>());
  }

  T* own() { return team_.size > 1 ? terms_.data() - first_ : adjoint_; }

  void merge() {
    if (team_.size == 1) return;
    const T none = ad::zero<T>();
    team_.one_by_one([&] {
      for (std::ptrdiff_t i = 0; i < std::ssize(terms_); ++i) {
        const T& sum = terms_.data()[i];
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bytes are what tells an unused element
        if (std::memcmp(&sum, &none, sizeof(T)) != 0) detail::add_sum(adjoint_[first_ + i], sum);
      }
    });
  }

 private:
  detail::Team team_;
  T* adjoint_;
  std::ptrdiff_t first_;
  std::vector<T> terms_;
};

// Shares out [first, bound) among the threads of a parallel region, so that iterations at most `reach` apart
// never run at once. Each thread takes one stretch, and leaves its last iterations for a second turn.
template <class Index>
class Turns {
 public:
  template <class First, class Bound>
  Turns(First from, Bound to, int reach) : first(static_cast<Index>(from)), bound(first) {
    const detail::Team team;
    const std::ptrdiff_t count = static_cast<std::ptrdiff_t>(to) - static_cast<std::ptrdiff_t>(from);
    const std::ptrdiff_t stretches = std::clamp<std::ptrdiff_t>(count / 2 / reach, 1, team.size);
    const auto start_of = [&](std::ptrdiff_t stretch) {
      return static_cast<Index>(static_cast<std::ptrdiff_t>(from) + count / stretches * stretch +
                                std::min(stretch, count % stretches));
    };
    middle_ = end_ = bound;
    if (count <= 0 || team.thread >= stretches) return;
    bound = start_of(team.thread);
    end_ = start_of(team.thread + 1);
    middle_ = team.thread + 1 < stretches ? end_ - static_cast<Index>(reach) : end_;
  }

  // Waits for the other threads to finish their turn. Returns whether there is another.
  bool next() {
    if (turn_ > 0) detail::Team::wait();
    first = bound;
    bound = turn_ == 0 ? middle_ : end_;
    return ++turn_ <= 2;
  }

  Index first, bound;  // of this turn

 private:
  Index middle_ = 0, end_ = 0;
  int turn_ = 0;
};

}  // namespace AD_DETAIL_TEAM
}  // namespace ad

#undef AD_DETAIL_TEAM
#undef AD_DETAIL_OMP
