// The step that is timed on one example: `f_grad` if the result is one number, or else `f_vjp`.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "../subject.h"
#include "command_line.h"
#include "timed_call.h"

namespace ad::detail::bench {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Step {
  std::uint64_t seed;  // of its data
  std::unique_ptr<verify::Call> call;
};

class Workload {
 public:
  // Makes the example, and runs the reference once to learn the shapes of the outputs.
  Workload(const verify::Example& example, const Setting& setting, const Options& options);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  [[nodiscard]] const verify::Subject& subject() const { return subject_; }
  [[nodiscard]] const verify::Trial& trial() const { return trial_; }
  [[nodiscard]] bool is_on_cuda() const { return is_on_cuda_; }
  [[nodiscard]] std::size_t elements() const { return elements_; }

  // Steps on data that no other has had, so that a remembered answer is of no use. There are as many as it
  // takes for the clock to resolve them, if one lasts `seconds`.
  std::vector<Step> prepare(double seconds);
  // Returns the seconds for each. `around` is given the steps' work, and must do it once.
  double run(std::span<Step> steps,
             const std::function<void(const std::function<void()>&)>& around = nullptr);
  void wait_for_device() const;

  TimedCall record(Step finished);

 private:
  [[nodiscard]] Step prepare_step(std::uint64_t seed) const;

  TensorTiming* timing_;
  verify::Context context_;
  verify::Subject subject_;
  verify::Trial trial_;
  std::mt19937_64 seeds_;
  bool is_on_cuda_ = false;
  std::size_t elements_ = 0;
};

}  // namespace ad::detail::bench
