// Generated kernels against the model's own operators in float64, on the device that AD_TEST_DEVICE names.
#include <ad/tape.h>

#include <map>
#include <string>

#include "chains.ad.h"
#include "runtime/fused/compare.h"
#include "tensor/observer.h"

namespace {

using ad::Tensor;

struct Chain {
  const char* name;
  Tensor (*model)(const Tensor&, const Tensor&, const Tensor&);
  Tensor (*vjp)(const Tensor&, const Tensor&, const Tensor&, const Tensor&, Tensor&, Tensor&, Tensor&);
};

#define CHAIN(f)                                                                                            \
  Chain {                                                                                                   \
    #f, chains::f,                                                                                          \
        [](const Tensor& x, const Tensor& y, const Tensor& w, const Tensor& seed, Tensor& d_x, Tensor& d_y, \
           Tensor& d_w) { return chains::f##_vjp(x, y, w, seed, d_x, d_y, d_w); }                           \
  }

const Chain kChains[] = {CHAIN(arithmetic),     CHAIN(functions),          CHAIN(activations),
                         CHAIN(choices),        CHAIN(layer_norm_by_hand), CHAIN(softmax_by_hand),
                         CHAIN(row_totals),     CHAIN(rotation),           CHAIN(half_used),
                         CHAIN(recurrence),     CHAIN(through_helpers),    CHAIN(widened),
                         CHAIN(shared_adjoint), CHAIN(checkpointed),       CHAIN(checkpointed_loop)};

void check_chain(const Chain& chain, const Tensors& inputs) {
  INFO(std::string(chain.name), " of ", to_string(inputs[0].shape()), to_string(inputs[1].shape()),
       to_string(inputs[2].shape()), " in ", std::string(name_of(inputs[0].dtype())));
  check_against_plain(
      inputs, [&](const Tensors& in) { return chain.model(in[0], in[1], in[2]); },
      [&](const Tensors& in, const Tensor& seed, Tensors& d) {
        return chain.vjp(in[0], in[1], in[2], seed, d[0], d[1], d[2]);
      });
}

class Calls final : public ad::detail::Observer {
 public:
  void entered(const char* name) override { ++counts[name]; }

  std::map<std::string, int> counts;
};

TEST_CASE_FIXTURE(OnTestDevice, "kernels take any shape and dtype") {
  const std::vector<std::array<ad::Shape, 3>> shapes = {{{{3, 8}, {3, 8}, {8}}},
                                                        {{{37, 202}, {37, 1}, {202}}},
                                                        {{{131, 768}, {131, 768}, {768}}},
                                                        {{{2, 3, 5, 16}, {3, 1, 16}, {}}},
                                                        {{{2, 3, 2, 3, 2, 4}, {2, 1, 2, 1, 2, 1}, {3, 1, 4}}},
                                                        {{{5, 70, 208}, {5, 1, 208}, {70, 1}}},
                                                        {{{2, 9000}, {2, 9000}, {9000}}},
                                                        {{{6}, {6}, {1}}},
                                                        {{{0, 4}, {0, 4}, {4}}}};
  for (const Chain& chain : kChains) {
    for (const auto& [x, y, w] : shapes) {
      for (const ad::DType dtype : kRealTypes)
        check_chain(chain, {ad::randn(x, dtype), ad::randn(y, dtype), ad::randn(w, dtype)});
    }
  }
}

TEST_CASE_FIXTURE(OnTestDevice, "kernels take any layout, and mixed dtypes") {
  for (const Chain& chain : kChains) {
    for (const ad::DType dtype : {ad::kFloat32, ad::kBFloat16}) {
      const auto noise = [&](const ad::Shape& shape) { return ad::randn(shape, dtype); };
      const Tensor x = noise({300, 256});
      check_chain(chain, {transpose(noise({256, 300}), 0, 1), x, slice(noise({512}), 0, 0, 512, 2)});
      check_chain(chain, {slice(noise({300, 259}), 1, 3), expand(noise({256}), {300, 256}), noise({256})});
      check_chain(chain, {transpose(noise({20, 15, 256}), 0, 1), noise({15, 20, 256}), noise({20, 1})});
      check_chain(chain, {x, x, x});
      check_chain(chain, {x, noise({300, 256}), ad::randn({256}, ad::kFloat32)});
    }
  }
}

TEST_CASE_FIXTURE(OnTestDevice, "each chain runs as kernels, and not as its plain form") {
  for (const Chain& chain : kChains) {
    INFO(std::string(chain.name));
    const Tensors in = {ad::randn({300, 256}), ad::randn({300, 256}), ad::randn({256})};
    const Tensor seed = ones_like(chain.model(in[0], in[1], in[2]));
    Tensors d(3);
    Calls calls;
    chain.vjp(in[0], in[1], in[2], seed, d[0], d[1], d[2]);
    CHECK(calls.counts["fused kernel"] > 0);
    CHECK(calls.counts["fused kernel's backward"] > 0);
    for (const char* plain : {"tanh", "sigmoid", "exp", "rsqrt", "where", "cat", "amax", "var", "mean"})
      CHECK(calls.counts[plain] == 0);
  }
}

TEST_CASE_FIXTURE(OnTestDevice, "operands that do not fit get the operator's own error") {
  Tensors d(3);
  const Tensor x = ad::randn({3, 8});
  CHECK_THROWS_WITH_AS(chains::arithmetic_vjp(x, ad::randn({3, 5}), x, x, d[0], d[1], d[2]),
                       doctest::Contains("[3, 5]"), ad::Error);
}

TEST_CASE_FIXTURE(OnTestDevice, "a checkpointed function saves only its arguments") {
  const Tensor x = ad::randn({256, 256});
  const Tensor w = ad::randn({256});
  const std::size_t before = ad::memory_allocated();
  chains::CheckpointedSaved saved;
  const Tensor result = chains::checkpointed_forward(x, x, w, saved);
  CHECK(ad::memory_allocated() - before == 4 * x.numel() * sizeof(float));
}

}  // namespace
