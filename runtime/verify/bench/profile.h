// Adds up the calls and the time of each function and each tensor operator.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "ad/detail/bench/hook.h"
#include "timing_report.h"
#include "workload.h"

namespace ad::detail::bench {

class Profile {
 public:
  Profile(Workload& workload, const Setting& setting);

  // Runs the steps with the hooks on, and returns the seconds for each.
  double run(std::span<Step> steps);
  // Starts again from zero. A function whose calls were many and too short for the clock is only counted
  // from now on, and its time stays with its callers.
  void calibrate();
  [[nodiscard]] Breakdown breakdown() const;

  // Each waits for the device first, so that a kernel's time goes to what launched it.
  void enter_function(int function);
  void enter_operator(const char* name);
  void leave() noexcept;

 private:
  struct Account {
    std::uint64_t calls = 0;
    double total = 0, self = 0;  // seconds, with and without what it calls
    int depth = 0;               // of recursion
  };

  struct OpenCall {
    Account* account;
    Clock::time_point start;
    double inner = 0;
  };

  void enter(Account& account);
  void wait_for_device() noexcept;

  Workload& workload_;
  const Setting& setting_;
  std::vector<Counter> counters_;
  std::vector<Account> functions_;
  std::map<std::string_view, Account> operators_;
  std::vector<OpenCall> stack_;
  std::exception_ptr fault_;  // of the device, which a destructor cannot throw
  std::size_t steps_ = 0;
  double seconds_ = 0;
};

}  // namespace ad::detail::bench
