#include "folder.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

#include "text.h"

namespace gpt2 {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

// Printing and copying a JSON value recurse, so the depth is bounded before either can happen.
void check_depth(const Json& value, int depth = 0) {
  if (depth > 32) throw std::runtime_error("it is nested more than 32 deep");
  if (!value.is_structured()) return;
  for (const Json& item : value) check_depth(item, depth + 1);
}

template <class Read>
void read_file(const fs::path& path, const Read& read) {
  const std::string text = read_text(path);
  try {
    read(text);
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot use '" + path.string() + "': " + error.what());
  }
}

Json parse_object(const std::string& text) {
  Json json = Json::parse(text);
  check_depth(json);
  if (!json.is_object()) throw std::runtime_error("it is not a JSON object");
  return json;
}

void require_setting(const Json& json, const char* key, const Json& only) {
  if (json.contains(key) && json[key] != only) {
    throw std::runtime_error(std::string(key) + " is " + json[key].dump() + ", but only " + only.dump() +
                             " is supported");
  }
}

int read_size(const Json& json, const char* key, int limit) {
  if (!json.contains(key) || !json[key].is_number_unsigned() || json[key] < 1 || json[key] > limit) {
    throw std::runtime_error(std::string(key) + " must be a whole number from 1 to " + std::to_string(limit));
  }
  return json[key];
}

Config read_config(const Json& json) {
  require_setting(json, "model_type", "gpt2");
  require_setting(json, "activation_function", "gelu_new");
  require_setting(json, "layer_norm_epsilon", 1e-5);
  require_setting(json, "scale_attn_weights", true);
  require_setting(json, "scale_attn_by_inverse_layer_idx", false);
  require_setting(json, "tie_word_embeddings", true);
  const Config config{.vocabulary = read_size(json, "vocab_size", 1 << 24),
                      .positions = read_size(json, "n_positions", 1 << 24),
                      .width = read_size(json, "n_embd", 1 << 20),
                      .heads = read_size(json, "n_head", 1 << 20),
                      .layers = read_size(json, "n_layer", 1 << 12)};
  if (config.width % config.heads != 0) throw std::runtime_error("n_embd is not a multiple of n_head");
  return config;
}

void add_token(const std::string& token, const Json& id, Description& description) {
  if (!id.is_number_unsigned() || id >= description.config.vocabulary) {
    throw std::runtime_error("the token " + Json(token).dump() + " has the id " + id.dump() +
                             ", but vocab_size is " + std::to_string(description.config.vocabulary));
  }
  description.vocabulary.ids[token] = id;
}

std::array<std::string, 2> split_merge(const std::string& line) {
  const std::size_t space = line.find(' ');
  if (space == std::string::npos) throw std::runtime_error(Json(line).dump() + " is not a pair of tokens");
  return {line.substr(0, space), line.substr(space + 1)};
}

void read_tokenizer_json(const Json& json, Description& description) {
  const Json& splitter = json.at("pre_tokenizer");
  if (!splitter.contains("type") || !json.value("normalizer", Json()).is_null()) {
    throw std::runtime_error("it is not GPT-2's kind of tokenizer");
  }
  require_setting(splitter, "type", "ByteLevel");
  require_setting(splitter, "add_prefix_space", false);
  require_setting(splitter, "use_regex", true);

  const Json& model = json.at("model");
  require_setting(model, "type", "BPE");
  for (const auto& [token, id] : model.at("vocab").items()) add_token(token, id, description);
  for (const Json& merge : model.at("merges")) {
    description.vocabulary.merges.push_back(merge.is_string() ? split_merge(merge)
                                                              : merge.get<std::array<std::string, 2>>());
  }
  for (const Json& added : json.at("added_tokens")) {
    require_setting(added, "content", kEndOfText);
    add_token(added.at("content"), added.at("id"), description);
  }
}

void write_file(const fs::path& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw std::runtime_error("cannot write '" + path.string() + "': " + std::strerror(errno));
}

}  // namespace

Description read_description(const fs::path& folder) {
  Description description{};
  read_file(folder / "config.json", [&](const std::string& text) {
    description.config = read_config(parse_object(text));
    description.other_settings = text;
  });
  if (fs::exists(folder / "tokenizer.json")) {
    read_file(folder / "tokenizer.json",
              [&](const std::string& text) { read_tokenizer_json(parse_object(text), description); });
    return description;
  }
  read_file(folder / "vocab.json", [&](const std::string& text) {
    const Json ids = parse_object(text);
    for (const auto& [token, id] : ids.items()) add_token(token, id, description);
  });
  read_file(folder / "merges.txt", [&](const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.empty() || line.starts_with("#version")) continue;
      description.vocabulary.merges.push_back(split_merge(line));
    }
  });
  return description;
}

void write_description(const fs::path& folder, const Description& description) {
  const auto& [config, vocabulary, other_settings] = description;
  Json json = Json::parse(other_settings);
  json["model_type"] = "gpt2";
  json["architectures"] = Json::array({"GPT2LMHeadModel"});
  json["dtype"] = json["torch_dtype"] = "float32";
  json["vocab_size"] = config.vocabulary;
  json["n_positions"] = config.positions;
  json["n_embd"] = config.width;
  json["n_head"] = config.heads;
  json["n_layer"] = config.layers;
  if (const auto end = vocabulary.ids.find(std::string(kEndOfText)); end != vocabulary.ids.end()) {
    json["bos_token_id"] = json["eos_token_id"] = end->second;
  }
  write_file(folder / "config.json", json.dump(2) + '\n');

  std::string merges = "#version: 0.2\n";
  for (const auto& [left, right] : vocabulary.merges)
    merges.append(left).append(" ").append(right).append("\n");
  write_file(folder / "merges.txt", merges);
  write_file(folder / "vocab.json", Json(vocabulary.ids).dump());
  const Json tokenizer{{"tokenizer_class", "GPT2Tokenizer"}, {"model_max_length", config.positions}};
  write_file(folder / "tokenizer_config.json", tokenizer.dump(2) + '\n');
}

}  // namespace gpt2
