// What happens around each run of the model or the implementation.
#include "ad/detail/verify/call.h"
#include "last_words.h"

namespace ad::detail::verify {

Running::Running() {
  LastWords::restart_clock();
}

// The clock keeps going, since a kernel that hangs shows only when its result is read.
Running::~Running() {
  LastWords::restart_clock();
}

}  // namespace ad::detail::verify
