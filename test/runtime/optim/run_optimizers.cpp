// Runs each optimizer over the gradients that against_pytorch.py wrote, and saves where it ends.
#include <ad/optim.h>
#include <ad/safetensors.h>

#include <cstdlib>

namespace {

template <class Optimizer>
void run(const std::string& name, Optimizer optimizer, const ad::StateDict& in, ad::StateDict& out,
         int batches = 1) {
  std::vector<ad::Tensor> model;
  while (in.contains("start." + std::to_string(model.size()))) {
    model.push_back(clone(in.at("start." + std::to_string(model.size()))));
  }
  for (int step = 0; step < in.at("steps").item(); ++step) {
    std::vector<ad::Tensor> d_model(model.size());
    for (std::size_t i = 0; i < model.size(); ++i) {
      const auto gradient = in.find("gradient." + std::to_string(step) + '.' + std::to_string(i));
      if (gradient != in.end()) d_model[i] = gradient->second;
    }
    if ((step + 1) % batches != 0) {
      optimizer.accumulate(model, d_model);
      continue;
    }
    optimizer.step(model, d_model);
    if (optimizer.options.max_grad_norm > 0) out[name + ".norm"] = optimizer.gradient_norm();
    optimizer.options.learning_rate *= 0.9;
  }
  for (std::size_t i = 0; i < model.size(); ++i) out[name + '.' + std::to_string(i)] = model[i];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const char* name = std::getenv("AD_TEST_DEVICE");
  const ad::Device device = name != nullptr && std::string(name) == "cuda" ? ad::kCuda : ad::kCpu;
  if (!is_available(device)) return 77;
  ad::StateDict in = ad::load_safetensors(argv[1]);
  for (auto& [key, tensor] : in) tensor = to(tensor, device);
  ad::StateDict out;
  run("adamw", ad::AdamW(), in, out);
  run("adamw_tuned",
      ad::AdamW({.learning_rate = 0.1, .beta1 = 0.8, .beta2 = 0.95, .eps = 0.01, .weight_decay = 0.3}), in,
      out);
  run("sgd", ad::Sgd(), in, out);
  run("momentum", ad::Sgd({.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.2}), in, out);
  run("nesterov", ad::Sgd({.learning_rate = 0.1, .momentum = 0.7, .nesterov = true}), in, out);
  run("clipped", ad::AdamW({.learning_rate = 0.1, .eps = 0.01, .max_grad_norm = 400}), in, out);
  run("accumulated",
      ad::Sgd({.learning_rate = 0.1, .momentum = 0.9, .gradient_scale = 0.25, .max_grad_norm = 50}), in, out,
      3);
  ad::save_safetensors(argv[2], out);
}
