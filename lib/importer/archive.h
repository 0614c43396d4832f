// The zip file of torch.export. Names are relative to its one top folder. Failures throw std::runtime_error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

struct zip;

namespace adtool::importer {

class Archive {
 public:
  explicit Archive(const std::filesystem::path& file);

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] std::uint64_t size(const std::string& name) const;
  // It compares the checksum.
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  std::shared_ptr<zip> zip_;
  std::string top_;
  std::uint64_t bytes_ = 0;
};

[[noreturn]] void damaged(const std::string& cause);

}  // namespace adtool::importer
