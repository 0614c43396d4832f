// Records which of the user's branches and functions the checked runs reach.
#pragma once

#include <span>

#include "ad/detail/verify/check.h"
#include "report.h"

namespace ad::detail::verify {

// At most one lives at a time. It also sees the runs in child processes.
class Coverage {
 public:
  explicit Coverage(std::span<const Branch> branches);
  Coverage(const Coverage&) = delete;
  Coverage& operator=(const Coverage&) = delete;
  ~Coverage();

  // Of the reference only the next run counts, since finite differences go where no derivative is checked.
  static void begin_example();
  static void begin_run(Entry entry);
  static void end_run();

  // Lists what was not taken. A pass becomes `undecided` if a replacement for generated code never ran.
  void add_to(Report& report) const;

 private:
  std::span<const Branch> branches_;
};

}  // namespace ad::detail::verify
