#include "importer/guards.h"

#include <algorithm>

#include <llvm/ADT/StringExtras.h>

namespace adtool::importer {
namespace {

constexpr std::size_t kLongest = 1000;

struct NotUnderstood {};

struct Infix {
  llvm::StringRef sign;
  const char* head;
  int precedence;
};

constexpr int kNot = 3;
constexpr int kMinus = 7;

// A sign stands before those that it starts with.
const std::vector<Infix> kInfixes = {{"or ", "Or", 1},
                                     {"and ", "And", 2},
                                     {"==", "Equality", 4},
                                     {"!=", "Unequality", 4},
                                     {"<=", "LessThan", 4},
                                     {">=", "GreaterThan", 4},
                                     {"<", "StrictLessThan", 4},
                                     {">", "StrictGreaterThan", 4},
                                     {"+", "Add", 5},
                                     {"-", "Add", 5},
                                     {"**", "FloatPow", 8},
                                     {"*", "Mul", 6},
                                     {"//", "FloorDiv", 6},
                                     {"/", "IntTrueDiv", 6},
                                     {"%", "PythonMod", 6}};

const std::map<llvm::StringRef, const char*> kFunctions = {{"max", "Max"},
                                                           {"torch.sym_max", "Max"},
                                                           {"min", "Min"},
                                                           {"torch.sym_min", "Min"},
                                                           {"torch.sym_float", "ToFloat"},
                                                           {"math.sqrt", "OpaqueUnaryFn_sqrt"},
                                                           {"torch._sym_sqrt", "OpaqueUnaryFn_sqrt"}};

class Parser {
 public:
  Parser(llvm::StringRef text, const std::vector<const Value*>& arguments)
      : rest_(text), arguments_(arguments) {}

  Size whole() {
    Size result = expression(0);
    if (!rest_.trim().empty()) throw NotUnderstood();
    return result;
  }

 private:
  bool take(llvm::StringRef sign) {
    rest_ = rest_.ltrim();
    return rest_.consume_front(sign);
  }

  void expect(llvm::StringRef sign) {
    if (!take(sign)) throw NotUnderstood();
  }

  Size expression(int least) {
    Size left = operand();
    while (true) {
      const auto infix = std::ranges::find_if(
          kInfixes, [&](const Infix& each) { return rest_.ltrim().starts_with(each.sign); });
      if (infix == kInfixes.end() || infix->precedence < least) return left;
      take(infix->sign);
      Size right = expression(infix->precedence + (infix->sign == "**" ? 0 : 1));
      if (infix->sign == "-") right = product_of({-1, right});
      // An empty input must not make the test divide by zero.
      if ((infix->sign == "//" || infix->sign == "%") && right.value <= 0)
        right = formula_of("Max", {right, 1});
      left = formula_of(infix->head, {left, right});
    }
  }

  Size operand() {
    if (take("not ")) return formula_of("Not", {expression(kNot)});
    if (take("-")) return product_of({-1, expression(kMinus)});
    if (take("L[")) return dimension();
    if (take("(")) {
      Size inside = expression(0);
      expect(")");
      return inside;
    }
    const llvm::StringRef word =
        rest_.take_while([](char letter) { return llvm::isAlnum(letter) || letter == '_' || letter == '.'; });
    rest_ = rest_.drop_front(word.size());
    if (std::int64_t whole = 0; !word.getAsInteger(10, whole)) return whole;
    if (double real = 0; !word.getAsDouble(real)) return Size::parse("Float('" + word.str() + "')");
    const auto function = kFunctions.find(word);
    if (function == kFunctions.end()) throw NotUnderstood();
    expect("(");
    Sizes parts = {expression(0)};
    while (take(",")) parts.push_back(expression(0));
    expect(")");
    return formula_of(function->second, parts);
  }

  // What follows `L[` in `L['batch']['ids'][0].size()[1]`. That input is named `batch_ids_0`.
  Size dimension() {
    const auto [path, after] = rest_.split(".size()[");
    rest_ = after;
    std::size_t dim = 0;
    if (rest_.consumeInteger(10, dim)) throw NotUnderstood();
    expect("]");
    llvm::SmallVector<llvm::StringRef> keys;
    llvm::SplitString(path, keys, "[]'.");
    const std::string name = llvm::StringRef(llvm::join(keys, "_")).lower();
    auto input = std::ranges::find_if(
        arguments_, [&](const Value* each) { return each != nullptr && each->name == name; });
    if (std::size_t position = 0;
        keys.size() == 2 && keys[0] == "flat_args" && !keys[1].getAsInteger(10, position))
      input = arguments_.begin() + static_cast<std::ptrdiff_t>(std::min(position, arguments_.size()));
    if (input == arguments_.end() || *input == nullptr || dim >= (*input)->sizes.size())
      throw NotUnderstood();
    return (*input)->sizes[dim];
  }

  llvm::StringRef rest_;
  const std::vector<const Value*>& arguments_;
};

}  // namespace

std::optional<Size> parse_guard(const std::string& text, const std::vector<const Value*>& arguments) {
  if (text.size() > kLongest) return std::nullopt;
  try {
    return Parser(text, arguments).whole();
  } catch (const NotUnderstood&) {
    return std::nullopt;
  }
}

}  // namespace adtool::importer
