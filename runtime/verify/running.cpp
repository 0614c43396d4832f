// What happens around each run of the model or the implementation.
#include "ad/detail/verify/call.h"
#include "coverage.h"
#include "last_words.h"

namespace ad::detail::verify {

Running::Running(Entry entry) {
  LastWords::restart_clock();
  Coverage::begin_run(entry);
}

// The clock keeps going, since a kernel that hangs shows only when its result is read.
Running::~Running() {
  Coverage::end_run();
  LastWords::restart_clock();
}

}  // namespace ad::detail::verify
