// What generated code uses, directly or not, in the model and in itself.
//
// An edit may have replaced a call by a kernel, or a constant by its value. It is then stale when that
// function or constant changes, though the generated text does not. Declarations are told apart by name
// alone, which can only find too much.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "adtool/frontend/input.h"
#include "adtool/merge/source.h"
#include "edit/handover.h"
#include "edit/record.h"

namespace adtool::edit {

class Uses {
 public:
  Uses(const std::vector<frontend::Input>& inputs, const Handover& handover);

  [[nodiscard]] std::set<std::string> names_used_by(const std::vector<merge::Tokens>& code) const;

  // Of those that the ejected files do not themselves declare.
  [[nodiscard]] Checksums checksums(const std::set<std::string>& names) const;

 private:
  struct Node {
    std::set<std::string> mentions;
    std::uint64_t sum = 0;
  };

  void add(const std::string& name, merge::Tokens tokens, bool is_summed);
  void add_model_file(const std::filesystem::path& file);

  std::map<std::string, Node> nodes_;
  std::set<std::string> always_used_;
};

}  // namespace adtool::edit
