#include "against_scalar_tape.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "child_process.h"
#include "rounding_error.h"
#include "tape_messages.h"

namespace ad::detail::verify {
namespace {

constexpr int kSeconds = 120;
constexpr double kErrorMultiple = 8;
// A tolerance above this share of the gradient shows too little to be called a pass.
constexpr double kCoarsest = 0.05;

TapeAnswer ask(const std::string& program, TapeRequest request) {
  const std::unique_ptr<std::FILE, void (*)(std::FILE*)> file(std::tmpfile(),
                                                              [](std::FILE* open) { std::fclose(open); });
  if (!file) throw std::runtime_error("there is no room for a temporary file");
  write_message(file.get(), std::move(request));
  const Fate fate = run_in_child(kSeconds, [&] {
    const std::string descriptor = std::to_string(dup(fileno(file.get())));
    execl(program.c_str(), program.c_str(), descriptor.c_str(), nullptr);
    return false;
  });
  if (fate != Fate::kSucceeded)
    throw std::runtime_error(fate == Fate::kFailed ? "it crashes" : "it is too slow");
  TapeAnswer answer = read_answer(file.get());
  if (!answer.failure.empty()) throw std::runtime_error(answer.failure);
  return answer;
}

// The scalar is no built-in type, so a template or an overload may treat it in another way.
void require_same_function(const Subject& subject, const TapeRequest& request, const TapeAnswer& answer) {
  for (const auto& [name, values] : answer.outputs) {
    const Values expected = subject.read(subject.first_run(), name, 0);
    const double allowed = std::sqrt(answer.epsilon) * largest_finite_magnitude(expected);
    const auto is_near = [&](double a, double b) {
      return a == b || std::abs(a - b) <= allowed || (std::isnan(a) && std::isnan(b));
    };
    if (!std::ranges::equal(values, expected, is_near))
      throw std::runtime_error("'" + name + "' has another value");
  }
  for (const auto& [name, values] : request.inputs) {
    if (!answer.gradients.contains(name)) throw std::runtime_error("'" + name + "' is missing");
  }
}

TapeAnswer run_on_tape(const Subject& subject, const Trial& trial) {
  const Context& context = subject.context();
  TapeRequest request{context.example_index, context.recipe.value_or(Recipe()), {}, trial.seeds};
  for (const Leaf& input : subject.inputs()) {
    if (subject.is_differentiable(input) && !input.elements.empty())
      request.inputs[input.name] = context.access.read(input);
  }
  std::erase_if(request.seeds, [](const auto& seed) { return seed.second.empty(); });
  TapeAnswer answer = ask(context.tape_program, request);
  require_same_function(subject, request, answer);
  return answer;
}

Finding judge(const Subject& subject, const Leaf& input, const TapeAnswer& answer, const Trial& trial,
              const Results& results) {
  Finding finding;
  finding.name = gradient_name(input.name);
  finding.is_gradient = true;
  finding.layout = subject.context().access.layout(input);
  finding.oracle = Oracle::kTape;

  const Values& expected = answer.gradients.at(input.name);
  Values actual = subject.read(results, finding.name, expected.size());
  const auto is_finite = [](double x) { return std::isfinite(x); };
  if (actual.size() != expected.size() || !std::ranges::all_of(expected, is_finite)) {
    finding.reason = "the scalar tape's gradient is not finite, or has another size";
    return finding;
  }
  const double size = largest_finite_magnitude(expected);
  double largest = size;
  if (const auto start = trial.starts.find(input.name); start != trial.starts.end()) {
    for (std::size_t i = 0; i < actual.size(); ++i) actual[i] -= start->second[i];
    largest += largest_finite_magnitude(start->second);
  }

  Distance worst = distance(actual, expected);
  if (const auto odd = std::ranges::find_if_not(actual, is_finite); odd != actual.end())
    worst = {HUGE_VAL, static_cast<std::size_t>(odd - actual.begin())};
  const double noise = kErrorMultiple * answer.errors.at(input.name);
  finding.error = worst.size;
  finding.tolerance = noise + std::pow(answer.epsilon, 0.75) * largest;
  finding.empty = noise >= size;
  if (finding.error > finding.tolerance) {
    const std::string index = finding.layout.index_text(worst.element);
    finding.verdict = Verdict::kDifferent;
    finding.element = worst.element;
    finding.reason = (index.empty() ? "it" : "element " + index) + " is " +
                     number_text(actual[worst.element], finding.layout.epsilon) +
                     " and the scalar tape gives " +
                     number_text(expected[worst.element], finding.layout.epsilon) + " (allowed error " +
                     number_text(finding.tolerance) + "), from " + trial.text(subject.context().example);
  } else if (noise > kCoarsest * size && !finding.empty) {
    finding.reason = "rounding leaves too few digits of the gradient to compare";
  } else {
    finding.verdict = Verdict::kNumeric;
    finding.reason = "by the scalar tape";
  }
  return finding;
}

}  // namespace

ScalarTapeFindings check_against_scalar_tape(const Subject& subject) {
  ScalarTapeFindings findings;
  findings.obstacle = subject.context().tape_obstacle;
  if (subject.context().tape_program.empty()) return findings;
  std::vector<Trial> trials = make_trials(subject);
  // A hook need not be linear, so one answer does not serve all seeds.
  std::vector<TapeAnswer> answers;
  try {
    subject.context().enter({Verdict::kUndecided, "the verifier"});
    for (const Trial& trial : trials) answers.push_back(run_on_tape(subject, trial));
  } catch (const std::exception& error) {
    findings.obstacle = error.what();
    return findings;
  }

  std::vector<Leaf> inputs = subject.inputs();
  std::erase_if(inputs, [&](const Leaf& input) { return !answers[0].gradients.contains(input.name); });
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const TapeAnswer& answer = answers[i];
    Trial& trial = trials[i];
    findings.epsilon = answer.epsilon;
    findings.has_stops = findings.has_stops || answer.has_stops;
    const auto run = [&] {
      const Results results = subject.run_derivative(trial);
      for (const Leaf& input : inputs) findings.gradients.add(judge(subject, input, answer, trial, results));
    };
    run();
    for (const Leaf& input : inputs)
      add_start(trial, subject, input, largest_finite_magnitude(answer.gradients.at(input.name)));
    run();
  }
  return findings;
}

Finding reconcile(Finding by_tape, const Finding& by_differences) {
  // An error this far above their tolerance cannot hide in a random direction through the elements.
  constexpr double kPlain = 1000;
  if (by_tape.verdict == Verdict::kUndecided) return by_differences;
  const auto doubt = [&](const std::string& reason) {
    by_tape.verdict = Verdict::kUndecided;
    by_tape.reason = reason;
  };
  if (by_tape.verdict == Verdict::kNumeric) {
    if (by_differences.verdict == Verdict::kDifferent) {
      doubt("the scalar tape agrees, but " + by_differences.reason);
    } else {
      by_tape.reason += by_differences.verdict == Verdict::kNumeric ? " and finite differences"
                                                                    : " alone, as " + by_differences.reason;
    }
  } else if (std::isfinite(by_tape.error)) {
    if (by_differences.on_kink) doubt(by_tape.reason + ", but on a kink or a jump either may be right");
    if (by_differences.verdict == Verdict::kNumeric && by_tape.error > kPlain * by_differences.tolerance)
      doubt("finite differences agree, but " + by_tape.reason);
  }
  return by_tape;
}

}  // namespace ad::detail::verify
