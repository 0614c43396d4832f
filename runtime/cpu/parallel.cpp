#include "cpu/parallel.h"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ad::detail::cpu {

#ifdef _OPENMP

int max_threads() {
  return omp_get_max_threads();
}

void run_in_parallel(std::int64_t count, int threads, const void* body,
                     void (*call)(const void* body, std::int64_t begin, std::int64_t end, Worker worker)) {
  // The whole team always starts, since GCC's OpenMP ends the threads that a smaller team leaves out.
#pragma omp parallel
  {
    const int team = threads < omp_get_num_threads() ? threads : omp_get_num_threads();
    const int index = omp_get_thread_num();
    if (index < team) call(body, count * index / team, count * (index + 1) / team, Worker{index});
  }
}

#else

int max_threads() {
  return 1;
}

void run_in_parallel(std::int64_t count, int /*threads*/, const void* body,
                     void (*call)(const void* body, std::int64_t begin, std::int64_t end, Worker worker)) {
  call(body, 0, count, Worker{0});
}

#endif

}  // namespace ad::detail::cpu
