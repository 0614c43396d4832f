#include "importer/code.h"

#include <algorithm>
#include <utility>

namespace adtool::importer {
namespace {

constexpr std::size_t kLongestNested = 72, kUsualName = 8;

std::size_t length_of(const std::string& text) {
  return with_references(text,
                         [](const Reference& each) {
                           return std::string((each.kind == Reference::Kind::kValue ? 1 : 2) * kUsualName,
                                              ' ');
                         })
      .size();
}

void count_uses(const Block& block, std::map<std::size_t, int>& uses) {
  for (const Statement& each : block) {
    for (const Reference& used : references_in(each.code.text)) {
      if (used.kind == Reference::Kind::kValue) uses[used.id] += used.allowed == Level::kName ? 2 : 1;
    }
    if (each.is_assignment) uses[each.results[0]] += 2;
    count_uses(each.body, uses);
  }
}

void nest(Block& block, std::map<std::size_t, int>& uses) {
  std::map<std::size_t, std::size_t> waiting;  // the places of statements, by their result
  for (std::size_t i = 0; i < block.size(); ++i) {
    Statement& user = block[i];
    std::size_t length = length_of(user.code.text);
    const std::string whole = user.code.text;
    user.code.text = with_references(whole, [&](const Reference& used) {
      const auto found = used.kind == Reference::Kind::kValue ? waiting.find(used.id) : waiting.end();
      if (found == waiting.end()) return used.text();
      Statement& made = block[found->second];
      if (whole == used.text() && found->second + 1 == i) {
        user.code.level = made.code.level;
      } else if (made.is_minor && length + length_of(made.code.text) <= kLongestNested + kUsualName) {
        length += length_of(made.code.text) - kUsualName;
      } else {
        return used.text();
      }
      return std::exchange(made, {}).code.as(used.allowed);
    });
    nest(user.body, uses);
    if (user.is_assignment || user.array != nullptr) waiting.clear();
    if (user.results.size() == 1 && uses[user.results[0]] == 1) waiting[user.results[0]] = i;
  }
  std::erase_if(block, [](const Statement& each) { return each.code.text.empty() && each.array == nullptr; });
}

}  // namespace

std::string Reference::text() const {
  return std::string{'@', static_cast<char>(kind), static_cast<char>('0' + static_cast<int>(allowed))} +
         std::to_string(id) + ';';
}

std::string with_references(const std::string& text,
                            const std::function<std::string(const Reference&)>& spell) {
  std::string result;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = text.find('@', done)) != std::string::npos;) {
    result += text.substr(done, start - done);
    done = text.find(';', start) + 1;
    result += spell({static_cast<Reference::Kind>(text[start + 1]),
                     std::stoul(text.substr(start + 3, done - start - 3)),
                     static_cast<Level>(text[start + 2] - '0')});
  }
  return result + text.substr(done);
}

std::vector<Reference> references_in(const std::string& text) {
  std::vector<Reference> all;
  with_references(text, [&](const Reference& each) {
    all.push_back(each);
    return "";
  });
  return all;
}

void nest_expressions(Block& block) {
  std::map<std::size_t, int> uses;
  count_uses(block, uses);
  nest(block, uses);
}

}  // namespace adtool::importer
