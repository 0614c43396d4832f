// An early sum keeps a handle to its gradient. So whatever adds to that later makes a new tensor, and
// `finish` tells by the tensor's identity whether the early sum still holds.
#include <map>

#include "ad/ad.h"
#include "distributed/world.h"
#include "tensor/body.h"
#include "tensor/errors.h"

namespace ad::detail::distributed {

struct Sums {
  struct Early {
    Tensor gradient;
    std::size_t number;
    Pending sum;
  };

  std::map<const TensorBody*, Early> early;
};

namespace {

Sums* listening = nullptr;

}  // namespace

void start_sum(const Tensor& gradient) {
  if (listening == nullptr || transport() == nullptr || !gradient.defined()) return;
  const Scope scope("sum_early");
  auto& early = listening->early;
  const TensorBody* body = &TensorAccess::body(gradient);
  if (!early.contains(body))
    early.emplace(body,
                  Sums::Early{gradient, early.size(), {Collective::kAllReduce, gradient, early.size()}});
}

}  // namespace ad::detail::distributed

namespace ad::distributed {

using namespace detail::distributed;

GradientSum::GradientSum() : sums_(std::make_unique<Sums>()) {
  if (listening != nullptr) throw Error("GradientSum: there is one already");
  listening = sums_.get();
}

GradientSum::~GradientSum() {
  listening = nullptr;
}

void GradientSum::finish_all(const std::vector<std::pair<std::string, Tensor*>>& gradients) {
  if (transport() == nullptr) return;
  const detail::Scope scope("GradientSum");
  auto early = std::exchange(sums_->early, {});
  std::string plan;
  for (const auto& [name, gradient] : gradients) {
    const auto found = early.find(&detail::TensorAccess::body(*gradient));
    plan += name + (found != early.end() ? ' ' + std::to_string(found->second.number) : "") + '\n';
  }
  agree("GradientSum::finish, with its own list of gradients", std::hash<std::string>()(plan));
  std::vector<Pending> late;
  for (const auto& [name, gradient] : gradients) {
    if (!early.contains(&detail::TensorAccess::body(*gradient)))
      late.emplace_back(Collective::kAllReduce, *gradient);
  }
  auto next = late.begin();
  for (const auto& [name, gradient] : gradients) {
    const auto found = early.find(&detail::TensorAccess::body(*gradient));
    *gradient = (found != early.end() ? found->second.sum : *next++).get();
    if (found != early.end())
      detail::distributed::traffic.early_bytes += gradient->numel() * element_size(gradient->dtype());
  }
}

}  // namespace ad::distributed
