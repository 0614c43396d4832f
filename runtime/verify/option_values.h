// Reads the values of a program's options. Both throw std::invalid_argument.
#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ad::detail::verify {

inline std::string one_of(const std::string& option, const std::string& value,
                          std::initializer_list<std::string_view> choices) {
  if (std::ranges::find(choices, value) == choices.end()) {
    throw std::invalid_argument("'" + value + "' is not a value for " + option);
  }
  return value;
}

template <class Number>
Number parse_count(const std::string& option, const std::string& text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || text.starts_with('-')) {
    throw std::invalid_argument("'" + text + "' is not a value for " + option);
  }
  return number;
}

}  // namespace ad::detail::verify
