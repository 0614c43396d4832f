// Times a step of GPT-2 124M with the generated code and with the edited copy, in turns.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <vector>

// The generated header, and not the edited one beside this file.
#include <gpt2.ad.h>

namespace gpt2 {
// The build gives the edited copy's functions other names, so that one program can hold both.
Tensor edited_loss_grad(const Model& w, const Tensor& tokens, const Tensor& targets, Model& d_w);
}  // namespace gpt2

namespace {

constexpr int kRounds = 41;
constexpr int kStepsPerRound = 5;

struct Contender {
  const char* name;
  decltype(&gpt2::loss_grad) loss_grad;
  std::vector<double> milliseconds = {};
  std::size_t peak_bytes = 0;
  double loss = 0;
};

void run_round(Contender& contender, const gpt2::Model& w, const ad::Tensor& tokens,
               const ad::Tensor& targets) {
  ad::reset_peak_memory_stats();
  ad::Tensor loss;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kStepsPerRound; ++i) {
    gpt2::Model d_w;
    loss = contender.loss_grad(w, tokens, targets, d_w);
  }
  ad::synchronize();
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
  contender.milliseconds.push_back(elapsed.count() / kStepsPerRound);
  contender.peak_bytes = ad::max_memory_allocated();
  contender.loss = loss.item();
}

void compare() {
  ad::set_default_device(ad::kCuda);
  ad::set_default_dtype(ad::kBFloat16);
  const gpt2::Model w =
      gpt2::random_model({.vocabulary = 50304, .positions = 1024, .width = 768, .heads = 12, .layers = 12});
  const ad::Tensor tokens = ad::randint(50257, {16, 1024});
  const ad::Tensor targets = ad::randint(50257, {16, 1024});
  std::vector<Contender> contenders{{"generated", gpt2::loss_grad}, {"fused", gpt2::edited_loss_grad}};
  for (Contender& contender : contenders) {
    run_round(contender, w, tokens, targets);
    contender.milliseconds.clear();
  }
  // The card's clock drifts as it warms, so each round is compared with its neighbour, in either order.
  std::vector<double> savings;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < 2; ++i) run_round(contenders[(round + i) % 2], w, tokens, targets);
    savings.push_back(contenders[0].milliseconds.back() - contenders[1].milliseconds.back());
  }
  for (Contender& contender : contenders) {
    std::vector<double>& times = contender.milliseconds;
    std::ranges::sort(times);
    std::printf("%-9s  median %.2f ms, from %.2f to %.2f; peak %zu MiB; loss %.4g\n", contender.name,
                times[kRounds / 2], times.front(), times.back(), contender.peak_bytes >> 20, contender.loss);
  }
  std::ranges::sort(savings);
  std::printf("saving     median %.2f ms, quartiles %.2f and %.2f; faster in %td of %d rounds\n",
              savings[kRounds / 2], savings[kRounds / 4], savings[3 * kRounds / 4],
              std::ranges::count_if(savings, [](double saving) { return saving > 0; }), kRounds);
}

}  // namespace

int main() {
  try {
    compare();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
