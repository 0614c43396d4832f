#include "importer/module_tree.h"

#include <algorithm>
#include <stdexcept>

#include <llvm/ADT/StringExtras.h>

#include "importer/archive.h"
#include "importer/names.h"

namespace adtool::importer {
namespace {

constexpr std::ptrdiff_t kDeepest = 64;

// An attribute's text takes no numeric escapes.
std::string quoted(const std::string& key) {
  std::string text = "\"";
  for (const char letter : key) {
    if (static_cast<unsigned char>(letter) < ' ')
      throw std::runtime_error("the name of a weight has a control character");
    text += letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string(1, letter);
  }
  return text + '"';
}

bool is_constant(const Entry* entry) {
  return entry->weight != nullptr && !entry->weight->requires_grad;
}

}  // namespace

ModuleTree::ModuleTree(const Program& program, std::string name_space)
    : program_(program), name_space_(std::move(name_space)) {
  for (const Stored& stored : program.weights) {
    const std::string& path = stored.value->name;
    if (path.empty() || path[0] == '.' || path == "__metadata__" || by_path_.contains(path) ||
        std::ranges::count(path, '.') > kDeepest)
      damaged("'" + path + "' cannot be the name of a weight");
    make(path).weight = stored.value;
  }
  if (!entries_.empty()) define(entries_.front(), "");
}

Entry& ModuleTree::make(const std::string& path) {
  if (const auto found = by_path_.find(path); found != by_path_.end()) return *found->second;
  const std::size_t dot = path.rfind('.');
  Entry* parent = path.empty() ? nullptr : &make(dot == std::string::npos ? "" : path.substr(0, dot));
  if (parent != nullptr && parent->weight != nullptr) damaged("'" + path + "' is inside another weight");
  Entry& entry = entries_.emplace_back(Entry{entries_.size(), path.substr(dot + 1), parent});
  if (parent != nullptr) parent->children.push_back(&entry);
  return *(by_path_[path] = &entry);
}

const Entry* ModuleTree::find(const std::string& path) const {
  const auto found = by_path_.find(path);
  return found != by_path_.end() ? found->second : nullptr;
}

std::string ModuleTree::members(const Entry& entry) const {
  std::set<std::string> fields;
  for (const Entry* child : entry.children) fields.insert(child->field);
  std::string text;
  std::string before;
  for (const Entry* child : entry.children) {
    std::string type = child->type;
    // A field may have the name of a type.
    const std::size_t start = type.starts_with("std::") ? type.find_last_of('<') + 1 : 0;
    if (fields.contains(type.substr(start, type.find(',') - start)))
      type.insert(start, "::" + name_space_ + "::");
    const std::string head =
        (child->field != child->key ? "AD_NAME(" + importer::quoted(child->key) + ") " : "") +
        (is_constant(child) ? "AD_CONST " : "") + type;
    text += (head == before ? ", " : (text.empty() ? "" : ";\n") + head + ' ') + child->field;
    before = head;
  }
  return text + ";\n";
}

void ModuleTree::define(Entry& entry, const std::string& path) {
  if (entry.weight != nullptr) {
    entry.type = "Tensor";
    return;
  }
  std::set<std::string> fields;
  if (llvm::all_of(entry.children,
                   [](const Entry* child) { return llvm::all_of(child->key, llvm::isDigit); }))
    std::ranges::sort(entry.children, {},
                      [](const Entry* child) { return std::pair(child->key.size(), child->key); });
  entry.is_array = !path.empty();
  for (std::size_t i = 0; i < entry.children.size(); ++i) {
    Entry& child = *entry.children[i];
    define(child, path.empty() ? child.key : path + '.' + child.key);
    child.field = claim(fields, identifier(child.key));
    entry.is_array = entry.is_array && child.key == std::to_string(i) &&
                     child.type == entry.children[0]->type && !is_constant(&child);
  }
  if (entry.is_array) {
    entry.type = "std::array<" + entry.children[0]->type + ", " + std::to_string(entry.children.size()) + '>';
    return;
  }
  // A container is never called, so the archive does not name its class.
  auto known = program_.types.find(path);
  // Nor that of an unused layer, which is likely its neighbours'.
  const std::string prefix = path.substr(0, path.size() - entry.key.size());
  if (known == program_.types.end() && llvm::all_of(entry.key, llvm::isDigit) && !path.empty()) {
    for (const Entry* sibling : entry.parent->children) {
      if (known == program_.types.end()) known = program_.types.find(prefix + sibling->key);
    }
  }
  std::string name = identifier(known != program_.types.end() ? known->second : entry.key);
  name[0] = llvm::toUpper(name[0]);
  name = identifier(name);
  const std::string body = members(entry);
  std::string& type = types_[path.empty() ? "" : name + '\n' + body];
  if (type.empty()) {
    type = path.empty() ? "Model" : claim(type_names_, name);
    definitions_ += "struct " + type + " {\n" + body + "};\n\n";
  }
  entry.type = type;
}

std::string path_between(const Entry* from, const Entry& to) {
  if (&to == from) return "";
  return path_between(from, *to.parent) + (to.parent->is_array ? '[' + to.key + ']' : '.' + to.field);
}

}  // namespace adtool::importer
