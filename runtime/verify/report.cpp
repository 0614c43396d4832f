#include "report.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ad::detail::verify {
namespace {

std::string padded(std::string text, std::size_t width) {
  text.resize(width + 2, ' ');
  return text;
}

std::string remark(const Finding& finding) {
  if (finding.verdict > Verdict::kNumeric) return finding.reason;
  std::string text;
  const auto append = [&](const std::string& clause) { text += (text.empty() ? "" : "; ") + clause; };
  if (finding.verdict == Verdict::kNumeric || finding.tolerance > 0) {
    append("error " + number_text(finding.error) + ", allowed " + number_text(finding.tolerance));
  }
  if (!finding.reason.empty()) append(finding.reason);
  if (finding.empty) append("empty comparison: the reference is zero, to within its rounding error");
  return text;
}

std::string coverage(const ExampleReport& example) {
  std::string device = "cpu";
  std::string constants;
  for (const ExampleReport::Input& input : example.inputs) {
    if (input.layout.device != "cpu") device = input.layout.device;
    if (!input.constant && input.layout.floating()) continue;
    constants += ", " + input.name + (input.value.empty() ? " " + input.layout.text() : " = " + input.value);
  }
  return "covers these shapes and types on " + device + constants + ", and the branches that they take";
}

std::string place_text(const char* side, const std::vector<SourceLine>& lines) {
  std::string text;
  for (const SourceLine& line : lines)
    text += (text.empty() ? side : "      called from ") + line.text() + '\n';
  return text;
}

std::string divergence_text(const Divergence& divergence) {
  return "  first diverging operation: " + divergence.operation + ": " + divergence.reason + '\n' +
         place_text("    implementation  ", divergence.implementation) +
         place_text("    reference       ", divergence.reference) +
         (divergence.edit ? "    likely edit     " + divergence.edit->text() + '\n' : "");
}

std::string proof_text(const ExampleReport& example) {
  std::string text = "  the graphs are equal, by " + example.proof->method;
  if (example.proof->error_chance > 0)
    text += " (chance of error below " + number_text(example.proof->error_chance) + ")";
  for (const std::string& fusion : example.fusions) {
    text += (&fusion == example.fusions.data() ? ", with these expanded: " : ", ") + fusion;
  }
  return text + '\n';
}

std::string example_text(const ExampleReport& example) {
  std::string text =
      example.function + (example.fusion_of.empty() ? "" : ", a fusion of " + example.fusion_of) +
      (example.example.empty() ? "" : " on " + example.example + (example.is_made ? "" : "()")) + '\n';
  std::size_t name_width = 0;
  std::size_t layout_width = 0;
  for (const Finding& finding : example.findings.all()) {
    name_width = std::max(name_width, finding.name.size());
    layout_width = std::max(layout_width, finding.layout.text().size());
  }
  for (const Finding& finding : example.findings.all()) {
    text += "  " + padded(finding.name, name_width) + padded(finding.layout.text(), layout_width);
    text += to_string(finding.verdict);
    if (const std::string extra = remark(finding); !extra.empty()) text += "  " + extra;
    text += '\n';
  }
  for (const std::string& note : example.notes) text += "  note: " + note + '\n';
  if (example.proof) text += proof_text(example);
  if (example.divergence) text += divergence_text(*example.divergence);
  if (!example.reason.empty()) {
    text += std::string("  ") + to_string(example.failure) + ": " + example.reason + '\n';
  } else if (example.verdict() <= Verdict::kNumeric && example.fusion_of.empty()) {
    text += "  " + coverage(example) + '\n';
  }
  return text;
}

// The first few outputs and gradients that have this verdict.
std::string culprits(const Report& report, Verdict verdict) {
  constexpr int kShown = 4;
  std::string names;
  int count = 0;
  for (const ExampleReport& example : report.examples) {
    for (const Finding& finding : example.findings.all()) {
      if (finding.verdict == verdict && count++ < kShown) names += (names.empty() ? "" : ", ") + finding.name;
    }
  }
  if (count > kShown) names += " and " + std::to_string(count - kShown) + " more";
  return names;
}

bool rests_on_differences(const Report& report) {
  return std::ranges::any_of(report.examples, [](const ExampleReport& example) {
    return std::ranges::any_of(example.findings.all(), [](const Finding& finding) {
      return finding.oracle == Oracle::kFiniteDifferences;
    });
  });
}

}  // namespace

const char* to_string(Verdict verdict) {
  return std::array{"bitwise", "structural", "numeric", "undecided",
                    "different"}[static_cast<std::size_t>(verdict)];
}

const char* to_string(Oracle oracle) {
  return std::array{"reference", "tape", "finite differences", "graph",
                    "record"}[static_cast<std::size_t>(oracle)];
}

void Findings::add(Finding finding) {
  const auto [place, added] = places_.try_emplace(finding.name, findings_.size());
  if (added) {
    findings_.push_back(std::move(finding));
    return;
  }
  Finding& kept = findings_[place->second];
  const bool closer_to_failing = finding.verdict == Verdict::kNumeric && kept.verdict == Verdict::kNumeric &&
                                 finding.error * kept.tolerance > kept.error * finding.tolerance;
  if (finding.verdict > kept.verdict || closer_to_failing) {
    finding.empty = kept.empty;
    kept = std::move(finding);
  }
}

const Finding* Findings::find(const std::string& name) const {
  const auto place = places_.find(name);
  return place == places_.end() ? nullptr : &findings_[place->second];
}

ExampleReport::Input ExampleReport::Input::of(const Leaf& leaf, const Layout& layout) {
  return {leaf.name, layout, leaf.constant,
          leaf.integers.size() == 1 ? number_text(leaf.integers[0], 0) : ""};
}

Verdict ExampleReport::verdict() const {
  Verdict weakest = failure;
  for (const Finding& finding : findings.all()) weakest = std::max(weakest, finding.verdict);
  // Agreeing with its reference up to rounding is all that `structural` asks of a fusion.
  return !fusion_of.empty() && weakest == Verdict::kNumeric ? Verdict::kStructural : weakest;
}

Verdict Report::verdict() const {
  Verdict weakest = examples.empty() ? Verdict::kUndecided : Verdict::kBitwise;
  for (const ExampleReport& example : examples) weakest = std::max(weakest, example.verdict());
  return weakest;
}

int Report::exit_status() const {
  return std::array{0, 0, 0, 3, 1}[static_cast<std::size_t>(verdict())];
}

std::string Report::joined(Settled& settled, std::string (*print)(const ExampleReport&),
                           const char* between) const {
  std::string text;
  for (std::size_t i = 0; i + 1 < examples.size(); ++i) {
    if (i == settled.size()) settled.push_back(print(examples[i]));
    text.append(settled[i]).append(between);
  }
  return examples.empty() ? text : text + print(examples.back());
}

std::string Report::text(Settled& settled) const {
  std::string text = joined(settled, [](const ExampleReport& each) { return example_text(each) + '\n'; }, "");
  for (const Untaken& branch : untaken)
    text += "not taken: " + branch.file + ':' + std::to_string(branch.line) + ": " + branch.reason + '\n';
  if (!untaken.empty()) text += '\n';
  const Verdict weakest = verdict();
  if (weakest > Verdict::kNumeric && !command.empty()) text += "to reproduce: " + command + '\n';
  text += std::string("verdict: ") + to_string(weakest);
  if (weakest == Verdict::kNumeric && rests_on_differences(*this)) text += ", by finite differences";
  if (weakest > Verdict::kNumeric) {
    if (const std::string names = culprits(*this, weakest); !names.empty()) text += " in " + names;
  }
  if (weakest == Verdict::kDifferent) text += " (reproduce with --seed " + std::to_string(seed) + ")";
  return text + '\n';
}

}  // namespace ad::detail::verify
