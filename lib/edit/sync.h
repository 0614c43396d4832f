// The part of `adtool sync` that `adtool eject` shares.
#pragma once

#include "adtool/edit/edit.h"
#include "edit/record.h"

namespace adtool::edit {

// Merges `generated` into the ejected folder, which then has the options of `wanted`, and verifies.
Outcome sync_with(const Generated& generated, const Record& wanted, const Options& options,
                  const Verifying& verifying);

}  // namespace adtool::edit
