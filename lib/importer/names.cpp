#include "importer/names.h"

#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/LangOptions.h>
#include <llvm/ADT/StringExtras.h>

#include "importer/helpers.h"
#include "importer/operators.h"

namespace adtool::importer {

bool is_identifier(const std::string& name) {
  static const std::set<std::string> macros = {"errno",  "linux", "unix",   "stdin",    "stdout", "stderr",
                                               "NULL",   "EOF",   "NAN",    "INFINITY", "Tensor", "ad",
                                               "std",    "and",   "or",     "not",      "xor",    "compl",
                                               "bitand", "bitor", "and_eq", "or_eq",    "xor_eq", "not_eq"};
  static const clang::IdentifierTable keywords = [] {
    clang::LangOptions language;
    language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus20 = language.Bool = language.WChar = 1;
    language.Char8 = language.Coroutines = language.GNUKeywords = 1;
    return clang::IdentifierTable(language);
  }();
  const auto found = keywords.find(name);
  return !name.empty() && !llvm::isDigit(name[0]) && name.find("__") == std::string::npos &&
         !name.starts_with("AD_") &&
         llvm::all_of(name, [](char letter) { return llvm::isAlnum(letter) || letter == '_'; }) &&
         !macros.contains(name) &&
         (found == keywords.end() || found->second->getTokenID() == clang::tok::identifier);
}

std::string identifier(const std::string& name) {
  if (is_identifier(name)) return name;
  std::string plain;
  for (const char letter : name) {
    if (llvm::isAlnum(letter) || (!plain.empty() && plain.back() != '_'))
      plain += llvm::isAlnum(letter) ? letter : '_';
  }
  if (plain.empty() || llvm::isDigit(plain[0]) || plain.starts_with("AD_")) return "layer_" + plain;
  return is_identifier(plain) ? plain : plain + '_';
}

std::string snake_case(const std::string& name) {
  std::string words;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool starts_word =
        i > 0 && llvm::isUpper(name[i]) && name[i - 1] != '_' &&
        (!llvm::isUpper(name[i - 1]) || (i + 1 < name.size() && llvm::isLower(name[i + 1])));
    if (starts_word) words += '_';
    words += llvm::toLower(name[i]);
  }
  return identifier(words);
}

bool is_called(const std::string& name) {
  return is_operator_name(name) || is_helper(name);
}

std::string claim(std::set<std::string>& taken, const std::string& name) {
  const std::string stem = name.ends_with('_') ? name : name + '_';
  std::string free = name;
  // Skipping ahead keeps thousands of equal names from taking quadratic time.
  for (std::size_t number = 2; !taken.insert(free).second;
       number = number < 64 ? number + 1 : std::max(number + 1, taken.size()))
    free = stem + std::to_string(number);
  return free;
}

}  // namespace adtool::importer
