#include "parts.h"

#include <algorithm>
#include <string_view>

namespace ad::detail::verify {

FusionPart& PartCollector::part(const std::string& name, Kind kind, void* address) {
  return parts_.emplace_back(FusionPart{
      .name = name, .kind = kind, .parameter = parameter_, .address = address, .constant = constant_});
}

void PartCollector::walk(const std::string& name, Shape& value) {
  for (int i = 0; i < value.size(); ++i) walk(dotted(name, std::to_string(i)), value[i]);
}

void PartCollector::walk(const std::string& name, TensorOptions& value) {
  part(name, Kind::kSetting).setting = std::string(name_of(value.dtype)) + " on " + name_of(value.device);
}

void PartCollector::walk(const std::string& name, NormSaved& value) {
  part(name + ".statistics", Kind::kTensor, &value.statistics).is_saved = true;
  walk(name + ".dims", value.dims);
}

void PartCollector::walk(const std::string& name, CrossEntropySaved& value) {
  part(name + ".statistics", Kind::kTensor, &value.statistics).is_saved = true;
  part(name + ".count", Kind::kTensor, &value.count).is_saved = true;
  walk(name + ".ignore_index", value.ignore_index);
  walk(name + ".reduction", value.reduction);
}

void PartCollector::walk(const std::string& name, AttentionOptions& value) {
  walk(name + ".is_causal", value.is_causal);
  walk(name + ".scale", value.scale);
  walk(name + ".dropout_p", value.dropout_p);
  walk(name + ".seed", value.seed);
}

void PartCollector::walk(const std::string& name, AttentionSaved& value) {
  part(name + ".logsumexp", Kind::kTensor, &value.logsumexp).is_saved = true;
  walk(name + ".options", value.options);
}

std::string printed_name(const char* name) {
  return std::string_view(name).starts_with("::") ? name + 2 : name;
}

Tensor* handle_of(const FusionPart& part) {
  if (part.kind == FusionPart::Kind::kTensor) return static_cast<Tensor*>(part.address);
  if (part.kind != FusionPart::Kind::kAdjoint) return nullptr;
  const Adjoint adjoint = *static_cast<Adjoint*>(part.address);
  return adjoint ? &*adjoint : nullptr;
}

const FusionPart* find_part(const std::vector<FusionPart>& parts, const std::string& name) {
  const auto found = std::ranges::find(parts, name, &FusionPart::name);
  return found == parts.end() ? nullptr : &*found;
}

bool is_within(const FusionPart& part, const std::string& parameter) {
  return part.name == parameter || part.name.starts_with(parameter + '.');
}

}  // namespace ad::detail::verify
