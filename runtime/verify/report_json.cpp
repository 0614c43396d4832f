// The report as `--json` prints it. docs/verify.md has the schema.
#include <nlohmann/json.hpp>

#include "report.h"

namespace ad::detail::verify {
namespace {

using Json = nlohmann::ordered_json;

Json described(const std::string& name, const Layout& layout) {
  return {{"name", name}, {"type", layout.type}, {"shape", layout.shape}, {"device", layout.device}};
}

Json finding_json(const Finding& finding) {
  Json json = described(finding.name, finding.layout);
  json["verdict"] = to_string(finding.verdict);
  json["oracle"] = to_string(finding.oracle);
  json["empty"] = finding.empty;
  json["error"] = finding.error;
  json["tolerance"] = finding.tolerance;
  if (finding.element) json["element"] = *finding.element;
  if (!finding.reason.empty()) json["reason"] = finding.reason;
  return json;
}

Json example_json(const ExampleReport& example) {
  Json json{{"function", example.function}, {"example", example.example}};
  json["verdict"] = to_string(example.verdict());
  if (!example.reason.empty()) json["reason"] = example.reason;
  json["notes"] = example.notes;
  for (const char* list : {"inputs", "outputs", "gradients"}) json[list] = Json::array();
  for (const ExampleReport::Input& input : example.inputs) {
    json["inputs"].push_back(described(input.name, input.layout));
  }
  for (const Finding& finding : example.findings.all()) {
    json[finding.is_gradient ? "gradients" : "outputs"].push_back(finding_json(finding));
  }
  return json;
}

}  // namespace

std::string Report::json() const {
  Json json{{"verdict", to_string(verdict())}, {"seed", seed}, {"checks", Json::array()}};
  for (const ExampleReport& example : examples) json["checks"].push_back(example_json(example));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ad::detail::verify
