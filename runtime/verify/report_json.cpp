// The report as `--json` prints it. docs/verify.md has the schema.
#include <nlohmann/json.hpp>

#include "report.h"

namespace ad::detail::verify {
namespace {

using Json = nlohmann::ordered_json;

std::string printed(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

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

Json line_json(const SourceLine& line) {
  return {{"file", line.file}, {"line", line.line}};
}

Json place_json(const std::vector<SourceLine>& lines) {
  Json json = line_json(lines[0]);
  json["callers"] = Json::array();
  for (std::size_t i = 1; i < lines.size(); ++i) json["callers"].push_back(line_json(lines[i]));
  return json;
}

Json divergence_json(const Divergence& divergence) {
  Json json{{"operation", divergence.operation}, {"reason", divergence.reason}};
  if (!divergence.implementation.empty()) json["implementation"] = place_json(divergence.implementation);
  if (!divergence.reference.empty()) json["reference"] = place_json(divergence.reference);
  if (divergence.edit) json["edit"] = line_json(*divergence.edit);
  return json;
}

Json example_json(const ExampleReport& example) {
  Json json{{"function", example.function}, {"example", example.example}};
  json["verdict"] = to_string(example.verdict());
  if (!example.reason.empty()) json["reason"] = example.reason;
  if (!example.fusion_of.empty()) json["fusion_of"] = example.fusion_of;
  if (example.proof) {
    json["proof"] = {{"method", example.proof->method},
                     {"error_chance", example.proof->error_chance},
                     {"fusions", example.fusions}};
  }
  if (example.divergence) json["divergence"] = divergence_json(*example.divergence);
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

// As an element of "checks".
std::string example_element(const ExampleReport& example) {
  std::string text;
  for (const char letter : '\n' + printed(example_json(example)))
    text.append(1, letter).append(letter == '\n' ? 4 : 0, ' ');
  return text.erase(text.rfind('\n'));
}

}  // namespace

std::string Report::json(Settled& settled) const {
  Json json{
      {"verdict", to_string(verdict())}, {"seed", seed}, {"command", command}, {"checks", Json::array()}};
  json["untaken"] = Json::array();
  for (const Untaken& branch : untaken)
    json["untaken"].push_back({{"file", branch.file}, {"line", branch.line}, {"reason", branch.reason}});
  std::string text = printed(json);
  const std::string opening = "\n  \"checks\": [";
  return text.insert(text.find(opening) + opening.size(), joined(settled, example_element, ",") + "\n  ");
}

std::string error_json(const std::string& message) {
  return printed({{"verdict", to_string(Verdict::kUndecided)}, {"error", message}});
}

}  // namespace ad::detail::verify
