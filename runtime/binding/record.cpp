#include "binding/record.h"

#include <algorithm>
#include <sstream>

#include "ad/ad.h"
#include "ad/safetensors.h"

namespace ad::detail::binding {
namespace {

// Each parameter takes the input of its name, and the others take what is left in order.
std::map<std::string, std::string> prefixes_of(const Function& function, std::vector<std::string> inputs,
                                               bool has_state) {
  std::map<std::string, std::string> prefixes;
  for (const Slot& slot : function.parameters) {
    if (std::erase(inputs, slot.name) > 0) prefixes[slot.name] = std::string("input.") + slot.name;
  }
  auto next = inputs.begin();
  for (const Slot& slot : function.parameters) {
    if (prefixes.contains(slot.name) || slot.kind == Kind::kStream) continue;
    if (slot.kind == Kind::kStruct && std::exchange(has_state, false)) {
      prefixes[slot.name] = "state";
    } else if (next != inputs.end() && !slot.written) {
      prefixes[slot.name] = "input." + *next++;
    }
  }
  return prefixes;
}

}  // namespace

Record::Record(const std::filesystem::path& file, const std::filesystem::path& weights,
               const Function& function, Device device) {
  Metadata metadata = load_safetensors_metadata(file);
  if (metadata["adtool.record"] != "1")
    throw Error("'" + file.string() + "' is no record of version 1; write one with adtool.record in Python");
  const StateDict all = load_safetensors(file, kCpu);
  const auto recorded = [&](const std::string& name) {
    const auto error = all.find("error." + name);
    return Recorded{all.at(name), error != all.end() ? error->second.item() : 0};
  };
  const auto below = [&](const std::string& prefix, const auto& visit) {
    for (auto each = all.lower_bound(prefix); each != all.end() && each->first.starts_with(prefix); ++each) {
      const std::string rest = each->first.substr(prefix.size());
      if (rest.empty() || rest[0] == '.') visit(rest, each->first);
    }
  };
  for (std::string number = "0"; all.contains("output." + number); number = std::to_string(outputs.size())) {
    if (all.contains("seed." + number)) seeds[outputs.size()] = all.at("seed." + number);
    outputs.push_back(recorded("output." + number));
  }

  std::vector<std::string> inputs;
  std::istringstream lines(metadata["inputs"]);
  for (std::string line; std::getline(lines, line);) inputs.push_back(line);
  const auto prefixes = prefixes_of(function, inputs, metadata.contains("module"));
  // What a function only writes starts as zeros like its output. Those outputs come last.
  auto written = std::ranges::count_if(
      function.parameters, [](const Slot& slot) { return slot.written && slot.kind != Kind::kStruct; });
  for (const Slot& slot : function.parameters) {
    const Device place = slot.kind != Kind::kMemory ? device : slot.is_on_device ? kCuda : kCpu;
    const auto output = slot.written && slot.kind != Kind::kStruct ? std::ssize(outputs) - written-- : -1;
    const auto prefix = prefixes.find(slot.name);
    if (prefix == prefixes.end() && output >= 0)
      arguments[slot.name] = to(zeros_like(outputs[output].value), place);
    if (prefix == prefixes.end()) continue;
    below(prefix->second, [&](const std::string& rest, const std::string& name) {
      arguments[slot.name + rest] = to(all.at(name), place);
    });
    below("gradient." + prefix->second, [&](const std::string& rest, const std::string& name) {
      if (slot.has_adjoint) gradients[slot.name + rest] = recorded(name);
    });
    if (prefix->second != "state") continue;
    state = slot.name;
    below("after",
          [&](const std::string& rest, const std::string& name) { buffers[state + rest] = recorded(name); });
    if (!std::filesystem::exists(weights)) continue;
    for (const auto& [name, tensor] : load_safetensors(weights, kCpu)) {
      if (!arguments.contains(state + '.' + name)) arguments[state + '.' + name] = to(tensor, place);
    }
  }
}

}  // namespace ad::detail::binding
