// Generated files in a folder that is not ejected. Their checksums lie beside them, to tell when they are
// edited.
#pragma once

#include <string>

#include "adtool/edit/folder.h"
#include "edit/names.h"
#include "edit/record.h"

namespace adtool::edit {

class GeneratedFiles {
 public:
  GeneratedFiles(Folder& folder, const Names& names);

  // Whether adtool last wrote this text as that file.
  [[nodiscard]] bool wrote(const std::string& name, const std::string& text) const;

  // Whether putting `fresh` there would lose something.
  [[nodiscard]] bool is_edited(const std::string& name, const std::string& fresh) const;

  [[nodiscard]] bool knows(const std::string& name) const;

  // Whether the file is there, as adtool wrote it.
  [[nodiscard]] bool is_untouched(const std::string& name) const;

  // Throws std::runtime_error rather than lose something. `advice` says how to keep an edit. A file without
  // text is removed if it is untouched.
  void write(Contents files, const std::string& advice);

 private:
  Folder& folder_;
  const Names& names_;
  Checksums sums_;
};

}  // namespace adtool::edit
