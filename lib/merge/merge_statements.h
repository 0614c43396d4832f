// Merges three versions of one declaration.
#pragma once

#include "adtool/merge/source.h"
#include "merge/writer.h"

namespace adtool::merge {

Passage merge_statements(const Declaration& base, const Declaration& yours, const Declaration& generated);

}  // namespace adtool::merge
