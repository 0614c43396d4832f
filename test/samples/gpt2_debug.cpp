// One gradient of GPT-2, compiled for a debugger.
#include "gpt2.ad.cpp"  // NOLINT(bugprone-suspicious-include)

int main() {
  const auto [model, tokens, targets] = gpt2::loss_example();
  gpt2::Model d_model;
  gpt2::loss_grad(model, tokens, targets, d_model);
}
