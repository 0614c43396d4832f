#include "coverage.h"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "ad/detail/verify/branch.h"

namespace ad::detail::verify {
namespace {

unsigned char* marks = nullptr;
bool counts_reference = false;

// Empty if there is nothing to say. A branch inside one that was not taken is such a case.
std::string missed(const Branch& branch, bool was_false, bool was_true) {
  const std::string text = "'" + std::string(branch.text) + "'";
  if (branch.kind == Branch::Kind::kFusion) return was_true ? "" : "the fusion " + text + " is never called";
  if (was_false == was_true) return "";
  if (branch.kind == Branch::Kind::kChoice) return text + (was_true ? " is never false" : " is never true");
  if (was_true) return "";
  return branch.kind == Branch::Kind::kCase ? text + " is never reached"
                                            : "the loop on " + text + " never runs";
}

}  // namespace

Coverage::Coverage(std::span<const Branch> branches) : branches_(branches) {
  if (branches.empty()) return;
  void* shared =
      mmap(nullptr, 2 * branches.size(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "cannot record branches");
  marks = static_cast<unsigned char*>(shared);
}

Coverage::~Coverage() {
  if (marks != nullptr) munmap(std::exchange(marks, nullptr), 2 * branches_.size());
}

void Coverage::begin_example() {
  counts_reference = true;
}

void Coverage::begin_run(Entry entry) {
  if (entry != Entry::kReference || std::exchange(counts_reference, false)) branch_marks = marks;
}

void Coverage::end_run() {
  branch_marks = nullptr;
}

void Coverage::add_to(Report& report) const {
  const bool passes = report.verdict() <= Verdict::kNumeric;
  for (std::size_t i = 0; i < branches_.size(); ++i) {
    const Branch& branch = branches_[i];
    const bool was_true = marks[2 * i + 1] != 0;
    if (branch.kind != Branch::Kind::kReplacement) {
      if (std::string what = missed(branch, marks[2 * i] != 0, was_true); !what.empty())
        report.untaken.push_back({branch.file, branch.line, std::move(what)});
    } else if (passes && !was_true) {
      ExampleReport& unchecked = report.examples.emplace_back();
      unchecked.function = branch.text;
      unchecked.failure = Verdict::kUndecided;
      unchecked.reason = "no example ran its definition at " + std::string(branch.file) + ':' +
                         std::to_string(branch.line) + ", so that is not checked";
    }
  }
}

}  // namespace ad::detail::verify
