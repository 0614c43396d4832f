// Stand-ins for methods of std::vector and std::optional. See library_models.h.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace ad::detail::library_models {

template <class Vector, class... Arguments>
void vector_emplace_back(Vector& self, Arguments&&... arguments) {
  self.push_back(typename Vector::value_type(std::forward<Arguments>(arguments)...));
}

template <class Vector, class It>
void vector_insert(Vector& self, It position, typename Vector::value_type item) {
  const std::size_t index = position - self.cbegin();
  self.push_back(item);
  for (std::size_t i = self.size() - 1; i > index; --i) std::swap(self[i], self[i - 1]);
}

template <class Vector, class It, class Other>
  requires(!std::is_arithmetic_v<Other>)
void vector_insert(Vector& self, It position, Other first, Other last) {
  const std::size_t index = position - self.cbegin();
  const std::size_t count = last - first;
  for (std::size_t i = 0; i < count; ++i) self.push_back(first[i]);
  for (std::size_t i = self.size(); i > index + count; --i) self[i - 1] = self[i - 1 - count];
  for (std::size_t i = 0; i < count; ++i) self[index + i] = first[i];
}

template <class Vector, class It>
void vector_erase(Vector& self, It first, It last) {
  const std::size_t index = first - self.cbegin();
  const std::size_t count = last - first;
  for (std::size_t i = index + count; i < self.size(); ++i) self[i - count] = self[i];
  for (std::size_t i = 0; i < count; ++i) self.pop_back();
}

template <class Vector, class It>
void vector_erase(Vector& self, It position) {
  vector_erase(self, position, position + 1);
}

template <class Optional, class T>
auto optional_value_or(const Optional& self, T&& fallback) {
  return self.has_value() ? *self : static_cast<typename Optional::value_type>(fallback);
}

template <class Result, class T>
Result make_optional(T&& value) {
  return std::forward<T>(value);
}

}  // namespace ad::detail::library_models
