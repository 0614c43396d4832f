#include "ad/detail/verify/leaves.h"

namespace ad::detail::verify {

std::string LeafCollector::name(bool with_indices) const {
  std::string text;
  for (const Step& step : path_) {
    if (!text.empty()) text += '.';
    if (step.field != nullptr) {
      text += step.field;
    } else {
      text += with_indices || !step.in_sequence ? std::to_string(step.index) : "*";
    }
  }
  return text;
}

void LeafCollector::add_tensor(Tensor* tensor) {
  leaves_.push_back({name(true), Leaf::Kind::kTensor, constant_, written_, {tensor}, {}});
}

Leaf& LeafCollector::numbers(Leaf::Kind kind) {
  ++number_visits_;
  std::string pattern = name(false);
  if (kind == Leaf::Kind::kInteger && pattern.ends_with(".*")) pattern.resize(pattern.size() - 2);
  const auto [place, added] = number_leaves_.try_emplace(pattern, leaves_.size());
  if (added) leaves_.push_back({std::move(pattern), kind, constant_, written_, {}, {}});
  return leaves_[place->second];
}

}  // namespace ad::detail::verify
