#include "edit/record.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <stdexcept>

#include "adtool/merge/source.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;

constexpr int kFormat = 1;
// The parser recurses, and these files have few brackets.
constexpr std::ptrdiff_t kMostBrackets = 1000;

template <class Self, class Visit>
void for_each_field(Self& record, const Visit& visit) {
  visit("ejected", record.ejected);
  visit("functions", record.functions);
  visit("const", record.const_parameters);
  visit("modes", record.modes);
  visit("flags", record.flags);
  visit("build_directory", record.build_directory);
  visit("impl", record.implementation);
  visit("files", record.files);
  visit("uses", record.uses);
  visit("rejected", record.rejected);
}

template <class Read>
void parse(std::string_view text, const fs::path& file, const Read& read) {
  const auto damaged = [&](const std::string& cause) {
    return std::runtime_error("'" + file.string() + "' is damaged (" + cause +
                              "). Restore it from version control");
  };
  if (std::ranges::count_if(text, [](char c) { return c == '[' || c == '{'; }) > kMostBrackets)
    throw damaged("it nests too deeply");
  llvm::Expected<json::Value> value = json::parse(merge::plain(text));
  if (!value) throw damaged(llvm::toString(value.takeError()));
  json::Path::Root root;
  json::ObjectMapper fields(*value, root);
  int format = 0;
  if (!fields || !fields.map("format", format) || format < 1) throw damaged("it names no format");
  if (format > kFormat) {
    throw std::runtime_error("'" + file.string() + "' has format " + std::to_string(format) +
                             ", which needs a later version of adtool");
  }
  if (!read(fields)) throw damaged(llvm::toString(root.getError()));
}

json::Value to_json(const std::string& text) {
  if (!json::isUTF8(text))
    throw std::runtime_error("cannot record '" + json::fixUTF8(text) + "': it is not UTF-8");
  return text;
}

json::Value to_json(const std::vector<std::string>& texts) {
  json::Array array;
  for (const std::string& text : texts) array.push_back(to_json(text));
  return array;
}

json::Value to_json(const Checksums& sums) {
  json::Object object;
  for (const auto& [name, sum] : sums) {
    if (json::isUTF8(name)) object[name] = sum;
  }
  return object;
}

std::string print(json::Object object) {
  object["format"] = kFormat;
  return llvm::formatv("{0:2}\n", json::Value(std::move(object)));
}

}  // namespace

std::string checksum(std::string_view text) {
  const std::string lines = merge::plain(text);
  return llvm::utohexstr(llvm::xxh3_64bits(merge::form_of(merge::tokenize(lines))), /*LowerCase=*/true, 16);
}

Record parse_record(std::string_view text, const fs::path& file) {
  Record record;
  parse(text, file, [&](json::ObjectMapper& fields) {
    bool is_whole = true;
    for_each_field(record, [&](llvm::StringLiteral name, auto& field) {
      is_whole = is_whole && fields.map(name, field);
    });
    return is_whole && fields.mapOptional("optimize", record.optimize);
  });
  return record;
}

Checksums parse_sums(std::string_view text, const fs::path& file) {
  Checksums files;
  parse(text, file, [&](json::ObjectMapper& fields) { return fields.map("files", files); });
  return files;
}

std::string print_record(const Record& record) {
  json::Object object;
  for_each_field(record, [&](llvm::StringLiteral name, const auto& field) { object[name] = to_json(field); });
  // Only if set, so that a sync leaves the records of earlier releases as they are.
  if (record.optimize) object["optimize"] = true;
  return print(std::move(object));
}

std::string print_sums(const Checksums& files) {
  return print(json::Object{{"files", to_json(files)}});
}

}  // namespace adtool::edit
