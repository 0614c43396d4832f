#include <algorithm>

#include "importer/code.h"

namespace adtool::importer {
namespace {

using Kind = Reference::Kind;

constexpr std::size_t kLongestBody = 64;

// Whether `later` is to the next layer, or the one `step` further, what `entry` is to `layer`.
bool is_moved(const Entry* entry, const Entry* later, const Entry* layer, std::size_t step) {
  for (; entry != layer; entry = entry->parent, later = later->parent) {
    if (entry->parent == nullptr || later->parent == nullptr || entry->key != later->key) return false;
  }
  return later->parent == layer->parent && later->key == std::to_string(std::stoul(layer->key) + step);
}

class Roller {
 public:
  Roller(const ModuleTree& tree, const Block& block) : tree_(tree), block_(block) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      references_.push_back(references_in(block[i].code.text));
      skeletons_.push_back(with_references(block[i].code.text, [](const Reference&) { return "@"; }));
      for (std::size_t k = 0; k < block[i].results.size(); ++k) places_[block[i].results[k]] = {i, k};
      for (const Reference& each : references_.back()) {
        if (each.kind == Kind::kValue) last_uses_[each.id] = i;
      }
    }
  }

  Block run() {
    Block out;
    for (start_ = 0; start_ < block_.size();) {
      std::size_t count = 0;
      for (period_ = 1; period_ <= kLongestBody && (count = trips()) < 2;) ++period_;
      if (count < 2) {
        out.push_back(block_[start_++]);
        continue;
      }
      write(count, out);
      start_ += count * period_;
    }
    return out;
  }

 private:
  // A result, by its statement and its position there.
  using Place = std::pair<std::size_t, std::size_t>;

  // Counted from the start of the trip, if the value is made in it.
  [[nodiscard]] std::optional<Place> place_in(std::size_t trip, const Reference& value) const {
    const auto found = value.kind == Kind::kValue ? places_.find(value.id) : places_.end();
    const std::size_t first = start_ + trip * period_;
    if (found == places_.end() || found->second.first < first || found->second.first >= first + period_)
      return std::nullopt;
    return Place(found->second.first - first, found->second.second);
  }

  bool match_entries(const Entry* first, const Entry* later, std::size_t trip) {
    if (first == later) return trip == 1 || layer_ == nullptr || !first->is_within(layer_);
    for (const Entry* above = first; layer_ == nullptr && above->parent != nullptr; above = above->parent) {
      if (above->parent->is_array && is_moved(first, later, above, trip)) layer_ = above;
    }
    return layer_ != nullptr && first->is_within(layer_) && is_moved(first, later, layer_, trip);
  }

  bool repeats(std::size_t trip) {
    if (start_ + (trip + 1) * period_ > block_.size()) return false;
    for (std::size_t i = start_; i < start_ + period_; ++i) {
      const std::size_t again = i + trip * period_;
      if (skeletons_[i] != skeletons_[again] || block_[i].results.size() != block_[again].results.size())
        return false;
      for (std::size_t k = 0; k < references_[i].size(); ++k) {
        const Reference& first = references_[i][k];
        const Reference& second = references_[i + period_][k];
        const Reference& later = references_[again][k];
        if (first.kind != later.kind) return false;
        if (first.kind == Kind::kEntry) {
          if ((first.id == second.id) != (first.id == later.id) ||
              !match_entries(&tree_[first.id], &tree_[later.id], trip))
            return false;
        } else if (const std::optional<Place> own = place_in(0, first)) {
          if (place_in(trip, later) != own) return false;
        } else if (const std::optional<Place> carried = place_in(0, second)) {
          if (place_in(trip - 1, later) != carried ||
              starts_.try_emplace(*carried, first.id).first->second != first.id)
            return false;
        } else if (first.id != later.id) {
          return false;
        }
      }
    }
    return layer_ != nullptr;
  }

  // Whether nothing from `end` on uses the trip's results, but for those that the last trip hands on.
  [[nodiscard]] bool is_closed(std::size_t trip, std::size_t end, bool is_last) const {
    for (std::size_t i = 0; i < period_; ++i) {
      const std::vector<std::size_t>& results = block_[start_ + trip * period_ + i].results;
      for (std::size_t k = 0; k < results.size(); ++k) {
        const auto use = last_uses_.find(results[k]);
        if (use != last_uses_.end() && use->second >= end && !(is_last && starts_.contains({i, k})))
          return false;
      }
    }
    return true;
  }

  std::size_t trips() {
    layer_ = nullptr;
    starts_.clear();
    std::size_t count = 1;
    while (repeats(count) && is_closed(count - 1, start_ + (count + 1) * period_, false)) ++count;
    return count > 1 && is_closed(count - 1, start_ + count * period_, true) ? count : 0;
  }

  void write(std::size_t count, Block& out) const {
    const auto result = [&](std::size_t trip, const Place& place) {
      return block_[start_ + trip * period_ + place.first].results[place.second];
    };
    Statement loop{.array = layer_->parent, .first = std::stoul(layer_->key), .count = count};
    for (std::size_t i = start_; i < start_ + period_; ++i) {
      auto second = references_[i + period_].begin();
      loop.body.push_back(block_[i]);
      loop.body.back().code.text = with_references(block_[i].code.text, [&](Reference each) {
        const Reference& next = *second++;
        if (each.kind == Kind::kEntry && each.id != next.id) each.kind = Kind::kInLoop;
        if (const std::optional<Place> carried = place_in(0, next)) each.id = result(count - 1, *carried);
        return each.text();
      });
    }
    for (const auto& [place, start] : starts_) {
      out.push_back({{result(count - 1, place)}, {Reference{Kind::kValue, start}.text()}});
      loop.body.push_back({.results = out.back().results,
                           .code = {Reference{Kind::kValue, result(0, place)}.text()},
                           .is_assignment = true});
    }
    out.push_back(std::move(loop));
  }

  const ModuleTree& tree_;
  const Block& block_;
  std::vector<std::vector<Reference>> references_;
  std::vector<std::string> skeletons_;
  std::map<std::size_t, Place> places_;
  std::map<std::size_t, std::size_t> last_uses_;

  // Of the loop that is being tried.
  std::size_t start_ = 0, period_ = 1;
  const Entry* layer_ = nullptr;         // of its first trip
  std::map<Place, std::size_t> starts_;  // the values that the carried results stand for in that trip
};

}  // namespace

void roll_loops(const ModuleTree& tree, Block& block) {
  block = Roller(tree, block).run();
}

}  // namespace adtool::importer
