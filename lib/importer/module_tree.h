// The weights by their dotted paths, and the structs that hold them.
#pragma once

#include <deque>
#include <set>

#include "importer/program.h"

namespace adtool::importer {

// A module with weights below it, or a weight.
struct Entry {
  std::size_t id = 0;
  std::string key;  // the last part of its path
  const Entry* parent = nullptr;
  std::vector<Entry*> children = {};
  const Value* weight = nullptr;
  std::string field = {}, type = {};  // in C++
  bool is_array = false;              // its children are numbered from 0, in order, and of one type

  [[nodiscard]] bool is_within(const Entry* other) const {
    return this == other || (parent != nullptr && parent->is_within(other));
  }
};

class ModuleTree {
 public:
  ModuleTree(const Program& program, std::string name_space);

  // Null if it has no weights.
  [[nodiscard]] const Entry* find(const std::string& path) const;
  [[nodiscard]] const Entry& operator[](std::size_t id) const { return entries_[id]; }
  [[nodiscard]] const std::string& definitions() const { return definitions_; }
  [[nodiscard]] const std::set<std::string>& type_names() const { return type_names_; }

 private:
  Entry& make(const std::string& path);
  void define(Entry& entry, const std::string& path);
  [[nodiscard]] std::string members(const Entry& entry) const;

  const Program& program_;
  std::string name_space_, definitions_;
  std::deque<Entry> entries_;
  std::map<std::string, Entry*> by_path_;
  std::map<std::string, std::string> types_;  // by class and members
  std::set<std::string> type_names_ = {"Model", "Output"};
};

// `.attn.c_proj` or `[3].mlp`
std::string path_between(const Entry* from, const Entry& to);

}  // namespace adtool::importer
