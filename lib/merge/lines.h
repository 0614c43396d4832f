// Git's diff and merge, from libgit2, on lines that have no line break in them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace adtool::merge {

using Lines = std::vector<std::string>;

// The lines [begin, end) of one version became [new_begin, new_end) of the other.
struct Hunk {
  std::size_t begin, end, new_begin, new_end;
};

std::vector<Hunk> differences(const Lines& before, const Lines& after);

struct Region {
  bool is_conflict;
  Lines yours;  // or what both agree on
  Lines generated;
};

// No line may start as a conflict marker does.
std::vector<Region> merge_lines(const Lines& base, const Lines& yours, const Lines& generated);

}  // namespace adtool::merge
