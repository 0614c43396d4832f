// The hook that `adtool bench` puts at the start of each function. Only the profiler's build has it.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ad/detail/verify/branch.h"

#ifdef ADTOOL_PROFILE
#define AD_DETAIL_PROFILE(function) const ::ad::detail::bench::Frame ad_detail_frame(function);
#else
#define AD_DETAIL_PROFILE(function)
#endif

namespace ad::detail::bench {

struct Counter {
  std::uint64_t calls = 0;
  bool is_timed = true;
};

// One for each function, on the thread that runs a step and while it does. Otherwise null.
inline thread_local Counter* counters = nullptr;

void enter_function(int function);
void leave_function() noexcept;

class Frame {
 public:
  AD_DETAIL_ANYWHERE constexpr explicit Frame([[maybe_unused]] int function) {
#ifndef __CUDA_ARCH__
    if (std::is_constant_evaluated() || counters == nullptr) return;
    ++counters[function].calls;
    is_timed_ = counters[function].is_timed;
    if (is_timed_) enter_function(function);
#endif
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  AD_DETAIL_ANYWHERE constexpr ~Frame() {
#ifndef __CUDA_ARCH__
    if (is_timed_) leave_function();
#endif
  }

 private:
  bool is_timed_ = false;
};

}  // namespace ad::detail::bench
