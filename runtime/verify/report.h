// The verdicts of a check, and how they print.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "values.h"

namespace ad::detail::verify {

// From the strongest to the weakest.
enum class Verdict { kBitwise, kStructural, kNumeric, kUndecided, kDifferent };

enum class Oracle { kReference, kTape, kFiniteDifferences, kGraph, kRecord };

// What comparing one output or gradient showed.
struct Finding {
  std::string name;
  bool is_gradient = false;
  Layout layout;
  Oracle oracle = Oracle::kReference;
  Verdict verdict = Verdict::kUndecided;
  bool empty = false;    // the reference's values are zero, or lost in its rounding error
  bool on_kink = false;  // finite differences do not settle
  double error = 0;
  double tolerance = 0;
  std::optional<std::size_t> element;  // the worst one, if the verdict is `different`
  std::string reason;
};

class Findings {
 public:
  // Of two findings with one name, the weaker stays, and it is empty if the first was.
  void add(Finding finding);
  [[nodiscard]] const Finding* find(const std::string& name) const;
  Finding* find(const std::string& name) { return const_cast<Finding*>(std::as_const(*this).find(name)); }
  [[nodiscard]] const std::vector<Finding>& all() const { return findings_; }

 private:
  std::vector<Finding> findings_;
  std::unordered_map<std::string, std::size_t> places_;
};

struct SourceLine {
  std::string file;
  int line = 0;

  auto operator<=>(const SourceLine&) const = default;
  [[nodiscard]] std::string text() const { return file + ':' + std::to_string(line); }
};

// Where the implementation first leaves the reference. A place is a line and then those of its callers.
struct Divergence {
  std::string operation;
  std::string reason;
  std::vector<SourceLine> implementation = {};
  std::vector<SourceLine> reference = {};
  std::optional<SourceLine> edit = {};  // the most likely cause, among the changes to the generated code

  // What that is chosen by.
  bool is_new_operation = false;  // the reference has none of its kind near there
  // The implementation's lines that have run operations by then: those with the reference's values, and the
  // rest.
  std::vector<SourceLine> agreeing = {}, also_run = {};
};

// That the graphs of all outputs and gradients are equal.
struct Proof {
  std::string method;
  double error_chance = 0;
};

struct ExampleReport {
  struct Input {
    static Input of(const Leaf& leaf, const Layout& layout);

    std::string name;
    Layout layout;
    bool constant;
    std::string value;  // of a single integer
  };

  std::string function;
  std::string example;
  std::string fusion_of;  // its declared reference, where `function` is a fusion
  std::vector<Input> inputs;
  Findings findings;
  std::vector<std::string> notes;
  std::optional<Proof> proof;
  std::vector<std::string> fusions;  // that were expanded in the graphs
  std::optional<Divergence> divergence;
  // What stopped the check, if anything did.
  Verdict failure = Verdict::kBitwise;
  std::string reason;
  bool is_made = false;        // the verifier made the inputs
  bool shows_nothing = false;  // it is undecided only because every gradient is zero

  [[nodiscard]] Verdict verdict() const;
};

// A branch that no example took.
struct Untaken {
  std::string file;
  int line;
  std::string reason;
};

struct Report {
  std::uint64_t seed = 0;
  std::vector<ExampleReport> examples;
  std::string command = {};  // that repeats this run
  std::vector<Untaken> untaken = {};

  [[nodiscard]] Verdict verdict() const;
  [[nodiscard]] int exit_status() const;

  // A report is printed again before each call under test. `settled` keeps all examples but the last as they
  // were printed before.
  using Settled = std::vector<std::string>;
  [[nodiscard]] std::string text(Settled& settled) const;
  [[nodiscard]] std::string json(Settled& settled) const;
  [[nodiscard]] std::string text() const {
    Settled settled;
    return text(settled);
  }

 private:
  std::string joined(Settled& settled, std::string (*print)(const ExampleReport&), const char* between) const;
};

// What `--json` prints in place of a report.
std::string error_json(const std::string& message);

const char* to_string(Verdict verdict);
const char* to_string(Oracle oracle);

}  // namespace ad::detail::verify
