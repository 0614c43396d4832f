#include "target_watch.h"

#include <algorithm>
#include <vector>

#include "forwarding_backend.h"
#include "tensor/observer.h"

namespace ad::detail::verify {
namespace {

class TargetWatch final : public ForwardingBackend {
 public:
  TargetWatch(Backend& inner, TargetsSeen& seen) : ForwardingBackend(inner), seen_(seen) {}

  void cross_entropy(const CrossEntropyCall& call) override {
    std::vector<std::int64_t> targets(call.rows);
    download(targets.data(), call.target, targets.size() * sizeof(std::int64_t));
    seen_.ignored += std::ranges::count(targets, call.ignore_index);
    seen_.ignore_indices.insert(call.ignore_index);
    ForwardingBackend::cross_entropy(call);
  }

 private:
  TargetsSeen& seen_;
};

}  // namespace

void watch_targets(Device device, TargetsSeen& seen, const std::function<void()>& work) {
  TargetWatch watch(backend_of(device), seen);
  const Substitution substitution(device, watch);
  work();
}

}  // namespace ad::detail::verify
