#include "edit/generated_files.h"

#include <stdexcept>

#include "adtool/merge/source.h"

namespace adtool::edit {

GeneratedFiles::GeneratedFiles(Folder& folder, const Names& names) : folder_(folder), names_(names) {
  if (const std::optional<std::string> text = folder.read(names.sums))
    sums_ = parse_sums(*text, folder.path() / names.sums);
}

bool GeneratedFiles::wrote(const std::string& name, const std::string& text) const {
  const auto sum = sums_.find(name.substr(names_.stem.size()));
  return sum != sums_.end() && sum->second == checksum(text);
}

bool GeneratedFiles::is_edited(const std::string& name, const std::string& fresh) const {
  const std::string text = folder_.read(name).value_or("");
  return !text.empty() && text != fresh && !wrote(name, text) && checksum(text) != checksum(fresh);
}

bool GeneratedFiles::knows(const std::string& name) const {
  return sums_.contains(name.substr(names_.stem.size()));
}

bool GeneratedFiles::is_untouched(const std::string& name) const {
  return knows(name) && wrote(name, folder_.read(name).value_or(""));
}

void GeneratedFiles::write(Contents files, const std::string& advice) {
  std::erase_if(files, [&](const auto& file) { return !file.second && !is_untouched(file.first); });
  for (auto& [name, text] : files) {
    const std::string key = name.substr(names_.stem.size());
    if (!text) {
      sums_.erase(key);
      continue;
    }
    if (is_edited(name, *text)) {
      throw std::runtime_error("'" + (folder_.path() / name).string() + "' " +
                               (sums_.contains(key) ? "was edited" : "may hold edits") +
                               ", so it is not overwritten. To start afresh, delete it. " + advice);
    }
    sums_[key] = checksum(*text);
  }
  files[names_.sums] = print_sums(sums_);
  for (auto& [name, text] : files) {
    if (text) text = merge::saved_like(folder_.read(name).value_or(""), *text);
  }
  folder_.write(std::move(files));
}

}  // namespace adtool::edit
