// Saves each workload's example with its loss and generated gradient, for twins.py.
#include <ad/safetensors.h>

#include "gpt2.ad.h"
#include "llama.ad.h"
#include "lstm.ad.h"
#include "mlp.ad.h"
#if __has_include("moe.ad.h")
#include "moe.ad.h"
#include "ssm.ad.h"
#endif

namespace {

template <class Model>
void save(const std::string& stem, const std::tuple<Model, ad::Tensor, ad::Tensor>& example) {
  const auto& [model, input, target] = example;
  Model d_model;
  const ad::Tensor loss = loss_grad(model, input, target, d_model);
  ad::save_safetensors(stem + ".model", ad::state_dict(model));
  ad::save_safetensors(stem + ".gradient", ad::state_dict(d_model));
  ad::save_safetensors(stem + ".data", {{"input", input}, {"target", target}, {"loss", loss}});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string folder = argv[1];
  ad::set_default_dtype(ad::kFloat64);
  save(folder + "/gpt2", gpt2::loss_example());
  save(folder + "/llama", llama::loss_example());
  save(folder + "/lstm", lstm::loss_example());
  save(folder + "/mlp", mlp::loss_example());
#if __has_include("moe.ad.h")
  save(folder + "/moe", moe::loss_example());
  save(folder + "/ssm", ssm::loss_example());
#endif
}
