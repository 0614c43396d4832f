#include "importer/size.h"

#include <llvm/ADT/StringExtras.h>

#include "importer/archive.h"

namespace adtool::importer {
namespace {

constexpr int kDeepest = 64;

Size formula(llvm::StringRef& rest, int depth) {
  const llvm::StringRef head =
      rest.take_while([](char letter) { return llvm::isAlnum(letter) || letter == '_'; });
  rest = rest.drop_front(head.size());
  if (depth > kDeepest || head.empty()) damaged("the formula of a size cannot be read");
  Size size;
  size.key = size.head = head;
  if (!rest.consume_front("(")) return size;
  if (head == "Integer" || head == "Symbol" || head == "Float") {
    const auto [inside, after] = rest.split(')');
    rest = after;
    size.key = inside.split(',').first.trim('\'');
    if (head != "Integer") return size;
    if (inside.getAsInteger(10, size.value)) damaged("a size is no 64-bit integer");
    return size.value;
  }
  if (head == "Rational") {
    const auto [inside, after] = rest.split(')');
    rest = after;
    size.key += '(' + inside.str() + ')';
    return size;
  }
  Sizes parts;
  do {
    rest = rest.ltrim();
    parts.push_back(formula(rest, depth + 1));
  } while (rest.consume_front(","));
  if (!rest.consume_front(")")) damaged("the formula of a size cannot be read");
  return formula_of(head.str(), std::move(parts));
}

}  // namespace

Size formula_of(const std::string& head, Sizes parts) {
  Size size;
  size.key = size.head = head;
  for (const Size& part : parts) size.key += (&part == parts.data() ? "(" : ", ") + part.key;
  size.key += ')';
  size.parts = std::move(parts);
  return size;
}

Size sum_of(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return a.value + b.value;
  if (a == 0) return b;
  return formula_of("Add", {a, b});
}

Size product_of(const Sizes& factors) {
  Size product = 1;
  for (const Size& factor : factors) {
    std::int64_t constant = 0;
    if (product.is_constant() && factor.is_constant()) {
      if (__builtin_mul_overflow(product.value, factor.value, &constant))
        damaged("a size is no 64-bit integer");
      product = constant;
    } else if (product == 1) {
      product = factor;
    } else if (factor != 1) {
      product = formula_of("Mul", {product, factor});
    }
  }
  return product;
}

Size Size::parse(const std::string& text) {
  llvm::StringRef rest = text;
  return formula(rest, 0);
}

}  // namespace adtool::importer
