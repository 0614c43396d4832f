// Runs the editing command in a scratch copy, and takes back the implementation's files and nothing else.
#pragma once

#include "adtool/tune/tune.h"
#include "tune/round.h"
#include "tune/snapshot.h"
#include "tune/supervisor.h"

namespace adtool::tune {

// The round's brief must be in the log, where this adds the command's output and its edit. The copy is gone
// when it returns. Throws Rejection unless the command ends well and has made an edit.
Version run_editor(const Options& options, const Snapshot& snapshot, const Supervisor& supervisor,
                   Round& round);

}  // namespace adtool::tune
