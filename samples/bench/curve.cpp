// Trains optimised GPT-2 124M in bfloat16 on CUDA for curve.py, and prints a line of JSON for each step.
#include <ad/graph.h>
#include <ad/optim.h>
#include <ad/safetensors.h>
#include <cuda_runtime_api.h>

#include <cstdio>

#include "gpt2.ad.h"

namespace {

using ad::Tensor;

std::size_t bytes_in_use_on_device() {
  std::size_t free = 0;
  std::size_t total = 0;
  if (cudaMemGetInfo(&free, &total) != cudaSuccess) throw ad::Error("cannot ask the device for its memory");
  return total - free;
}

void train(const ad::StateDict& weights, const ad::StateDict& data) {
  ad::set_default_device(ad::kCuda);
  ad::set_default_dtype(ad::kBFloat16);
  gpt2::Model model =
      gpt2::random_model({.vocabulary = 50304, .positions = 1024, .width = 768, .heads = 12, .layers = 12});
  ad::load_state_dict(model, weights);
  const Tensor batches = to(data.at("batches"), ad::kCuda);
  const std::vector<double> rates = to_vector(data.at("rates"));

  gpt2::Model d_model;
  ad::StepGraph step([&](const Tensor& tokens, const Tensor& targets) {
    d_model = {};
    return loss_grad(model, tokens, targets, d_model);
  });
  ad::AdamW optimizer({.beta2 = 0.95, .weight_decay = 0.1, .max_grad_norm = 1});
  for (std::int64_t i = 0; i < batches.size(0); ++i) {
    const Tensor batch = select(batches, 0, i);
    const Tensor loss = step(contiguous(slice(batch, 1, 0, -1)), contiguous(slice(batch, 1, 1)));
    optimizer.options.learning_rate = rates.at(i);
    optimizer.step(model, d_model);
    const double value = loss.item();
    std::printf("{\"loss\": %g, \"device_bytes\": %zu, \"replays\": %s}\n", value, bytes_in_use_on_device(),
                std::to_string(step.replays()).c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: bench_curve WEIGHTS DATA\n", stderr);
    return 2;
  }
  try {
    train(ad::load_safetensors(argv[1]), ad::load_safetensors(argv[2]));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
