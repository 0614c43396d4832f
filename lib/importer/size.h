// A number in an exported graph: a constant, or a formula in the dynamic dimensions.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace adtool::importer {

struct Size {
  Size(std::int64_t value = 0)
      : value(value), key(std::to_string(value)) {}  // NOLINT(google-explicit-constructor)

  // Reads SymPy's `srepr`: `Add(Symbol('s3', integer=True), Integer(1))`.
  static Size parse(const std::string& text);

  [[nodiscard]] bool is_constant() const { return head.empty(); }
  bool operator==(const Size& other) const { return key == other.key; }

  std::int64_t value;
  std::string key;   // the same for equal formulas; of a Symbol its name, and of a Float its digits
  std::string head;  // "Symbol", "Add", "FloorDiv" and so on
  std::vector<Size> parts;
};

Size sum_of(const Size& a, const Size& b);

using Sizes = std::vector<Size>;

Size formula_of(const std::string& head, Sizes parts);
Size product_of(const Sizes& factors);

}  // namespace adtool::importer
