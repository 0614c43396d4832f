// Trains GPT-2 from random weights on a made-up language, on the ranks that mpirun starts. It goes on from
// the checkpoint in FOLDER, and saves one after each step.
#include <ad/mpi.h>
#include <ad/optim.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "parallel.ad.h"

namespace {

using namespace ad::distributed;
using ad::Tensor;

constexpr const char* kUsage = "usage: train_parallel data|tensor small|124M cpu|cuda STEPS [FOLDER]\n";

// Each token is followed by its multiple.
std::pair<Tensor, Tensor> batch_of(int step, const gpt2::Config& config, int rows) {
  ad::manual_seed(step + 1);
  const Tensor tokens = ad::randint(config.vocabulary / 3, {rows, config.positions});
  return {tokens, tokens * 3};
}

ad::StateDict state_of(const gpt2::Model& w, const ad::Optimizer& optimizer, int step) {
  ad::StateDict state = {{"step", ad::full({}, step, ad::kInt64)}};
  for (const auto& [name, tensor] : ad::state_dict(w)) state["w." + name] = tensor;
  for (const auto& [name, tensor] : optimizer.state_dict()) state["o." + name] = tensor;
  return state;
}

// Returns the next step.
int restore(const ad::StateDict& state, gpt2::Model& w, ad::Optimizer& optimizer) {
  ad::StateDict weights;
  ad::StateDict moments;
  for (const auto& [name, tensor] : state) {
    if (name != "step") (name.starts_with("w.") ? weights : moments)[name.substr(2)] = tensor;
  }
  ad::load_state_dict(w, weights);
  optimizer.load_state_dict(moments);
  return static_cast<int>(state.at("step").item());
}

void train(bool splits_batch, bool is_small, int steps, const std::string& folder) {
  const gpt2::Config config = is_small ? parallel::kSmall : gpt2::Config{50257, 1024, 768, 12, 12};
  ad::manual_seed(0);
  gpt2::Model w = splits_batch ? gpt2::random_model(config) : parallel::sharded(gpt2::random_model(config));
  ad::AdamW optimizer({.learning_rate = is_small ? 1e-2 : 3e-4});
  const std::optional<ad::StateDict> saved = folder.empty() ? std::nullopt : load_checkpoint(folder);
  for (int step = saved ? restore(*saved, w, optimizer) : 0; step < steps; ++step) {
    const auto [tokens, targets] = batch_of(step, config, is_small ? 8 : 16);
    const Traffic before = traffic();
    const auto start = std::chrono::steady_clock::now();
    gpt2::Model d_w;
    GradientSum sum;
    const Tensor share = splits_batch ? parallel::data_loss_grad(w, shard(tokens, 0), shard(targets, 0), d_w)
                                      : parallel::tensor_loss_grad(w, tokens, targets, d_w);
    sum.finish(d_w, splits_batch ? nullptr : parallel::is_shard);
    optimizer.step(w, d_w);
    const double loss = all_reduce(share).item();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (rank() == 0) {
      std::printf("step %d loss %.9g ms %.2f bytes %llu early %llu\n", step, loss, time.count(),
                  static_cast<unsigned long long>(traffic().bytes - before.bytes),
                  static_cast<unsigned long long>(traffic().early_bytes - before.early_bytes));
      std::fflush(stdout);
    }
    if (!folder.empty()) save_checkpoint(folder, state_of(w, optimizer, step + 1));
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto is_one_of = [&](std::size_t i, const char* a, const char* b) {
    return words[i] == a || words[i] == b;
  };
  if (words.size() < 4 || words.size() > 5 || !is_one_of(0, "data", "tensor") ||
      !is_one_of(1, "small", "124M") || !is_one_of(2, "cpu", "cuda") || words[3].empty() ||
      words[3].size() > 9 || words[3].find_first_not_of("0123456789") != std::string::npos) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  try {
    const Job job;
    ad::set_default_device(words[2] == "cuda" ? ad::kCuda : ad::kCpu);
    if (words[1] == "124M" && words[2] == "cuda") ad::set_default_dtype(ad::kBFloat16);
    train(words[0] == "data", words[1] == "small", std::stoi(words[3]), words.size() > 4 ? words[4] : "");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
