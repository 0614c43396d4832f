// Stops a program at its first NaN, and names the statement. For plain C++ there is nothing to link.
#pragma once

#include <fenv.h>    // NOLINT(modernize-deprecated-headers): glibc's feenableexcept is not in <cfenv>
#include <signal.h>  // NOLINT(modernize-deprecated-headers): nor is POSIX's sigaction in <csignal>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <mutex>

#include "ad/detail/call_stack.h"
#include "ad/detail/nan_report.h"

namespace ad {
namespace detail {

// Checks the results of operators for as long as the answer lives. Null without the tensor runtime.
[[gnu::weak]] std::shared_ptr<void> watch_tensors();

// Reports a trapped invalid operation, while at least one of these lives on any thread.
class TrapHandler {
 public:
  TrapHandler() {
    const std::scoped_lock lock(mutex_);
    struct sigaction action = {};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO;
    if (count_++ == 0) sigaction(SIGFPE, &action, &outer_);
  }
  TrapHandler(const TrapHandler&) = delete;
  TrapHandler& operator=(const TrapHandler&) = delete;
  ~TrapHandler() {
    const std::scoped_lock lock(mutex_);
    if (--count_ == 0) sigaction(SIGFPE, &outer_, nullptr);
  }

 private:
  // Arithmetic raises the signal, so the allocator is not in the middle of a call and may be used. On return
  // the instruction runs again, and so a core file shows it as the place where the program ended.
  static void handle(int /*signal*/, siginfo_t* info, void* /*context*/) {
    if (info->si_code != FPE_FLTINV) {
      sigaction(SIGFPE, &outer_, nullptr);
      return;
    }
    CallStack stack = current_call_stack();
    stack.erase(stack.begin(), std::ranges::find(stack, info->si_addr));
    // The others are return addresses, which lie after their instruction.
    if (!stack.empty()) stack[0] = static_cast<char*>(stack[0]) + 1;
    report_nan("from an invalid floating-point operation", stack);
    signal(SIGFPE, SIG_DFL);
  }

  static inline std::mutex mutex_;
  static inline int count_ = 0;
  static inline struct sigaction outer_ = {};
};

}  // namespace detail

// While it lives, the program ends at the first arithmetic on this thread that makes a NaN, and at the first
// tensor operator on any thread whose result holds one.
class StopAtNan {
 public:
  StopAtNan() {
    if (detail::watch_tensors != nullptr) tensors_ = detail::watch_tensors();
    // The x87 unit would trap on a flag that is already set.
    feclearexcept(FE_INVALID);
    outer_traps_ = feenableexcept(FE_INVALID);
    if (outer_traps_ < 0)
      std::fputs("ad::StopAtNan: this processor cannot trap, so only tensors are checked\n", stderr);
  }
  StopAtNan(const StopAtNan&) = delete;
  StopAtNan& operator=(const StopAtNan&) = delete;
  ~StopAtNan() {
    if ((outer_traps_ & FE_INVALID) == 0) fedisableexcept(FE_INVALID);
  }

 private:
  detail::TrapHandler handler_;
  std::shared_ptr<void> tensors_;
  int outer_traps_ = 0;
};

}  // namespace ad
