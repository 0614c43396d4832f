#include "against_graphs.h"

#include <algorithm>

namespace ad::detail::verify {
namespace {

bool are_equal(const GraphReport& graphs) {
  return graphs.obstacle.empty() && graphs.error.empty() && !graphs.findings.empty() &&
         std::ranges::all_of(graphs.findings,
                             [](const Finding& finding) { return finding.verdict == Verdict::kStructural; });
}

void copy_evidence(const GraphReport& graphs, ExampleReport& report) {
  if (are_equal(graphs)) report.proof = graphs.proof;
  report.divergence = graphs.divergence;
  report.fusions = graphs.fusions;
}

}  // namespace

void add_graph_report(const GraphReport& graphs, ExampleReport& report) {
  copy_evidence(graphs, report);
  if (!graphs.obstacle.empty()) {
    report.notes.push_back("the graphs were not compared, because " + graphs.obstacle);
    return;
  }
  if (!graphs.error.empty()) {
    if (report.verdict() != Verdict::kDifferent)
      report.notes.push_back("the graphs were not compared: under capture, " + graphs.error);
    return;
  }

  std::string unproved;
  for (const Finding& by_graph : graphs.findings) {
    Finding* finding = report.findings.find(by_graph.name);
    // Only finite differences can tell whether the tape lost anything.
    if (graphs.leaves_tape && (by_graph.verdict != Verdict::kStructural || finding == nullptr ||
                               finding->oracle == Oracle::kFiniteDifferences))
      continue;
    if (by_graph.verdict == Verdict::kDifferent) {
      report.findings.add(by_graph);
    } else if (by_graph.verdict != Verdict::kStructural) {
      if (unproved.empty())
        unproved = "the verdict on " + by_graph.name + " holds only for these values: " + by_graph.reason;
    } else if (finding != nullptr && finding->verdict == Verdict::kNumeric &&
               report.failure == Verdict::kBitwise) {
      finding->verdict = Verdict::kStructural;
    }
  }
  if (graphs.leaves_tape && report.verdict() > Verdict::kStructural) report.proof.reset();
  if (graphs.leaves_tape && report.verdict() <= Verdict::kNumeric) report.divergence.reset();
  if (graphs.reads_values && report.proof) {
    report.notes.emplace_back(
        "the code brings values to the host, so the graphs cover only inputs for which those are the same");
  }
  if (!graphs.narrowing.empty()) {
    report.notes.push_back(graphs.narrowing);
  } else if (report.verdict() == Verdict::kDifferent && report.proof) {
    report.notes.emplace_back(
        "the graphs are equal over the reals, so look for a fusion that is wrong, an overflow, state that is "
        "kept "
        "between calls, or another layout or size");
  }
  if (!unproved.empty() && report.verdict() != Verdict::kDifferent) report.notes.push_back(unproved);
}

void require_tested_fusions(std::span<ExampleReport> reports) {
  ExampleReport& example = reports.front();
  for (const std::string& fusion : example.fusions) {
    if (example.verdict() > Verdict::kNumeric ||
        std::ranges::count(reports.subspan(1), fusion, &ExampleReport::function) > 0)
      continue;
    example.failure = Verdict::kUndecided;
    example.reason =
        "the graphs rest on the fusion " + fusion + ", which no real run called, so it was not tested";
  }
}

void adopt_graph_report(const GraphReport& graphs, ExampleReport& report) {
  copy_evidence(graphs, report);
  report.inputs = graphs.inputs;
  const auto stop = [&](Verdict verdict, const std::string& reason) {
    report.failure = verdict;
    report.reason = reason;
  };
  if (!graphs.obstacle.empty())
    return stop(Verdict::kUndecided, "the graphs cannot be compared, because " + graphs.obstacle);
  if (!graphs.error.empty()) return stop(Verdict::kDifferent, graphs.error);
  for (const Finding& finding : graphs.findings) report.findings.add(finding);

  const auto is_number = [](const ExampleReport::Input& input) {
    return !input.constant && (input.layout.type == "float" || input.layout.type == "double");
  };
  if (const auto number = std::ranges::find_if(graphs.inputs, is_number); number != graphs.inputs.end()) {
    stop(Verdict::kUndecided, "'" + number->name + "' is no tensor, so its gradient is not in the graphs");
  } else if (std::ranges::none_of(graphs.findings, &Finding::is_gradient)) {
    stop(Verdict::kUndecided, "it has no gradient that is a tensor");
  } else if (!graphs.narrowing.empty()) {
    stop(Verdict::kUndecided, graphs.narrowing);
  } else if (!graphs.fusions.empty() && report.proof) {
    stop(Verdict::kUndecided,
         "the graphs are equal if each fusion is right, and --structural does not run them");
  }
}

}  // namespace ad::detail::verify
