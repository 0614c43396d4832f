// Reads and writes safetensors files.
//
//   ad::save_safetensors("model.safetensors", ad::state_dict(model));
//   ad::load_state_dict(model, ad::load_safetensors("model.safetensors"));
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ad/state_dict.h"

namespace ad {

using Metadata = std::map<std::string, std::string>;

// The whole header is checked before any tensor is allocated. It may take up to 100 MB.
StateDict load_safetensors(const std::filesystem::path& path, Device device = default_device());

Metadata load_safetensors_metadata(const std::filesystem::path& path);

// Either replaces the file as a whole, or throws and leaves it as it was.
void save_safetensors(const std::filesystem::path& path, const StateDict& tensors,
                      const Metadata& metadata = {});

}  // namespace ad
