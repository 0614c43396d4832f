#include "importer/weights.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <nlohmann/json.hpp>

namespace adtool::importer {
namespace {

// An expanded tensor has more elements than its storage, but not this many more.
constexpr std::int64_t kMostRepeated = std::int64_t{1} << 28;

// Throws unless all elements lie in the file.
std::int64_t element_count(const Archive& archive, const Stored& weight) {
  const Value& value = *weight.value;
  const auto present = static_cast<std::int64_t>(archive.size(weight.file)) / value.dtype->bytes;
  std::int64_t count = 1;
  std::int64_t last = weight.offset;
  bool is_sound = weight.strides.size() == value.sizes.size() && weight.offset >= 0;
  for (std::size_t i = 0; is_sound && i < value.sizes.size(); ++i) {
    const std::int64_t size = value.sizes[i].value;
    std::int64_t reach = 0;
    is_sound = value.sizes[i].is_constant() && size >= 0 && weight.strides[i] >= 0 &&
               !__builtin_mul_overflow(count, size, &count) &&
               !__builtin_mul_overflow(size - 1, weight.strides[i], &reach) &&
               !__builtin_add_overflow(last, reach, &last);
  }
  if (!is_sound || (count > 0 && last >= present) || count > std::max(present, kMostRepeated))
    damaged("'" + value.name + "' does not fit its data; a model on the meta device has none");
  return count;
}

void write_elements(const std::string& storage, const Stored& weight, int dim, std::int64_t offset,
                    std::ostream& out) {
  const Value& value = *weight.value;
  std::int64_t dense = 1;
  int first = value.rank();
  for (; first > dim && (weight.strides[first - 1] == dense || value.sizes[first - 1] == 1); --first)
    dense *= value.sizes[first - 1].value;
  if (first == dim) {
    out.write(storage.data() + offset * value.dtype->bytes, dense * value.dtype->bytes);
    return;
  }
  for (std::int64_t i = 0; i < value.sizes[dim].value; ++i)
    write_elements(storage, weight, dim + 1, offset + i * weight.strides[dim], out);
}

}  // namespace

void write_weights(const Archive& archive, std::vector<Stored> weights, std::ostream& out) {
  // The widest first, so that all are aligned.
  std::ranges::stable_sort(weights, std::greater(),
                           [](const Stored& each) { return each.value->dtype->bytes; });
  nlohmann::json header = {{"__metadata__", {{"format", "pt"}}}};
  std::int64_t end = 0;
  for (const Stored& weight : weights) {
    std::vector<std::int64_t> shape;
    for (const Size& size : weight.value->sizes) shape.push_back(size.value);
    const std::int64_t begin =
        std::exchange(end, end + element_count(archive, weight) * weight.value->dtype->bytes);
    header[weight.value->name] = {
        {"dtype", weight.value->dtype->stored_name}, {"shape", shape}, {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  for (unsigned byte = 0; byte < 8; ++byte) out.put(static_cast<char>(text.size() >> (8 * byte)));
  out << text;
  std::string storage;
  std::string loaded;
  for (const Stored& weight : weights) {
    if (element_count(archive, weight) == 0) continue;
    if (std::exchange(loaded, weight.file) != weight.file) storage = archive.read(weight.file);
    write_elements(storage, weight, 0, weight.offset, out);
  }
}

}  // namespace adtool::importer
