// Stand-ins for what makes or changes a std::vector, an array, an optional or a shared pointer. See
// library_models.h.
#pragma once

#include <cstddef>
#include <initializer_list>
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
void vector_insert(Vector& self, It position, std::initializer_list<typename Vector::value_type> items) {
  library_models::vector_insert(self, position, items.begin(), items.end());
}

template <class Vector, class It>
void vector_insert(Vector& self, It position, std::size_t count, typename Vector::value_type item) {
  const Vector items(count, item);
  library_models::vector_insert(self, position, items.begin(), items.end());
}

template <class Vector, class It, class... Arguments>
void vector_emplace(Vector& self, It position, Arguments&&... arguments) {
  library_models::vector_insert(self, position,
                                typename Vector::value_type(std::forward<Arguments>(arguments)...));
}

template <class Vector, class Test>
std::size_t erase_if(Vector& self, Test test)
  requires requires { self.capacity(); }
{
  const std::size_t count = self.size();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (!test(self[i])) self[kept++] = self[i];
  }
  while (self.size() > kept) self.pop_back();
  return count - kept;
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

template <class Optional, class... Arguments>
void optional_emplace(Optional& self, Arguments&&... arguments) {
  self = typename Optional::value_type(std::forward<Arguments>(arguments)...);
}

template <class Result, class T, std::size_t N>
Result to_array(const T (&items)[N]) {
  Result array{};
  for (std::size_t i = 0; i < N; ++i) array[i] = items[i];
  return array;
}

template <class Result, class... Arguments>
  requires requires(Result pointer) { *pointer; }
Result make_shared(Arguments&&... arguments) {
  return Result(new typename Result::element_type(std::forward<Arguments>(arguments)...));
}

template <class Result, class T>
Result make_optional(T&& value) {
  return std::forward<T>(value);
}

}  // namespace ad::detail::library_models
