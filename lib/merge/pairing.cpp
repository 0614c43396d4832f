#include <algorithm>
#include <map>
#include <tuple>

#include "adtool/merge/merge.h"
#include "merge/likeness.h"

namespace adtool::merge {
namespace {

using Kind = Declaration::Kind;

constexpr double kLikenessOfRenamed = 0.6;

struct Group {
  std::vector<std::size_t> in_base, in_other;
};

std::string identity(const Declaration& declaration) {
  return declaration.names.empty() ? form_of(declaration.tokens) : declaration.name();
}

class Matcher {
 public:
  Matcher(const Source& base, const Source& other)
      : base_(base.declarations()), other_(other.declarations()) {
    pairing.of_base.resize(base_.size());
    pairing.of_other.resize(other_.size());
  }

  // Among what is still single and has the same kind and key. `least` is the likeness that a pair needs,
  // and without it they pair in order.
  template <class Key>
  void pair_by(const Key& key_of, std::optional<double> least) {
    std::map<std::pair<Kind, std::string>, Group> groups;
    for (std::size_t i = 0; i < base_.size(); ++i) {
      if (!pairing.of_base[i]) groups[{base_[i].kind, key_of(base_[i])}].in_base.push_back(i);
    }
    for (std::size_t i = 0; i < other_.size(); ++i) {
      if (!pairing.of_other[i]) groups[{other_[i].kind, key_of(other_[i])}].in_other.push_back(i);
    }
    for (const auto& [key, group] : groups) {
      if (least) {
        pair_most_alike(group, *least);
        continue;
      }
      for (std::size_t i = 0; i < std::min(group.in_base.size(), group.in_other.size()); ++i)
        pair(group.in_base[i], group.in_other[i]);
    }
  }

  Pairing pairing;

 private:
  void pair(std::size_t in_base, std::size_t in_other) {
    if (pairing.of_base[in_base] || pairing.of_other[in_other]) return;
    pairing.of_base[in_base] = in_other;
    pairing.of_other[in_other] = in_base;
  }

  void pair_most_alike(const Group& group, double least) {
    if (group.in_base.empty() || group.in_base.size() * group.in_other.size() > kMostComparisons) return;
    std::vector<Vocabulary> others;
    others.reserve(group.in_other.size());
    for (const std::size_t i : group.in_other) others.emplace_back(other_[i].tokens);
    std::vector<std::tuple<double, std::size_t, std::size_t>> candidates;
    for (const std::size_t in_base : group.in_base) {
      const Vocabulary words(base_[in_base].tokens);
      for (std::size_t i = 0; i < others.size(); ++i) {
        const double likeness = words.likeness(others[i]);
        if (likeness >= least) candidates.emplace_back(-likeness, in_base, group.in_other[i]);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [order, in_base, in_other] : candidates) pair(in_base, in_other);
  }

  const std::vector<Declaration>&base_, &other_;
};

}  // namespace

Pairing pair_declarations(const Source& base, const Source& other, bool renames) {
  const auto head = [](const Declaration& each) {
    return each.scope_name() + ' ' +
           (each.names.empty() ? identity(each) : code_of(each.tokens.first(each.body)));
  };
  Matcher matcher(base, other);
  matcher.pair_by(head, std::nullopt);
  matcher.pair_by([](const Declaration& each) { return each.scope_name() + ' ' + identity(each); }, 0);
  if (renames) {
    matcher.pair_by(identity, kLikenessOfRenamed);
    // `f_backward` can only have become another `_backward`.
    const auto suffix = [](const Declaration& each) {
      return each.kind == Kind::kFunction ? each.name().substr(each.name().rfind('_') + 1) : "";
    };
    matcher.pair_by(suffix, kLikenessOfRenamed);
  }
  return std::move(matcher.pairing);
}

}  // namespace adtool::merge
