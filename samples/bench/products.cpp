// Times the products of a step from inside the runtime.
#include <chrono>

#include "bench/workload.h"
#include "tensor/observer.h"
#include "verify/numeric/forwarding_backend.h"

namespace {

using Clock = std::chrono::steady_clock;

class TimedProducts final : public ad::detail::verify::ForwardingBackend {
 public:
  using ForwardingBackend::ForwardingBackend;

  void product(const ad::detail::ProductCall& call) override {
    const auto start = Clock::now();
    ForwardingBackend::product(call);
    total += Clock::now() - start;
  }

  std::chrono::duration<double> total{};
};

}  // namespace

double bench::share_of_products(const std::function<void()>& step) {
  constexpr std::chrono::milliseconds kShortest(200);
  TimedProducts products(ad::detail::backend_of(ad::kCpu));
  const ad::detail::Substitution substitution(ad::kCpu, products);
  const auto start = Clock::now();
  while (Clock::now() - start < kShortest) step();
  return products.total / (Clock::now() - start);
}
