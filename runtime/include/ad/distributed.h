// Several processes that work on one model. See docs/distributed.md. Until an ad::distributed::Job of
// <ad/mpi.h> starts there is one, and every collective returns its operand.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ad/adjoint_hooks.h"
#include "ad/ops/accumulate.h"
#include "ad/state_dict.h"

namespace ad::distributed {

AD_CONST int rank();
AD_CONST int world_size();

// All ranks call these in the same order, on tensors of one shape, or all throw ad::Error. Their rules
// differentiate the sum of the ranks' results.

// The sum over the ranks.
Tensor all_reduce(const Tensor& x);
AD_RULE(all_reduce) void all_reduce_backward(const Tensor& d_result, Tensor& d_x);

// The ranks' tensors, joined along `dim`.
Tensor all_gather(const Tensor& x, int dim);
AD_RULE(all_gather) void all_gather_backward(int dim, const Tensor& d_result, Tensor& d_x);

// This rank's shard of the sum.
Tensor reduce_scatter(const Tensor& x, int dim);
AD_RULE(reduce_scatter) void reduce_scatter_backward(int dim, const Tensor& d_result, Tensor& d_x);

// A copy of this rank's part, of `world_size()` equal ones along `dim`. Nothing is sent.
Tensor shard(const Tensor& x, int dim);
AD_RULE(shard) void shard_backward(const Spec& x, int dim, const Tensor& d_result, Tensor& d_x);

}  // namespace ad::distributed

namespace ad::detail::distributed {

struct Sums;
void start_sum(const Tensor& gradient);

}  // namespace ad::detail::distributed

namespace ad::distributed {

// While a GradientSum lives, this starts the sum of a finished gradient. That changes no value.
template <class Layer>
void start_sum(Layer& d_layer) {
  detail::for_each_leaf(
      []<class Leaf>([[maybe_unused]] Leaf& leaf) {
        if constexpr (std::is_same_v<Leaf, Tensor>) detail::distributed::start_sum(leaf);
      },
      d_layer);
}

// Put it before the first use of a copy of a layer's struct. The backward pass then calls `start_sum` as soon
// as it has finished the layer's gradient.
template <class Layer>
void sum_early(Layer& layer) {
  ad::on_backward(layer, [](Layer& d_layer) { distributed::start_sum(d_layer); });
}

// Sums the gradients of weights that all ranks hold. Make one before the backward pass.
class GradientSum {
 public:
  GradientSum();
  GradientSum(const GradientSum&) = delete;
  GradientSum& operator=(const GradientSum&) = delete;
  ~GradientSum();

  // Replaces each gradient with its sum over the ranks, but for those of shards, by their dotted names.
  template <class Model>
  void finish(Model& d_model, const std::function<bool(const std::string&)>& is_shard = nullptr) {
    std::vector<std::pair<std::string, Tensor*>> gradients;
    const auto add = [&]<class Field>(const std::string& name, Field& gradient) {
      static_assert(std::is_same_v<Field, Tensor>, "a weight that is summed must be a tensor");
      if (gradient.defined() && !(is_shard && is_shard(name))) gradients.emplace_back(name, &gradient);
    };
    for_each_parameter(add, d_model);
    finish_all(gradients);
  }

 private:
  void finish_all(const std::vector<std::pair<std::string, Tensor*>>& gradients);

  std::unique_ptr<detail::distributed::Sums> sums_;
};

// The bytes of the whole tensors that this rank's collectives have worked on, and those among them that a
// GradientSum found already under way.
struct Traffic {
  std::uint64_t bytes = 0, early_bytes = 0;
};
Traffic traffic();

// Each rank gives its own tensors. The folder, which all ranks must see, then holds either these or, if the
// job dies meanwhile, the checkpoint that it held before.
void save_checkpoint(const std::filesystem::path& folder, const StateDict& tensors);
// Nothing if the folder has none.
std::optional<StateDict> load_checkpoint(const std::filesystem::path& folder,
                                         Device device = default_device());

}  // namespace ad::distributed
