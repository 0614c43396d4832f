// The files of an ejected folder.
#pragma once

#include <optional>
#include <string>

#include "adtool/edit/edit.h"
#include "adtool/edit/folder.h"
#include "edit/handover.h"
#include "edit/names.h"
#include "edit/record.h"

namespace adtool::edit {

struct Ejected {
  Record record;
  std::string header, source;  // yours, as you saved them
  Handover base;               // its rest is missing if the file is
};

// Nothing if nothing was ejected there.
std::optional<Record> read_record(Folder& folder, const Names& names);

// Throws std::runtime_error if a file is missing, or one that is not the user's was changed.
Ejected read_ejected(Folder& folder, const Names& names, Record record);

// Also sets the record's checksums of the files. Each file keeps its kind of line endings.
Contents contents_of(Ejected ejected, Folder& folder, const Names& names);

// The file for nvcc only includes the source, so it is written once and never merged.
void add_missing_kernels(Contents& files, const Generated& generated, Folder& folder, const Names& names);

// Stands for the code of both files, without their comments.
std::string signature(const Ejected& ejected);

}  // namespace adtool::edit
