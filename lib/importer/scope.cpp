#include "importer/scope.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace adtool::importer {
namespace {

const std::map<std::string, const char*> kConditions = {
    {"Equality", " == "},      {"Unequality", " != "},       {"LessThan", " <= "}, {"GreaterThan", " >= "},
    {"StrictLessThan", " < "}, {"StrictGreaterThan", " > "}, {"And", " && "},      {"Or", " || "}};

const Entry* first_weight(const Entry* entry, const DType* type) {
  if (entry->weight != nullptr) return type == nullptr || entry->weight->dtype == type ? entry : nullptr;
  for (const Entry* child : entry->children) {
    if (const Entry* found = first_weight(child, type)) return found;
  }
  return nullptr;
}

bool may_be_negative(const Size& size) {
  return size.value < 0 || std::ranges::any_of(size.parts, may_be_negative);
}

}  // namespace

std::string spell_real(double number) {
  if (!std::isfinite(number)) return std::isnan(number) ? "NAN" : number < 0 ? "-INFINITY" : "INFINITY";
  std::array<char, 32> digits{};
  const std::string text(digits.data(),
                         std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string size_parameter(std::size_t index) {
  return index == 0 ? "size" : "size_" + std::to_string(index + 1);
}

const Entry* Scope::entry_of(const Value* value) const {
  const Entry* entry = value->is_weight ? tree_.find(value->name) : nullptr;
  return entry != nullptr && own_ != nullptr && entry->is_within(own_) ? entry : nullptr;
}

std::string Scope::tensor(const Value* value, Level allowed) const {
  const Entry* entry = entry_of(value);
  return (entry != nullptr ? Reference{Reference::Kind::kEntry, entry->id}
                           : Reference{Reference::Kind::kValue, value->id, allowed})
      .text();
}

Code Scope::formula(const Size& size) {
  const std::string& head = size.head;
  std::vector<Code> parts;
  parts.reserve(size.parts.size());
  for (const Size& part : size.parts) parts.push_back(this->size(part));
  if ((head == "Add" || head == "Mul") && !parts.empty()) {
    const Level level = head == "Add" ? Level::kSum : Level::kProduct;
    std::string text = parts[0].as(level);
    for (std::size_t i = 1; i < parts.size(); ++i) {
      const std::string term = parts[i].as(head == "Add" ? Level::kProduct : Level::kUnary);
      text += head == "Mul" ? " * " + term : term.starts_with('-') ? " - " + term.substr(1) : " + " + term;
    }
    return {text, level};
  }
  if (head == "Float") return {spell_real(std::strtod(size.key.c_str(), nullptr)), Level::kUnary};
  if (parts.size() == 1 && head == "ToFloat") return {"static_cast<double>(" + parts[0].text + ')'};
  if (parts.size() == 1 && head == "OpaqueUnaryFn_sqrt") return {"std::sqrt(" + parts[0].text + ')'};
  if (parts.size() == 1 && head == "Not") return {'!' + parts[0].as(Level::kUnary), Level::kUnary};
  if (parts.size() != 2) throw Unsupported{" with a size that takes " + head};
  const std::string both = '(' + parts[0].text + ", " + parts[1].text + ')';
  if (const auto sign = kConditions.find(head); sign != kConditions.end()) {
    const bool is_logical = head == "And" || head == "Or";
    const Level allowed = is_logical ? Level::kComparison : Level::kSum;
    return {parts[0].as(allowed) + sign->second + parts[1].as(allowed),
            is_logical ? Level::kAny : Level::kComparison};
  }
  const bool is_remainder = head == "Mod" || head == "PythonMod";
  if (head == "FloorDiv" || head == "CleanDiv" || is_remainder) {
    if (may_be_negative(size)) return {helper(is_remainder ? "floor_remainder" : "floor_quotient") + both};
    return {parts[0].as(Level::kProduct) + (is_remainder ? " % " : " / ") + parts[1].as(Level::kUnary),
            Level::kProduct};
  }
  if (head == "Max" || head == "Min")
    return {(head == "Max" ? "std::max<std::int64_t>" : "std::min<std::int64_t>") + both};
  if (head == "FloatPow") return {"std::pow" + both};
  if (head == "IntTrueDiv" || head == "FloatTrueDiv")
    return {"static_cast<double>(" + parts[0].text + ") / " + parts[1].as(Level::kUnary), Level::kProduct};
  if (head == "Pow" && size.parts[1] == 2)
    return {parts[0].as(Level::kProduct) + " * " + parts[0].as(Level::kUnary), Level::kProduct};
  throw Unsupported{" with a size that takes " + head};
}

Code Scope::size(const Size& size) {
  if (size.is_constant()) {
    if (size.value == INT64_MAX || size.value == INT64_MIN)
      return {size.value > 0 ? "INT64_MAX" : "INT64_MIN"};
    return {std::to_string(size.value), size.value < 0 ? Level::kUnary : Level::kCall};
  }
  for (const Value* value : at_hand_) {
    const auto found = std::ranges::find(value->sizes, size);
    if (found != value->sizes.end())
      return {tensor(value, Level::kName) + ".size(" + std::to_string(found - value->sizes.begin()) + ')'};
  }
  if (size.head != "Symbol") return formula(size);
  if (is_top_) throw Unsupported{" with a size that depends on data, or that no input has as a dimension"};
  if (std::ranges::count(wanted_sizes, size) == 0) wanted_sizes.push_back(size);
  return {size_parameter(std::ranges::find(wanted_sizes, size) - wanted_sizes.begin())};
}

std::string Scope::shape(const Sizes& sizes, bool infers) {
  const auto weight = [](const Size& each) { return each.is_constant() ? 0 : each.key.size(); };
  const auto inferred = std::ranges::max_element(sizes, {}, weight);
  const bool is_only = std::ranges::count_if(sizes, weight) == 1;
  infers = infers && !sizes.empty() && (is_only || !inferred->parts.empty()) &&
           std::ranges::count(sizes, Size(0)) == 0;
  std::string text;
  for (auto each = sizes.begin(); each != sizes.end(); ++each)
    text += (text.empty() ? "" : ", ") + (infers && each == inferred ? "-1" : size(*each).text);
  return '{' + text + '}';
}

std::string Scope::tensor_of_type(const DType* type) const {
  const auto found = std::ranges::find_if(
      at_hand_, [&](const Value* each) { return type == nullptr || each->dtype == type; });
  if (found != at_hand_.end()) return tensor(*found, Level::kName);
  const Entry* weight = own_ != nullptr ? first_weight(own_, type) : nullptr;
  return weight != nullptr ? tensor(weight->weight) : "";
}

std::string Scope::dtype(const DType* type) {
  if (type->name == nullptr) throw Unsupported{" on a type other than floats, int32, int64 and bool"};
  const std::string like = type->is_real ? tensor_of_type(type) : "";
  return like.empty() ? std::string("ad::") + type->name : like + ".dtype()";
}

std::string Scope::device() {
  if (const std::string like = tensor_of_type(nullptr); !like.empty()) return like + ".device()";
  wants_device = !is_top_;
  return is_top_ ? "ad::default_device()" : "device";
}

std::string Scope::options(const DType* type) {
  const std::string like = tensor_of_type(type);
  return like.empty() ? '{' + dtype(type) + ", " + device() + '}' : like + ".options()";
}

void Scope::write(const Value* buffer) {
  if (entry_of(buffer) == nullptr) throw Unsupported{" that changes another module's buffer"};
  writes_weights = true;
}

std::string Scope::seed() {
  wants_seed = true;
  return "seed";
}

std::string Scope::helper(const std::string& name) {
  return *helpers_.insert(name).first;
}

}  // namespace adtool::importer
