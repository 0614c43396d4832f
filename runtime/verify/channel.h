// Passes a message through a file, between two programs on one machine.
#pragma once

#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace ad::detail::verify {

// One description of a message serves to write it and to read it. Throws std::runtime_error.
class Channel {
 public:
  Channel(std::FILE* file, bool writes) : file_(file), writes_(writes) {
    require(std::fseek(file, 0, SEEK_SET) == 0);
  }

  void pass(auto&... parts) {
    (part(parts), ...);
    if (writes_) require(std::fflush(file_) == 0);
  }

 private:
  static void require(bool succeeded) {
    if (!succeeded) throw std::runtime_error("a temporary file cannot be written or is cut short");
  }

  void bytes(void* data, std::size_t count) {
    if (count == 0) return;
    require((writes_ ? std::fwrite(data, 1, count, file_) : std::fread(data, 1, count, file_)) == count);
  }

  template <class T>
  void part(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes(&value, sizeof value);
    } else {
      std::size_t size = value.size();
      part(size);
      value.resize(size);
      bytes(value.data(), size * sizeof value[0]);
    }
  }

  template <class T>
  void part(std::map<std::string, T>& map) {
    std::size_t size = map.size();
    part(size);
    auto entry = map.begin();
    for (std::size_t i = 0; i < size; ++i) {
      std::string name = writes_ ? (entry++)->first : "";
      part(name);
      part(map[name]);
    }
  }

  std::FILE* file_;
  bool writes_;
};

}  // namespace ad::detail::verify
