// Whole files, with every failure reported. All throw std::runtime_error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace adtool::edit {

constexpr std::size_t kLargestFileMiB = 256;

// Nothing if there is no such file.
std::optional<std::string> read_file(const std::filesystem::path& file);

// These two return once the disk has it. `shown` names the file in an error.
void write_new_file(const std::filesystem::path& file, const std::string& text,
                    const std::filesystem::path& shown);
void flush_folder(const std::filesystem::path& folder);

[[noreturn]] void fail(const char* action, const std::filesystem::path& path, int cause);

}  // namespace adtool::edit
