#include "io/header.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "ad/error.h"

namespace ad::detail {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::array<std::pair<DType, std::string_view>, 7> kDTypeCodes{{{kBool, "BOOL"},
                                                                         {kInt32, "I32"},
                                                                         {kInt64, "I64"},
                                                                         {kFloat16, "F16"},
                                                                         {kBFloat16, "BF16"},
                                                                         {kFloat32, "F32"},
                                                                         {kFloat64, "F64"}}};

// Text from the file, made fit for a message: short, and with no control characters.
std::string excerpt(const std::string& text) {
  constexpr std::size_t kLength = 200;
  return Json(text.substr(0, kLength)).dump(-1, ' ', true, Json::error_handler_t::replace) +
         (text.size() > kLength ? "..." : "");
}

// Takes the parser's events directly. It builds no tree and stops at the first value that is out of place,
// so neither deep nesting nor a long list costs any memory.
class HeaderReader {
 public:
  Header take_header() { return std::move(header_); }

  bool start_object(std::size_t) {
    if (depth_ > 1) refuse("an object");
    if (depth_ == 1 && !in_metadata()) {
      header_.entries.emplace_back().name = name_;
      fields_.clear();
    }
    ++depth_;
    return true;
  }

  bool end_object() {
    if (--depth_ != 1 || in_metadata()) return true;
    for (const char* field : {"dtype", "shape", "data_offsets"}) {
      if (!fields_.contains(field)) throw Error(subject() + " has no " + field);
    }
    return true;
  }

  bool key(std::string& key) {
    (depth_ == 1 ? name_ : field_) = key;
    const bool is_new = depth_ == 1     ? names_.insert(key).second
                        : in_metadata() ? !header_.metadata.contains(key)
                                        : fields_.insert(key).second;
    if (!is_new) throw Error("the header has " + excerpt(key) + " twice");
    return true;
  }

  bool start_array(std::size_t) {
    if (depth_ != 2 || in_metadata() || (field_ != "shape" && field_ != "data_offsets")) refuse("a list");
    ++depth_;
    count_ = 0;
    return true;
  }

  bool end_array() {
    if (field_ == "data_offsets" && count_ != 2) throw Error(subject() + " needs exactly 2 data_offsets");
    --depth_;
    return true;
  }

  bool number_unsigned(std::uint64_t number) {
    if (depth_ != 3 || number > INT64_MAX) refuse("the number " + std::to_string(number));
    Header::Entry& entry = header_.entries.back();
    if (field_ == "data_offsets") {
      (count_ == 0 ? entry.begin : entry.end) = number;
    } else if (count_ < kMaxRank) {
      entry.shape.push_back(static_cast<std::int64_t>(number));
    } else {
      throw Error(subject() + " has more than " + std::to_string(kMaxRank) + " dimensions");
    }
    ++count_;
    return true;
  }

  bool string(std::string& text) {
    if (depth_ != 2 || (!in_metadata() && field_ != "dtype")) refuse("the text " + excerpt(text));
    if (in_metadata()) {
      header_.metadata[field_] = text;
      return true;
    }
    for (const auto& [dtype, code] : kDTypeCodes) {
      if (code != text) continue;
      header_.entries.back().dtype = dtype;
      return true;
    }
    throw Error(subject() + " has the dtype " + excerpt(text) +
                ", not one of BOOL, I32, I64, F16, BF16, F32, F64");
  }

  bool null() {
    if (depth_ != 1 || !in_metadata()) refuse("null");
    return true;
  }

  bool boolean(bool value) { refuse(value ? "true" : "false"); }
  bool number_integer(std::int64_t number) { refuse("the number " + std::to_string(number)); }
  bool number_float(double, const std::string& text) { refuse("the number " + excerpt(text)); }
  bool binary(Json::binary_t&) { refuse("binary data"); }

  static bool parse_error(std::size_t position, const std::string&, const Json::exception&) {
    throw Error("the header is not valid JSON at its byte " + std::to_string(position));
  }

 private:
  bool in_metadata() const { return name_ == kMetadataKey; }
  std::string subject() const { return in_metadata() ? "the metadata" : "the tensor " + excerpt(name_); }

  [[noreturn]] void refuse(const std::string& value) const {
    if (depth_ == 0) throw Error("the header is " + value + ", not an object");
    if (depth_ == 1) throw Error(subject() + " is " + value + ", not an object");
    throw Error(subject() + " cannot have " + value + " in " + excerpt(field_));
  }

  Header header_;
  int depth_ = 0;  // 1 in the header's object, 2 in a tensor's or the metadata's, 3 in a list
  std::string name_, field_;
  std::set<std::string> names_, fields_;
  std::int64_t count_ = 0;  // of the numbers in this list
};

std::uint64_t byte_count(const Header::Entry& entry) {
  // A size of 0 counts as 1 here, because even the strides of a tensor with no elements must not overflow.
  auto extent = static_cast<std::int64_t>(element_size(entry.dtype));
  for (const std::int64_t size : entry.shape) {
    if (__builtin_mul_overflow(extent, std::max<std::int64_t>(size, 1), &extent)) {
      throw Error("the tensor " + excerpt(entry.name) + " has too large a shape, " + to_string(entry.shape));
    }
  }
  return entry.shape.numel() == 0 ? 0 : extent;
}

void check_layout(const Header& header, std::uint64_t data_bytes) {
  std::uint64_t position = 0;
  for (const Header::Entry& entry : header.entries) {
    const auto fail = [&](const std::string& problem) {
      throw Error("the tensor " + excerpt(entry.name) + " lies at bytes " + std::to_string(entry.begin) +
                  " to " + std::to_string(entry.end) + ", " + problem);
    };
    const std::uint64_t bytes = byte_count(entry);
    if (entry.end < entry.begin || entry.end - entry.begin != bytes) {
      fail("but " + std::string(name_of(entry.dtype)) + to_string(entry.shape) + " takes " +
           std::to_string(bytes));
    }
    if (entry.begin < position) fail("which overlaps another");
    if (entry.begin > position) fail("which leaves a gap before it");
    if (entry.end > data_bytes) fail("but the file is cut short after " + std::to_string(data_bytes));
    position = entry.end;
  }
  if (position != data_bytes) {
    throw Error("its last " + std::to_string(data_bytes - position) + " bytes belong to no tensor");
  }
}

std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    throw Error(excerpt(text) + " is not valid UTF-8");
  }
}

}  // namespace

Header parse_header(std::string_view text, std::uint64_t data_bytes) {
  // The parser would take a zero byte for the end of the text, and ignore what follows.
  if (text.find('\0') != std::string_view::npos)
    throw Error("the header is not valid JSON: it has a zero byte");
  HeaderReader reader;
  Json::sax_parse(text.begin(), text.end(), &reader);
  Header header = reader.take_header();
  std::ranges::sort(header.entries, {},
                    [](const Header::Entry& entry) { return std::pair(entry.begin, entry.end); });
  check_layout(header, data_bytes);
  return header;
}

std::string print_header(const Header& header) {
  std::string text = "{";
  const auto add_key = [&](const std::string& key) {
    if (text.back() != '{') text += ',';
    text += json_string(key) + ':';
  };
  if (!header.metadata.empty()) {
    add_key(std::string(kMetadataKey));
    text += '{';
    for (const auto& [key, value] : header.metadata) {
      add_key(key);
      text += json_string(value);
    }
    text += '}';
  }
  for (const Header::Entry& entry : header.entries) {
    if (entry.name == kMetadataKey) throw Error("a tensor cannot be named " + entry.name);
    add_key(entry.name);
    const auto code = std::ranges::find(kDTypeCodes, entry.dtype, &std::pair<DType, std::string_view>::first);
    text += R"({"dtype":")" + std::string(code->second) + R"(","shape":)" + to_string(entry.shape) +
            R"(,"data_offsets":[)" + std::to_string(entry.begin) + ',' + std::to_string(entry.end) + "]}";
  }
  text += '}';
  text.append((8 - text.size() % 8) % 8, ' ');
  return text;
}

}  // namespace ad::detail
