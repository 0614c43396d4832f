#include "timed_call.h"

#include <memory>

#include "../channel.h"

namespace ad::detail::bench {
namespace {

void pass(const std::filesystem::path& folder, std::size_t example, TimedCall& call, bool writes) {
  const std::filesystem::path path = folder / std::to_string(example);
  const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(std::fopen(path.c_str(), writes ? "wb" : "rb"),
                                                              [](std::FILE* open) { std::fclose(open); });
  if (!file) throw std::runtime_error("cannot open the record of a timed call, '" + path.string() + "'");
  verify::Channel(file.get(), writes)
      .pass(call.seed, call.inputs.layouts, call.inputs.values, call.results.layouts, call.results.values);
}

}  // namespace

void RecordedLeaves::add(const verify::LeafAccess& access, const verify::Leaf& leaf) {
  const verify::Layout layout = access.layout(leaf);
  if (!layout.defined()) return;
  layouts[leaf.name] = layout_on_device(layout);
  values[leaf.name] = access.read(leaf);
}

std::string layout_on_device(const verify::Layout& layout) {
  return layout.text() + " on " + layout.device;
}

void write_timed_call(const std::filesystem::path& folder, std::size_t example, TimedCall call) {
  pass(folder, example, call, true);
}

TimedCall read_timed_call(const std::filesystem::path& folder, std::size_t example) {
  TimedCall call;
  pass(folder, example, call, false);
  return call;
}

}  // namespace ad::detail::bench
