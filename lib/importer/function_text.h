// Prints the statements of a function, and names its variables.
#pragma once

#include "importer/code.h"

namespace adtool::importer {

class FunctionText {
 public:
  // `nouns` suggests a name for each value. Without it they are numbered, so that equal functions get equal
  // texts.
  FunctionText(const ModuleTree& tree, const Entry* own, std::set<std::string> taken,
               const std::map<std::size_t, std::string>* nouns)
      : tree_(tree), own_(own), taken_(std::move(taken)), nouns_(nouns) {}

  // Of a parameter.
  std::string declare(std::size_t value, const std::string& name);
  std::string print(const Block& block);
  // Of a parameter or a layer.
  [[nodiscard]] std::string reference_to(const Entry& entry) const {
    return (writes_weights ? "" : "const ") + entry.type + '&';
  }

  [[nodiscard]] bool uses_weights() const { return uses_weights_; }

  bool writes_weights = false;

 private:
  std::string declare(std::size_t value);
  std::string spell(const Code& code);
  std::string loop(const Statement& statement);

  const ModuleTree& tree_;
  const Entry* own_;
  std::set<std::string> taken_, numbered_;  // all names, and those of variables
  const std::map<std::size_t, std::string>* nouns_;
  std::map<std::size_t, std::string> names_;
  const Entry* layer_ = nullptr;  // the first of the loop that is being printed
  bool uses_weights_ = false;
};

}  // namespace adtool::importer
