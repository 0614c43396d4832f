// Stand-ins for the algorithms that copy, fill, map and swap. See library_models.h.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace ad::detail::library_models {

template <class It>
using Item = std::remove_cvref_t<decltype(*std::declval<It>())>;

template <class It, class Out>
Out copy(It first, It last, Out out) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out[i] = first[i];
  return out + count;
}

template <class It, class Out>
Out move(It first, It last, Out out) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out[i] = std::move(first[i]);
  return out + count;
}

template <class It, class Count, class Out>
Out copy_n(It first, Count count, Out out) {
  for (Count i = 0; i < count; ++i) out[i] = first[i];
  return out + count;
}

template <class It, class Out>
Out copy_backward(It first, It last, Out end) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) end[-1 - i] = last[-1 - i];
  return end - count;
}

template <class It, class Out, class Test>
Out copy_if(It first, It last, Out out, Test test) {
  const std::ptrdiff_t count = last - first;
  std::ptrdiff_t kept = 0;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (test(first[i])) out[kept++] = first[i];
  }
  return out + kept;
}

template <class It, class Out>
Out reverse_copy(It first, It last, Out out) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out[i] = first[count - 1 - i];
  return out + count;
}

template <class It, class T>
void fill(It first, It last, const T& value) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) first[i] = value;
}

template <class It, class Count, class T>
It fill_n(It first, Count count, const T& value) {
  for (Count i = 0; i < count; ++i) first[i] = value;
  return first + count;
}

template <class It, class Make>
void generate(It first, It last, Make make) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) first[i] = make();
}

template <class It, class Count, class Make>
It generate_n(It first, Count count, Make make) {
  for (Count i = 0; i < count; ++i) first[i] = make();
  return first + count;
}

template <class It, class Count, class Visit>
It for_each_n(It first, Count count, Visit visit) {
  for (Count i = 0; i < count; ++i) visit(first[i]);
  return first + count;
}

template <class It, class T>
void replace(It first, It last, const T& old, const T& value) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (first[i] == old) first[i] = value;
  }
}

template <class It, class Out, class Map>
Out transform(It first, It last, Out out, Map map) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out[i] = map(first[i]);
  return out + count;
}

template <class It, class Other, class Out, class Map>
Out transform(It first, It last, Other other, Out out, Map map) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out[i] = map(first[i], other[i]);
  return out + count;
}

template <class It, class Visit>
Visit for_each(It first, It last, Visit visit) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) visit(first[i]);
  return visit;
}

template <class It, class Test, class T>
void replace_if(It first, It last, Test test, const T& value) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (test(first[i])) first[i] = value;
  }
}

template <class It, class Other>
void iter_swap(It a, Other b) {
  std::swap(*a, *b);
}

template <class It, class Other>
Other swap_ranges(It first, It last, Other other) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) std::swap(first[i], other[i]);
  return other + count;
}

template <class T, std::size_t N>
void swap(T (&a)[N], T (&b)[N]) {
  for (std::size_t i = 0; i < N; ++i) std::swap(a[i], b[i]);
}

template <class T, class U>
T exchange(T& place, U&& value) {
  T old = std::move(place);
  place = std::forward<U>(value);
  return old;
}

// The same, for std::back_inserter(vector), which adtool passes as the vector.

template <class It, class Vector>
void copy_appending(It first, It last, Vector& out) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out.push_back(first[i]);
}

template <class Vector, class Count, class Make>
void generate_n_appending(Vector& out, Count count, Make make) {
  for (Count i = 0; i < count; ++i) out.push_back(make());
}

template <class It, class Vector, class Test>
void copy_if_appending(It first, It last, Vector& out, Test test) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    if (test(first[i])) out.push_back(first[i]);
  }
}

template <class It, class Vector, class Map>
void transform_appending(It first, It last, Vector& out, Map map) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out.push_back(map(first[i]));
}

template <class It, class Other, class Vector, class Map>
void transform_appending(It first, It last, Other other, Vector& out, Map map) {
  const std::ptrdiff_t count = last - first;
  for (std::ptrdiff_t i = 0; i < count; ++i) out.push_back(map(first[i], other[i]));
}

}  // namespace ad::detail::library_models
