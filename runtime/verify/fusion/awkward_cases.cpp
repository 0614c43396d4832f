#include "awkward_cases.h"

#include <algorithm>
#include <array>

#include <exception>

#include "ad/ops/convert.h"
#include "device_faults.h"
#include "large_case.h"
#include "size_plan.h"

namespace ad::detail::verify {
namespace {

using Outcome = KernelTest::Outcome;
using Role = Operand::Role;

constexpr Leeway kIllConditioned{.is_ill_conditioned = true};
// A call with more elements has its outer sizes cut for the cases that vary something else.
constexpr std::int64_t kMostElements = std::int64_t{1} << 18;
// Past a warp or a tile of 64; a multiple of 8, for vector loads, past a tile of 128; past a block of 1024.
constexpr std::array<std::int64_t, 3> kTailSizes{67, 136, 1031};
constexpr double kMostBytes = 256 << 20;
constexpr std::int64_t kDefaultIgnoreIndex = -100;

class Cases {
 public:
  Cases(KernelTest& test, const FusionInputs& seen)
      : test_(test), variants_(test.variants()), seen_(seen), plan_(seen, [&](const SizeMap& sizes) {
          return test.expect([&] { return test.variants().renewed(seen, sizes); }).has_value();
        }) {}

  void run() {
    find_accepted_sizes();
    vary_seeds_and_adjoints();
    vary_sizes();
    for (std::size_t i = 0; i < seen_.operands.size(); ++i) {
      vary_layout(i);
      vary_values(i);
    }
    repeat_at_same_addresses();
    widen();
    if (seen_.device != kCpu) check_streams();
    run_large_case(test_, seen_, plan_, working_);
  }

 private:
  FusionInputs at(const SizeMap& chosen) { return variants_.renewed(seen_, plan_.complete(chosen)); }
  FusionInputs fresh() { return at(working_); }

  // With adjoints that start non-zero, unless the reference insists on the ones that it was given.
  FusionInputs started(const FusionInputs& inputs) {
    try {
      return has(Role::kAdjoint) ? variants_.with_starting_adjoints(inputs, false) : inputs;
    } catch (const std::exception&) {
      return inputs;
    }
  }

  [[nodiscard]] bool has(Role role) const {
    return std::ranges::count(seen_.operands, role, &Operand::role) > 0;
  }

  [[nodiscard]] bool is_innermost(std::int64_t size) const {
    return std::ranges::any_of(seen_.operands, [&](const Operand& operand) {
      const Shape shape = operand.described().shape;
      return shape.size() > 1 && shape[shape.size() - 1] == size;
    });
  }

  // A kernel that refuses one size must still be tested on the others.
  void find_accepted_sizes() {
    for (const auto& [size, prime] : plan_.primes()) {
      for (const std::int64_t choice : {prime, 8 * prime}) {
        SizeMap chosen = accepted_;
        chosen[size] = choice;
        const char* what = choice == prime ? "prime sizes" : "sizes that end in part of a tile";
        if (test_.run_case(what, [&] { return at(chosen); }) != Outcome::kAgrees) continue;
        accepted_ = chosen;
        if (seen_.most_elements() > kMostElements && !is_innermost(size)) working_[size] = choice;
        break;
      }
    }
    std::string fixed;
    for (const std::int64_t size : plan_.fixed()) fixed += (fixed.empty() ? "" : ", ") + std::to_string(size);
    if (!fixed.empty()) test_.note("the reference or an integer argument fixes the sizes " + fixed);
  }

  void vary_sizes() {
    SizeMap ones;
    for (const auto& [size, prime] : plan_.primes()) {
      SizeMap chosen = accepted_;
      chosen[size] = ones[size] = 1;
      test_.run_case("size 1", [&] { return at(chosen); }, kIllConditioned);
      double bytes_per_square = 0;
      for (const std::int64_t tail : kTailSizes) {
        // The reference's memory may grow with the square of a size, as attention's does.
        const auto square = static_cast<double>(tail * tail);
        if (bytes_per_square * square > kMostBytes) break;
        chosen[size] = tail;
        reset_peak_memory_stats(seen_.device);
        const std::size_t before = memory_allocated(seen_.device);
        test_.run_case("sizes that end in part of a tile", [&] { return started(at(chosen)); });
        bytes_per_square = static_cast<double>(max_memory_allocated(seen_.device) - before) / square;
      }
    }
    if (ones.size() > 1) test_.run_case("size 1", [&] { return at(ones); }, kIllConditioned);
  }

  void vary_seeds_and_adjoints() {
    test_.run_case("new values", [&] { return fresh(); });
    if (has(Role::kSeed)) {
      test_.run_case("biased seeds", [&] { return variants_.with_biased_seeds(fresh()); });
    }
    if (!has(Role::kAdjoint)) return;
    test_.run_case("empty adjoints", [&] { return with_empty_adjoints(fresh()); });
    test_.run_case("non-zero adjoints", [&] { return variants_.with_starting_adjoints(fresh(), false); });
    test_.run_case("shared adjoints", [&] { return variants_.with_starting_adjoints(fresh(), true); });
  }

  // One operand at a time, since a kernel may refuse one layout and misread another.
  void vary_layout(std::size_t operand) {
    if (seen_.operands[operand].role == Role::kSpec || seen_.operands[operand].is_saved) return;
    const FusionInputs inputs = started(fresh());
    for (const Arrangement arrangement :
         {Arrangement::kTransposed, Arrangement::kSpaced, Arrangement::kPaddedRows, Arrangement::kMisaligned,
          Arrangement::kBroadcast}) {
      const std::optional<FusionInputs> moved = rearranged(inputs, operand, arrangement);
      if (!moved) continue;
      test_.run_case(
          arrangement == Arrangement::kMisaligned ? "misaligned tensors" : "non-contiguous tensors",
          [&] { return *moved; }, arrangement == Arrangement::kBroadcast ? kIllConditioned : Leeway());
    }
  }

  void vary_values(std::size_t index) {
    const Operand& operand = seen_.operands[index];
    if (operand.role != Role::kInput || !operand.value.defined() || operand.value.numel() == 0) return;
    const std::vector<double> masks = masking_values(operand.value);
    for (const double mask : masks) {
      test_.run_case("a fully masked row", [&] { return with_first_row(fresh(), index, mask); });
    }
    if (!masks.empty()) return;
    if (operand.is_floating()) {
      magnify(index);
      return;
    }
    std::int64_t ignored = kDefaultIgnoreIndex;
    for (const FusionPart& part : seen_.prototype->arguments()) {
      if (part.kind == FusionPart::Kind::kInteger && part.name.find("ignore") != std::string::npos) {
        ignored = part.integer;
      }
    }
    test_.run_case("ignored targets", [&] { return variants_.with_planted(fresh(), index, ignored); });
  }

  void magnify(std::size_t operand) {
    const char* what = "large magnitudes";
    std::optional<Expectation> expected =
        test_.expect([&] { return magnified(fresh(), operand); }, kIllConditioned);
    // Close to where the reference overflows, a right kernel may too.
    if (!expected || !expected->is_finite()) return;
    if (const std::optional<FusionRun> run = test_.run_kernel(what, expected->inputs())) {
      test_.record(what, expected->inputs(), expected->judge(*run));
    }
  }

  void repeat_at_same_addresses() {
    const char* what = "new data at the same addresses";
    const std::optional<Expectation> first = test_.expect([&] { return fresh(); });
    std::optional<Expectation> second = test_.expect([&] { return fresh(); });
    if (!first || !second) return;
    const std::optional<FusionRun> earlier = test_.run_kernel(what, first->inputs());
    if (!earlier) return;
    std::vector<std::pair<const Effect*, Tensor>> before;
    for (const Effect& effect : earlier->effects()) {
      if (effect.tensor.defined() && !earlier->is_borrowed(effect.tensor)) {
        before.emplace_back(&effect, clone(effect.tensor));
      }
    }
    const std::optional<FusionRun> later = test_.run_kernel(what, second->inputs(), &*earlier);
    if (!later) return;
    test_.record(what, second->inputs(), second->judge(*later));
    for (const auto& [effect, copy] : before) {
      if (!is_identical(effect->tensor, copy)) {
        test_.fail(what, second->inputs(), "it overwrites the '" + effect->name + "' of its previous call");
      }
    }
  }

  // Float32 shows a small wrong term that 16 bits round away. It is not what the model runs, so the kernel
  // may keep its approximations, or take the tensors for 16-bit ones and give nonsense.
  void widen() {
    const char* what = "float32";
    const double epsilon = seen_.epsilon();
    if (epsilon <= epsilon_of(kFloat32)) return;
    std::optional<Expectation> expected =
        test_.expect([&] { return widened(fresh(), kFloat32); }, {.least_epsilon = epsilon / 8});
    const std::optional<FusionRun> run = expected ? test_.run_kernel(what, expected->inputs()) : std::nullopt;
    if (!run) return;
    const std::vector<Finding> findings = expected->judge(*run);
    const bool is_nonsense = std::ranges::any_of(findings, [](const Finding& finding) {
      constexpr double kMostExcess = 64;
      return finding.verdict == Verdict::kDifferent && !(finding.error < kMostExcess * finding.tolerance);
    });
    if (is_nonsense) {
      test_.note("it does not take float32, and gives wrong values for it without throwing");
    } else {
      test_.record(what, expected->inputs(), findings);
    }
  }

  void check_streams() {
    const char* what = "a stalled stream";
    std::optional<Expectation> expected = test_.expect([&] { return fresh(); });
    if (!expected) return;
    const FusionInputs& inputs = expected->inputs();
    const std::optional<FusionRun> run = test_.run_kernel(what, inputs, nullptr, /*holds_back=*/true);
    if (!run) return;
    const std::vector<Finding> findings = expected->judge(*run);
    if (std::ranges::count(findings, Verdict::kDifferent, &Finding::verdict) > 0) {
      test_.fail(what, inputs, "it works on another stream, which does not wait for ad::cuda::stream()");
    }
    test_.record(what, inputs, findings);
    FusionRun captured(inputs);
    if (leaves_stream_unjoined(inputs.device, [&] { captured.run_kernel(); })) {
      test_.fail(what, inputs,
                 "it leaves work on another stream, for which ad::cuda::stream() does not wait");
    }
  }

  KernelTest& test_;
  Variants& variants_;
  const FusionInputs& seen_;
  SizePlan plan_;
  SizeMap accepted_;  // as awkward as the kernel takes
  SizeMap working_;   // as seen, since the kernel's fast path is for those, unless that is slow
};

}  // namespace

void run_awkward_cases(KernelTest& test, const FusionInputs& seen) {
  Cases(test, seen).run();
}

}  // namespace ad::detail::verify
