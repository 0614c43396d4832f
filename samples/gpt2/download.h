// Fetches the published GPT-2 from huggingface.co.
#pragma once

#include <filesystem>
#include <stdexcept>

namespace gpt2 {

struct DownloadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Returns the cache folder that holds openai-community/gpt2, after downloading the files that it lacks.
// As in Hugging Face's own clients, HF_ENDPOINT names a mirror and HF_HUB_OFFLINE=1 forbids the network.
std::filesystem::path download_published_model();

}  // namespace gpt2
