#include "edit/ejected.h"

#include <stdexcept>

#include "adtool/merge/source.h"

namespace adtool::edit {
namespace {

[[noreturn]] void refuse(const Folder& folder, const std::string& name, const std::string& cause) {
  throw std::runtime_error("'" + (folder.path() / name).string() + "' " + cause);
}

bool is_intact(const Record& record, const Names& names, const std::string& name, const std::string& text) {
  const auto sum = record.files.find(name.substr(names.stem.size()));
  return sum != record.files.end() && sum->second == checksum(text);
}

}  // namespace

std::optional<Record> read_record(Folder& folder, const Names& names) {
  if (const std::optional<std::string> text = folder.read(names.record))
    return parse_record(*text, folder.path() / names.record);
  if (folder.read(names.source_base))
    refuse(folder, names.record, "is missing, though a merge base is there. Restore it from version control");
  return std::nullopt;
}

Ejected read_ejected(Folder& folder, const Names& names, Record record) {
  const auto yours = [&](const std::string& name) {
    std::optional<std::string> text = folder.read(name);
    if (!text)
      refuse(folder, name, "is missing. Restore it, or copy '" + name + ".base' to it for one without edits");
    return std::move(*text);
  };
  const auto base = [&](const std::string& name) {
    const std::optional<std::string> text = folder.read(name);
    if (!text || !is_intact(record, names, name, *text)) {
      refuse(folder, name,
             std::string(text ? "was changed" : "is missing") +
                 ", and without it your edits cannot be told from generated code. Restore it and '" +
                 names.record + "' from one commit");
    }
    return merge::plain(*text);
  };
  Ejected ejected{
      {}, yours(names.header), yours(names.source), {base(names.header_base), base(names.source_base), {}}};
  if (const std::optional<std::string> rest = folder.read(names.rest); rest && !record.ejected.empty()) {
    if (!is_intact(record, names, names.rest, *rest)) {
      refuse(folder, names.rest,
             "is generated, but was edited. Move it away, run `adtool eject` with --function for the "
             "functions that "
             "you changed, and make the change in '" +
                 names.source + "'");
    }
    ejected.base.rest = merge::plain(*rest);
  }
  ejected.record = std::move(record);
  return ejected;
}

Contents contents_of(Ejected ejected, Folder& folder, const Names& names) {
  Contents files{{names.header_base, ejected.base.header}, {names.source_base, ejected.base.source}};
  if (ejected.base.rest) files[names.rest] = ejected.base.rest;
  const bool had_rest = ejected.record.files.contains(names.rest.substr(names.stem.size()));
  if (const auto old = folder.read(names.rest); old && ejected.base.rest && !had_rest)
    refuse(folder, names.rest, "is in the way, and adtool did not write it");
  ejected.record.files.clear();
  for (const auto& [name, text] : files)
    ejected.record.files[name.substr(names.stem.size())] = checksum(*text);
  files[names.record] = print_record(ejected.record);
  for (auto& [name, text] : files) text = merge::saved_like(folder.read(name).value_or(""), *text);

  files[names.header] = std::move(ejected.header);
  files[names.source] = std::move(ejected.source);
  if (had_rest && !ejected.base.rest) files[names.rest] = std::nullopt;
  return files;
}

void add_missing_kernels(Contents& files, const Generated& generated, Folder& folder, const Names& names) {
  if (!generated.kernels.empty() && !folder.read(names.kernels)) files[names.kernels] = generated.kernels;
}

std::string signature(const Ejected& ejected) {
  const std::string text = merge::plain(ejected.header) + '\n' + merge::plain(ejected.source);
  return checksum(merge::code_of(merge::tokenize(text)));
}

}  // namespace adtool::edit
