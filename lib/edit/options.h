// Between the command line's options and the record's.
#pragma once

#include <string>
#include <vector>

#include "adtool/edit/edit.h"
#include "edit/record.h"

namespace adtool::edit {

// Takes over the options that decide what is generated, and the files of --impl. Compiler flags often belong
// to one machine, so they are recorded only on request.
Record with_options(Record record, const Options& options, bool records_flags);

// The options' own compiler flags win over the record's.
GenerateOptions generate_options(const Record& record, const Options& options);

// `adtool SUBCOMMAND` with these options, for a shell.
std::string command_for(const std::string& subcommand, const Options& options);

}  // namespace adtool::edit
