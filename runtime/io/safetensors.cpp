#include "ad/safetensors.h"

#include <algorithm>
#include <bit>

#include "ad/error.h"
#include "ad/factories.h"
#include "ad/ops/convert.h"
#include "io/file.h"
#include "io/header.h"

namespace ad {
namespace {

using detail::Header;

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

void check_header_size(std::uint64_t bytes) {
  if (bytes > detail::kMaxHeaderBytes) {
    throw Error("a header of " + std::to_string(bytes) + " bytes is over the format's limit of " +
                std::to_string(detail::kMaxHeaderBytes));
  }
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_(path) {
    std::uint64_t length = 0;
    char first = 0;
    if (file_.size() <= sizeof length) throw Error("it is too short to be a safetensors file");
    file_.read(0, &length, sizeof length);
    file_.read(sizeof length, &first, 1);
    if (first != '{') throw Error("it is not a safetensors file");
    check_header_size(length);
    data_offset_ = sizeof length + length;
    if (data_offset_ > file_.size()) throw Error("it is cut short inside its header");

    std::string text(length, '\0');
    file_.read(sizeof length, text.data(), length);
    header_ = detail::parse_header(text, file_.size() - data_offset_);
  }

  const Header& header() const { return header_; }

  Tensor read(const Header::Entry& entry) const {
    Tensor tensor = empty(entry.shape, {entry.dtype, kCpu});
    auto* bytes = static_cast<unsigned char*>(tensor.mutable_raw_data());
    const std::size_t count = entry.end - entry.begin;
    file_.read(data_offset_ + entry.begin, bytes, count);
    // Any byte but 0 and 1 would be undefined behaviour as a bool.
    if (entry.dtype == kBool) std::transform(bytes, bytes + count, bytes, [](int byte) { return byte != 0; });
    return tensor;
  }

 private:
  detail::InputFile file_;
  std::uint64_t data_offset_ = 0;
  Header header_;
};

Header lay_out(const StateDict& tensors, const Metadata& metadata) {
  Header header{{}, metadata};
  for (const auto& [name, tensor] : tensors) {
    if (!tensor.defined()) throw Error("the tensor '" + name + "' is empty");
  }
  // With the widest elements first, every tensor is aligned for readers that map the file.
  std::uint64_t position = 0;
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (element_size(tensor.dtype()) != width) continue;
      const std::uint64_t end = position + tensor.numel() * width;
      header.entries.push_back({name, tensor.dtype(), tensor.shape(), position, end});
      position = end;
    }
  }
  return header;
}

template <class Action>
auto naming_the_file(const char* function, const std::filesystem::path& path, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Error(std::string(function) + ": '" + path.string() + "': " + error.what());
  }
}

}  // namespace

StateDict load_safetensors(const std::filesystem::path& path, Device device) {
  return naming_the_file("load_safetensors", path, [&] {
    const Reader reader(path);
    StateDict tensors;
    for (const Header::Entry& entry : reader.header().entries)
      tensors[entry.name] = to(reader.read(entry), device);
    return tensors;
  });
}

Metadata load_safetensors_metadata(const std::filesystem::path& path) {
  return naming_the_file("load_safetensors_metadata", path, [&] { return Reader(path).header().metadata; });
}

void save_safetensors(const std::filesystem::path& path, const StateDict& tensors, const Metadata& metadata) {
  naming_the_file("save_safetensors", path, [&] {
    const Header header = lay_out(tensors, metadata);
    const std::string text = detail::print_header(header);
    const std::uint64_t length = text.size();
    check_header_size(length);

    detail::AtomicFile file(path);
    file.write(&length, sizeof length);
    file.write(text.data(), length);
    for (const Header::Entry& entry : header.entries) {
      const Tensor on_host = to(contiguous(detach(tensors.at(entry.name))), kCpu);
      file.write(on_host.raw_data(), entry.end - entry.begin);
    }
    file.commit();
  });
}

}  // namespace ad
