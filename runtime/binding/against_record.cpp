// The check of `adtool verify --against`.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "ad/ad.h"
#include "binding/record.h"
#include "verify/report.h"

namespace ad::detail::binding {
namespace {

using verify::Finding;
using verify::Verdict;

// Where terms cancel, all that is left of a value is rounding, and two right programs differ by a few times
// that.
constexpr double kOwnErrors = 8;

double relative_tolerance(DType dtype) {
  return dtype == kFloat64    ? 1e-9
         : dtype == kFloat32  ? 1e-4
         : dtype == kFloat16  ? 5e-3
         : dtype == kBFloat16 ? 4e-2
                              : 0;
}

// An empty `ours` is zero.
Finding compare(const std::string& name, const Tensor& ours, const Recorded& theirs, bool is_gradient) {
  const Tensor& value = theirs.value;
  Finding finding;
  finding.name = name;
  finding.is_gradient = is_gradient;
  finding.oracle = verify::Oracle::kRecord;
  finding.layout = {name_of(value.dtype()), {value.shape().begin(), value.shape().end()}};
  finding.verdict = Verdict::kDifferent;
  // A run of numbers has no shape but its length.
  if (ours.defined() && (ours.dim() > 1 ? ours.shape() != value.shape() : ours.numel() != value.numel())) {
    finding.reason = "it is " + describe(ours);
    return finding;
  }
  const std::vector<double> expected = to_vector(value);
  const std::vector<double> actual = ours.defined() ? to_vector(ours) : std::vector<double>(expected.size());
  double largest = 0;
  std::size_t worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isfinite(expected[i])) largest = std::max(largest, std::abs(expected[i]));
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double gap = std::isfinite(actual[i] - expected[i]) ? std::abs(actual[i] - expected[i]) : HUGE_VAL;
    if (gap > finding.error) std::tie(finding.error, worst) = std::pair(gap, i);
  }
  finding.tolerance = std::max(relative_tolerance(value.dtype()) * largest,
                               std::isfinite(theirs.own_error) ? kOwnErrors * theirs.own_error : 0);
  finding.empty = is_gradient && largest <= finding.tolerance;
  if (finding.error <= finding.tolerance) {
    finding.verdict = Verdict::kNumeric;
    if (finding.error > relative_tolerance(value.dtype()) * largest)
      finding.reason = "within PyTorch's own rounding error only";
    return finding;
  }
  finding.element = worst;
  finding.reason = "element " + finding.layout.index_text(worst) + " is " +
                   verify::number_text(actual[worst], 1e-7) + " and PyTorch gives " +
                   verify::number_text(expected[worst], 1e-7);
  constexpr double kShareOfOneKink = 0.05;
  if (is_gradient && value.dtype() != kFloat64 && finding.error < kShareOfOneKink * largest)
    finding.reason += "; a ReLU that rounds across zero can do that, so try a record in float64";
  return finding;
}

void check(const Function& function, const Record& record, verify::ExampleReport& report) {
  Source source(record.arguments);
  const std::unique_ptr<Pass> pass = function.forward(source);
  for (const Slot& slot : function.parameters) {
    const auto found = record.arguments.find(slot.name);
    if (found == record.arguments.end()) continue;
    const Tensor& given = found->second;
    report.inputs.push_back(
        {slot.name,
         {name_of(given.dtype()), {given.shape().begin(), given.shape().end()}, name_of(given.device())},
         !slot.has_adjoint,
         ""});
  }
  StateDict seeds;
  StateDict state = record.arguments;
  std::size_t number = 0;
  for (const auto& [name, result] : pass->results) {
    if (!record.state.empty() && name.starts_with(record.state + '.')) {
      state[name] = result;
      continue;
    }
    if (number == record.outputs.size()) throw Error("the record has no output for '" + name + "'");
    report.findings.add(compare(name, result, record.outputs[number], false));
    const auto seed = record.seeds.find(number++);
    if (seed != record.seeds.end() && seed->second.numel() == result.numel())
      seeds[name] = to(to(reshape(seed->second, result.shape()), result.dtype()), result.device());
  }
  if (!record.seeds.empty() && record.seeds.rbegin()->first >= number)
    throw Error("the record differentiates more outputs than the function has");
  for (const auto& [name, buffer] : record.buffers) {
    if (source.used().contains(name)) report.findings.add(compare(name, state[name], buffer, false));
  }
  if (report.verdict() == Verdict::kDifferent) return;

  report.failure = Verdict::kDifferent;  // if it throws
  const Named all = pass->backward(seeds);
  report.failure = Verdict::kBitwise;
  StateDict gradients(all.begin(), all.end());
  for (const auto& [name, gradient] : record.gradients) {
    if (!source.used().contains(name)) throw Error("the model has no field for '" + name + "'");
    report.findings.add(compare("d_" + name, gradients[name], gradient, true));
  }
  for (const auto& [name, gradient] : all) {
    if (gradient.is_floating_point() && !record.gradients.contains(name))
      report.notes.push_back("the record has no gradient for '" + name + "'");
  }
  if (std::ranges::none_of(report.findings.all(),
                           [](const Finding& each) { return each.is_gradient && !each.empty; }))
    throw Error("every gradient in the record is zero, which shows nothing");
}

}  // namespace

// RECORD WEIGHTS DEVICE FORMAT
int check_against(int argc, const char* const* argv) {
  if (argc != 5) return 2;
  const Function& function = functions().front();
  verify::Report report;
  verify::ExampleReport& example = report.examples.emplace_back();
  example.function = function.name;
  example.example = argv[1];
  example.is_made = true;
  try {
    const Device device = std::string(argv[3]) == "cuda" ? kCuda : kCpu;
    set_default_device(device);
    check(function, Record(argv[1], argv[2], function, device), example);
  } catch (const std::exception& error) {
    example.failure = std::max(example.failure, Verdict::kUndecided);
    example.reason = error.what();
  }
  verify::Report::Settled settled;
  std::fputs((std::string(argv[4]) == "json" ? report.json(settled) : report.text()).c_str(), stdout);
  return report.exit_status();
}

}  // namespace ad::detail::binding
