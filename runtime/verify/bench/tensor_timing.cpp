#include "tensor_timing.h"

#include <stdexcept>
#include <thread>

#include "ad/detail/bench/programs.h"
#include "ad/factories.h"
#include "ad/ops/arithmetic.h"
#include "profile.h"
#include "tensor/observer.h"
#include "verify/fusion/device_faults.h"

namespace ad::detail::bench {
namespace {

class OperatorWatch final : public Observer {
 public:
  explicit OperatorWatch(Profile& profile) : profile_(profile) {}

  void entered(const char* name) override {
    if (std::this_thread::get_id() == thread_) profile_.enter_operator(name);
  }
  void left() noexcept override {
    if (std::this_thread::get_id() == thread_) profile_.leave();
  }

 private:
  Profile& profile_;
  std::thread::id thread_ = std::this_thread::get_id();
};

class Runtime final : public TensorTiming {
 public:
  void restart(std::uint64_t seed) override {
    manual_seed(seed);
    set_deterministic(false);
  }

  void scale(const verify::Leaf& leaf, double spread) override {
    Tensor& tensor = *static_cast<Tensor*>(leaf.elements[0]);
    tensor = tensor * (rand_like(tensor) * (2 * spread) + (1 - spread));
  }

  void wait_for_cuda() override {
    if (const std::optional<std::string> fault = verify::device_fault(kCuda))
      throw std::runtime_error(*fault);
  }

  void watch_operators(Profile& profile, const std::function<void()>& work) override {
    const OperatorWatch watch(profile);
    work();
  }
};

}  // namespace

TensorTiming* tensor_timing() {
  static Runtime runtime;
  return &runtime;
}

}  // namespace ad::detail::bench
