#include "checkpoint.h"

#include <ad/safetensors.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>

#include "gpt2.ad.h"

namespace gpt2 {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "transformer.";
constexpr std::string_view kStaging = ".partial-";
constexpr std::array<std::string_view, 5> kFiles{"config.json", "merges.txt", "model.safetensors",
                                                 "tokenizer_config.json", "vocab.json"};

// transformers keeps the blocks' matrices as [in, out], and `linear` takes [out, in].
Tensor switch_layout(const std::string& name, const Tensor& tensor) {
  return name.starts_with("h.") && tensor.dim() == 2 ? transpose(tensor, 0, 1) : tensor;
}

// Has the right shapes and takes no memory.
Model blank_model(const Config& config) {
  const int width = config.width;
  const auto blank = [](const ad::Shape& shape) { return expand(ad::zeros({}), shape); };
  const auto dense = [&](int in, int out) { return Affine{blank({out, in}), blank({out})}; };
  const Affine norm{blank({width}), blank({width})};
  const Block layer{.ln_1 = norm,
                    .ln_2 = norm,
                    .attn = {dense(width, 3 * width), dense(width, width)},
                    .mlp = {dense(width, 4 * width), dense(4 * width, width)}};
  return {.wte = {blank({config.vocabulary, width})},
          .wpe = {blank({config.positions, width})},
          .h = std::vector<Block>(config.layers, layer),
          .ln_f = norm,
          .heads = config.heads};
}

}  // namespace

Model load_weights(const fs::path& folder, const Config& config) {
  const fs::path path = folder / "model.safetensors";
  ad::StateDict weights;
  for (auto& [key, tensor] : ad::load_safetensors(path)) {
    const std::string name = key.substr(key.starts_with(kPrefix) ? kPrefix.size() : 0);
    const bool is_causal_mask = name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias");
    if (!is_causal_mask) weights[name] = contiguous(switch_layout(name, take(tensor)));
  }

  Model model = blank_model(config);
  try {
    const auto head = weights.extract("lm_head.weight");
    if (head && !equal(head.mapped(), weights.try_emplace("wte.weight", head.mapped()).first->second)) {
      throw ad::Error("lm_head.weight is not tied to wte.weight");
    }
    load_state_dict(model, weights);
  } catch (const ad::Error& error) {
    throw std::runtime_error("'" + path.string() + "' does not fit its config.json: " + error.what());
  }
  return model;
}

ad::StateDict to_transformers(const Model& model) {
  ad::StateDict tensors;
  for (const auto& [name, tensor] : ad::state_dict(model)) {
    tensors[std::string(kPrefix) + name] = switch_layout(name, tensor);
  }
  return tensors;
}

void prepare_checkpoint(const fs::path& folder) {
  const auto fail = [&](const std::string& problem) {
    throw std::runtime_error("cannot save to '" + folder.string() + "': " + problem);
  };
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) fail(error.message());
  if (access(folder.c_str(), W_OK) != 0) fail(std::strerror(errno));
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    const bool is_ours = std::ranges::count(kFiles, name) != 0 && entry.is_regular_file();
    if (!is_ours && !name.starts_with('.')) fail("it holds '" + name + "'; give --out a folder of its own");
  }
}

void save_checkpoint(const fs::path& folder, const Description& description, const Model& model) {
  const fs::path staging = folder / (std::string(kStaging) + std::to_string(getpid()));
  std::error_code ignored;
  try {
    fs::create_directories(staging);
    write_description(staging, description);
    ad::StateDict weights = to_transformers(model);
    for (auto& [name, tensor] : weights) tensor = to(tensor, ad::kFloat32);
    ad::save_safetensors(staging / "model.safetensors", weights, {{"format", "pt"}});
    for (const std::string_view name : kFiles) fs::rename(staging / name, folder / name);
  } catch (...) {
    fs::remove_all(staging, ignored);
    throw;
  }
  fs::remove(staging, ignored);
}

}  // namespace gpt2
