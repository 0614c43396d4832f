// The text that tells the editing command its task, the rules, and how the last round went.
#pragma once

#include <string>
#include <vector>

#include "adtool/tune/tune.h"
#include "tune/log.h"
#include "tune/snapshot.h"

namespace adtool::tune {

// `adtool SUBCOMMAND` for the files of a copy, as it is run from there.
std::vector<std::string> command_in_copy(const char* subcommand, const Snapshot& snapshot);

// For the log's last round, which has only begun. In Markdown.
std::string write_brief(const Options& options, const Snapshot& snapshot, const Log& log);

}  // namespace adtool::tune
