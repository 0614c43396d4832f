// A checkpoint is a file for each rank, and an index that names them. Replacing the index is what commits it.
#include "ad/ad.h"
#include "ad/safetensors.h"
#include "distributed/world.h"

namespace ad::distributed {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormat = "1";

fs::path index_in(const fs::path& folder) {
  return folder / "index.safetensors";
}

// Two sets take turns, so the one that the index names is never written to.
fs::path part_in(const fs::path& folder, char set) {
  return folder / ("rank" + std::to_string(rank()) + '.' + set + ".safetensors");
}

// Empty if there is none.
Metadata read_index(const fs::path& folder) {
  if (!fs::exists(index_in(folder))) return {};
  Metadata index = load_safetensors_metadata(index_in(folder));
  if (index["adtool.checkpoint"] != kFormat || (index["set"] != "a" && index["set"] != "b"))
    throw Error("'" + index_in(folder).string() + "' is no index of a checkpoint of version " + kFormat);
  if (index["ranks"] != std::to_string(world_size()))
    throw Error("'" + folder.string() + "' holds a checkpoint of " + index["ranks"] +
                " ranks, and there are " + std::to_string(world_size()));
  return index;
}

// A rank that fails makes all of them throw.
void together(const char* what, const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception&) {
    try {
      detail::distributed::agree("a checkpoint that has failed", 0);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): its own cause says more
    }
    throw;
  }
  detail::distributed::agree(what, 0);
}

}  // namespace

void save_checkpoint(const fs::path& folder, const StateDict& tensors) {
  char set = 'a';
  together("save_checkpoint", [&] {
    set = read_index(folder)["set"] == "a" ? 'b' : 'a';
    fs::create_directories(folder);
    save_safetensors(part_in(folder, set), tensors);
  });
  together("the end of save_checkpoint", [&] {
    if (rank() == 0)
      save_safetensors(index_in(folder), {},
                       {{"adtool.checkpoint", kFormat},
                        {"ranks", std::to_string(world_size())},
                        {"set", std::string(1, set)}});
  });
  fs::remove(part_in(folder, set == 'a' ? 'b' : 'a'));
}

std::optional<StateDict> load_checkpoint(const fs::path& folder, Device device) {
  std::optional<StateDict> tensors;
  together("load_checkpoint", [&] {
    if (Metadata index = read_index(folder); !index.empty())
      tensors = load_safetensors(part_in(folder, index["set"][0]), device);
  });
  detail::distributed::agree(tensors ? "a checkpoint's folder" : "a folder without a checkpoint", 0);
  return tensors;
}

}  // namespace ad::distributed
