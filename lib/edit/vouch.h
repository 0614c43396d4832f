// Has the verifier judge the files of an ejected folder.
#pragma once

#include "adtool/edit/edit.h"
#include "edit/record.h"

namespace adtool::edit {

// A check that cannot be built is refused, like one that finds a fault.
Outcome vouch_for(const Record& record, const Options& options, const Verifying& verifying);

}  // namespace adtool::edit
