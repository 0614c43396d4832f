// Loops shared among threads.
//
// No result may depend on how a loop is cut, so that the bits are the same for any number of threads.
#pragma once

#include <atomic>
#include <cstdint>

namespace ad::detail::cpu {

// About this many cheap element operations repay waking another thread.
inline constexpr std::int64_t kGrain = 1 << 14;

int max_threads();

// Less than max_threads(), and distinct among the calls of one loop's body.
struct Worker {
  int index;
};

void run_in_parallel(std::int64_t count, int threads, const void* body,
                     void (*call)(const void* body, std::int64_t begin, std::int64_t end, Worker worker));

// How many threads `count` items deserve, if each costs `cost` element operations.
inline int threads_for(std::int64_t count, std::int64_t cost) {
  const double deserved = static_cast<double>(count) * static_cast<double>(cost) / kGrain;
  if (count < 2 || deserved < 2) return 1;
  const std::int64_t most = count < max_threads() ? count : max_threads();
  return static_cast<int>(deserved < static_cast<double>(most) ? static_cast<std::int64_t>(deserved) : most);
}

// Calls `body(begin, end, worker)` on ranges that cover [0, count). The body must not throw.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t cost, const Body& body) {
  const int threads = threads_for(count, cost);
  if (threads == 1) return body(0, count, Worker{0});
  run_in_parallel(count, threads, &body,
                  [](const void* erased, std::int64_t begin, std::int64_t end, Worker worker) {
                    (*static_cast<const Body*>(erased))(begin, end, worker);
                  });
}

// Calls `body(task, worker)` for each task. A thread takes another when it is free, so a slow core delays
// little.
template <class Body>
void parallel_tasks(std::int64_t count, int threads, const Body& body) {
  std::atomic<std::int64_t> next = threads;
  parallel_for(threads, kGrain, [&](std::int64_t begin, std::int64_t end, Worker worker) {
    for (std::int64_t first = begin; first < end; ++first) {
      for (std::int64_t task = first; task<count; task = count> threads ? next++ : count) body(task, worker);
    }
  });
}

// Calls `body(i)` for each i in [0, count).
template <class Body>
void parallel_each(std::int64_t count, std::int64_t cost, const Body& body) {
  parallel_for(count, cost, [&](std::int64_t begin, std::int64_t end, Worker) {
    for (std::int64_t i = begin; i < end; ++i) body(i);
  });
}

constexpr std::int64_t divide_up(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

}  // namespace ad::detail::cpu
