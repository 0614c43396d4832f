// Loads and saves the weights of a transformers model folder.
#pragma once

#include <ad/state_dict.h>

#include <filesystem>

#include "folder.h"

namespace gpt2 {

// In the default dtype and on the default device.
Model load_weights(const std::filesystem::path& folder, const Config& config);

// A model, or its adjoint, as GPT2LMHeadModel names and lays it out.
ad::StateDict to_transformers(const Model& model);

// Creates the folder. Throws if it cannot be written or holds anything but an earlier checkpoint, whose
// files transformers might mix with ours.
void prepare_checkpoint(const std::filesystem::path& folder);

// No file of an earlier checkpoint is replaced until all the new ones are complete.
void save_checkpoint(const std::filesystem::path& folder, const Description& description, const Model& model);

}  // namespace gpt2
