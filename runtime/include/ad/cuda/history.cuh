// What one thread keeps of the iterations of a loop, where the backward kernel cannot work it out again.
#pragma once

#include <cstdlib>

#include "ad/cuda/threads.cuh"

namespace ad::detail::threads {

template <class First, class... Rest>
struct State {
  First first;
  State<Rest...> rest;

  __device__ void set(const First& one, const Rest&... others) {
    ad::cuda::assign(first, one);
    rest.set(others...);
  }
  __device__ void get(First& one, Rest&... others) const {
    ad::cuda::assign(one, first);
    rest.get(others...);
  }
};

template <class Last>
struct State<Last> {
  Last last;

  __device__ void set(const Last& value) { ad::cuda::assign(last, value); }
  __device__ void get(Last& value) const { ad::cuda::assign(value, last); }
};

}  // namespace ad::detail::threads

namespace ad::cuda {

// The variables at the start of each of at most kTrips iterations. An unrolled loop has it in registers.
template <int kTrips, class... Values>
class Trail {
 public:
  __device__ void record(int trip, const Values&... values) { states_[trip].set(values...); }
  __device__ void rewind(int trip, Values&... values) const { states_[trip].get(values...); }

 private:
  detail::threads::State<Values...> states_[kTrips];
};

// The same for a loop of unknown length, in fixed memory: it has the latest 16 of all iterations, of every
// 16th, of every 256th and so on. Going back over n iterations runs each about log16(n) times.
template <class... Values>
class History {
 public:
  __device__ void record(int trip, const Values&... values) {
    if (trip >> (kBits * kLevels) != 0) detail::threads::fail("History", "a loop ran more than 2^24 times");
    for (int level = 0; level < kLevels; ++level, trip >>= kBits) {
      states_[level][trip & kMask].set(values...);
      if ((trip & kMask) != 0) break;
    }
  }

  // For each trip from the last to the first. It restores an iteration up to that one, and returns which. The
  // caller runs those in between again, and records the start of each next one.
  __device__ int rewind(int trip, Values&... values) {
    int level = 0;
    while (level + 1 < kLevels && ((trip >> (kBits * level)) & kMask) == kMask) ++level;
    const int index = trip >> (kBits * level);
    states_[level][index & kMask].get(values...);
    if (level > 0) record(index << (kBits * level), values...);
    return index << (kBits * level);
  }

 private:
  static constexpr int kBits = 4, kLevels = 6, kMask = (1 << kBits) - 1;

  detail::threads::State<Values...> states_[kLevels][kMask + 1];
};

// What a loop read from memory that was overwritten later. Past 32 iterations it moves to the device's heap.
template <class T>
class Log {
 public:
  __device__ Log() {}  // NOLINT(modernize-use-equals-default): nvcc would drop the __device__
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  __device__ ~Log() {
    if (far_ != nullptr) free(far_);
  }

  __device__ T& operator[](int step) {
    if (step < kNear) return near_[step];
    if (step - kNear >= capacity_) grow(2 * step);
    return far_[step - kNear];
  }

 private:
  static constexpr int kNear = 32;

  __device__ void grow(int capacity) {
    void* larger = malloc(capacity * sizeof(T));
    if (larger == nullptr)
      detail::threads::fail("Log", "the device's heap is full; raise cudaLimitMallocHeapSize");
    if (far_ != nullptr) {
      memcpy(larger, far_, capacity_ * sizeof(T));
      free(far_);
    }
    far_ = static_cast<T*>(larger);
    capacity_ = capacity;
  }

  T near_[kNear];
  T* far_ = nullptr;
  int capacity_ = 0;
};

}  // namespace ad::cuda
