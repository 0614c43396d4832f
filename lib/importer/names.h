// C++ names for Python's.
#pragma once

#include <set>
#include <string>

namespace adtool::importer {

// Whether C++, its library's macros and the model's own code all leave it free.
bool is_identifier(const std::string& name);
// The nearest such name.
std::string identifier(const std::string& name);
// "GPT2Attention" becomes "gpt2_attention".
std::string snake_case(const std::string& name);
// Whether the model may call a function of that name, which a variable would hide.
bool is_called(const std::string& name);
// `name`, or `name_2` and so on. It is added to `taken`.
std::string claim(std::set<std::string>& taken, const std::string& name);

}  // namespace adtool::importer
