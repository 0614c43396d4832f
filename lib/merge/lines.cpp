#include "merge/lines.h"

#include <git2.h>
#include <llvm/ADT/StringExtras.h>

#include <memory>
#include <stdexcept>

#include "adtool/merge/merge.h"

namespace adtool::merge {
namespace {

using Patch = std::unique_ptr<git_patch, decltype(&git_patch_free)>;

void check(int status) {
  if (status >= 0) return;
  const git_error* error = git_error_last();
  throw std::runtime_error(std::string("libgit2: ") + (error != nullptr ? error->message : "unknown error"));
}

void start_library() {
  static const int status = git_libgit2_init();
  check(status);
}

std::string joined(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line) += '\n';
  return text;
}

Patch patch_between(const std::string& before, const std::string& after, unsigned context) {
  start_library();
  git_diff_options options;
  check(git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION));
  options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_PATIENCE;
  options.context_lines = context;
  git_patch* patch = nullptr;
  check(git_patch_from_buffers(&patch, before.data(), before.size(), nullptr, after.data(), after.size(),
                               nullptr, &options));
  return {patch, git_patch_free};
}

git_merge_file_input input_of(const std::string& text) {
  git_merge_file_input input;
  check(git_merge_file_input_init(&input, GIT_MERGE_FILE_INPUT_VERSION));
  input.ptr = text.data();
  input.size = text.size();
  return input;
}

}  // namespace

std::vector<Hunk> differences(const Lines& before, const Lines& after) {
  const std::string old_text = joined(before);
  const std::string new_text = joined(after);
  const Patch patch = patch_between(old_text, new_text, 0);
  std::vector<Hunk> hunks;
  for (std::size_t i = 0; i < git_patch_num_hunks(patch.get()); ++i) {
    const git_diff_hunk* hunk = nullptr;
    check(git_patch_get_hunk(&hunk, nullptr, patch.get(), i));
    // Lines count from 1, and an empty range has the number of the line before it.
    const std::size_t begin = hunk->old_start - (hunk->old_lines > 0 ? 1 : 0);
    const std::size_t new_begin = hunk->new_start - (hunk->new_lines > 0 ? 1 : 0);
    hunks.push_back({begin, begin + hunk->old_lines, new_begin, new_begin + hunk->new_lines});
  }
  return hunks;
}

std::vector<Region> merge_lines(const Lines& base, const Lines& yours, const Lines& generated) {
  start_library();
  const std::string texts[] = {joined(base), joined(yours), joined(generated)};
  const git_merge_file_input inputs[] = {input_of(texts[0]), input_of(texts[1]), input_of(texts[2])};
  git_merge_file_result result{};
  check(git_merge_file(&result, &inputs[0], &inputs[1], &inputs[2], nullptr));
  const std::unique_ptr<git_merge_file_result, decltype(&git_merge_file_result_free)> owner(
      &result, git_merge_file_result_free);

  std::vector<Region> regions{{false, {}, {}}};
  bool in_generated = false;
  for (const llvm::StringRef line : llvm::split(llvm::StringRef(result.ptr, result.len), '\n')) {
    if (line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>")) {
      regions.push_back({line.front() == '<', {}, {}});
      in_generated = false;
    } else if (line.starts_with("=======")) {
      in_generated = true;
    } else if (!line.empty()) {
      (in_generated ? regions.back().generated : regions.back().yours).push_back(line.str());
    }
  }
  return regions;
}

std::string unified_diff(const std::string& name, const std::string& before, const std::string& after) {
  if (before == after) return "";
  git_buf buffer{};
  check(git_patch_to_buf(&buffer, patch_between(before, after, 3).get()));
  const std::unique_ptr<git_buf, decltype(&git_buf_dispose)> owner(&buffer, git_buf_dispose);
  const std::string_view patch(buffer.ptr, buffer.size);
  return ("--- " + name + "\n+++ " + name).append(patch.substr(patch.find("\n@@")));
}

}  // namespace adtool::merge
