#include "profile.h"

#include <algorithm>
#include <exception>

#include "tensor_timing.h"

namespace ad::detail::bench {
namespace {

constexpr double kShortestTimedCall = 1e-6;
constexpr std::size_t kManyCalls = 100;

Profile* running = nullptr;

class Hooked {
 public:
  Hooked(Profile& profile, Counter* its_counters) {
    running = &profile;
    counters = its_counters;
  }
  Hooked(const Hooked&) = delete;
  Hooked& operator=(const Hooked&) = delete;
  ~Hooked() {
    running = nullptr;
    counters = nullptr;
  }
};

}  // namespace

void enter_function(int function) {
  running->enter_function(function);
}

void leave_function() noexcept {
  running->leave();
}

Profile::Profile(Workload& workload, const Setting& setting)
    : workload_(workload),
      setting_(setting),
      counters_(setting.functions.size()),
      functions_(setting.functions.size()) {}

double Profile::run(std::span<Step> steps) {
  const double seconds = workload_.run(steps, [&](const std::function<void()>& work) {
    const Hooked hooked(*this, counters_.data());
    if (setting_.timing == nullptr) return work();
    setting_.timing->watch_operators(*this, work);
  });
  if (fault_) std::rethrow_exception(fault_);
  steps_ += steps.size();
  seconds_ += seconds * static_cast<double>(steps.size());
  return seconds;
}

void Profile::calibrate() {
  for (std::size_t i = 0; i < counters_.size(); ++i) {
    const std::uint64_t calls = counters_[i].calls;
    const bool is_short = functions_[i].total < kShortestTimedCall * static_cast<double>(calls);
    counters_[i] = {0, counters_[i].is_timed && !(is_short && calls >= kManyCalls * steps_)};
    functions_[i] = {};
  }
  operators_.clear();
  steps_ = 0;
  seconds_ = 0;
}

Breakdown Profile::breakdown() const {
  const auto steps = static_cast<double>(steps_);
  const auto line_of = [&](std::string_view name, std::uint64_t calls, const Account& account) {
    return Breakdown::Line{std::string(name), static_cast<double>(calls) / steps, account.total / steps,
                           account.self / steps};
  };
  Breakdown breakdown{seconds_ / steps, {}, {}};
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    if (counters_[i].calls == 0) continue;
    const Function& function = setting_.functions[i];
    Breakdown::Line& line =
        breakdown.functions.emplace_back(line_of(function.name, counters_[i].calls, functions_[i]));
    line.is_timed = counters_[i].is_timed;
    line.file = function.file;
    line.line = function.line;
  }
  for (const auto& [name, account] : operators_)
    breakdown.operators.push_back(line_of(name, account.calls, account));
  for (std::vector<Breakdown::Line>* lines : {&breakdown.functions, &breakdown.operators})
    std::ranges::sort(*lines, std::greater(), &Breakdown::Line::seconds);
  return breakdown;
}

void Profile::enter_function(int function) {
  enter(functions_[function]);
}

void Profile::enter_operator(const char* name) {
  enter(operators_[name]);
}

void Profile::enter(Account& account) {
  wait_for_device();
  ++account.calls;
  ++account.depth;
  stack_.push_back({&account, Clock::now()});
}

void Profile::leave() noexcept {
  wait_for_device();
  const OpenCall call = stack_.back();
  const double seconds = seconds_since(call.start);
  stack_.pop_back();
  call.account->self += seconds - call.inner;
  if (--call.account->depth == 0) call.account->total += seconds;
  if (!stack_.empty()) stack_.back().inner += seconds;
}

void Profile::wait_for_device() noexcept {
  try {
    workload_.wait_for_device();
  } catch (...) {
    if (!fault_) fault_ = std::current_exception();
  }
}

}  // namespace ad::detail::bench
