#include <ad/cuda.h>
#include <ad/tape.h>
#include <cuda_runtime_api.h>

#include <thread>

#include "against_cpu.h"

using namespace ad;

namespace {

// A small transformer's gradients, through every kernel that needs working memory.
Tensors step(Tensors weights, const Tensor& tokens) {
  Tensors gradients(weights.size());
  Tape tape;
  tape.watch(weights, gradients);
  const Tensor x = layer_norm(embedding(tokens, weights[0]), weights[1]);
  const Tensor heads = transpose(unflatten(x, 2, {2, 32}), 1, 2);
  const Tensor attended = scaled_dot_product_attention(heads, heads, heads, {.is_causal = true});
  const Tensor logits = linear(gelu(flatten(transpose(attended, 1, 2), 2)), weights[0], weights[2]);
  tape.backward(cross_entropy(flatten(logits, 0, 1), flatten(tokens)));
  return gradients;
}

Tensors random_weights() {
  return {randn({200, 64}, kBFloat16) / 8, randn({64}, kBFloat16), randn({200}, kBFloat16)};
}

}  // namespace

TEST_CASE_FIXTURE(Gpu, "a step can be captured as a graph and replayed on new inputs" *
                           doctest::test_suite("cached")) {
  const Tensors weights = random_weights();
  Tensor tokens = randint(200, {40, 128});
  const Tensor next_tokens = randint(200, {40, 128});
  const Tensors expected = step(weights, next_tokens);
  step(weights, tokens);

  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamBeginCapture(cuda::stream(), cudaStreamCaptureModeGlobal) == cudaSuccess);
  const Tensors gradients = step(weights, tokens);
  CHECK_THROWS_WITH_AS(tensor({1.0}), doctest::Contains("CUDA graph"), Error);
  REQUIRE(cudaStreamEndCapture(cuda::stream(), &graph) == cudaSuccess);
  cudaGraphExec_t replay = nullptr;
  REQUIRE(cudaGraphInstantiate(&replay, graph) == cudaSuccess);

  copy_(tokens, next_tokens);
  REQUIRE(cudaGraphLaunch(replay, cuda::stream()) == cudaSuccess);
  for (std::size_t i = 0; i < gradients.size(); ++i) CHECK(equal(gradients[i], expected[i]));
  cudaGraphExecDestroy(replay);
  cudaGraphDestroy(graph);
}

TEST_CASE_FIXTURE(Gpu, "threads share the device") {
  const Tensors weights = random_weights();
  const Tensor tokens = randint(200, {40, 128});
  const Tensors expected = step(weights, tokens);
  std::array<Tensors, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Tensors& result : results) {
      threads.emplace_back([&] {
        for (int i = 0; i < 5; ++i) result = step(weights, tokens);
      });
    }
  }
  for (const Tensors& result : results) {
    for (std::size_t i = 0; i < result.size(); ++i) CHECK(equal(result[i], expected[i]));
  }
}

TEST_CASE_FIXTURE(Gpu, "running out of memory is an error that leaves the device usable" *
                           doctest::test_suite("cached")) {
  std::size_t available = 0;
  std::size_t total = 0;
  empty_cache();
  REQUIRE(cudaMemGetInfo(&available, &total) == cudaSuccess);
  CHECK_THROWS_WITH_AS(zeros({2 * total}, kBool), doctest::Contains("zeros: out of memory"), Error);
  // The second fits only if the cache gives back the first.
  empty({available / 10 * 6}, kBool);
  CHECK_NOTHROW(empty({available / 10 * 7}, kBool));
  CHECK(sum(ones({5})).item() == 5);
  empty_cache();
}
