#include "indexing.h"

#include <algorithm>
#include <limits>

namespace ad::detail::verify::structure {
namespace {

// An indexing into an array of several axes, in which no step carries from one axis into the next.
struct Digits {
  struct Piece {
    Count size;
    std::size_t axis;
    Count step;
  };

  std::vector<Count> first, last;  // for each axis
  std::vector<Piece> pieces;       // the last fastest
};

// `places` are the strides of the axes, of which each divides the one before. The first axis has no end.
std::optional<Digits> digits_of(const Indexing& indexing, const std::vector<Count>& places) {
  const auto extent = [&](std::size_t axis) {
    return axis == 0 ? std::numeric_limits<Count>::max() : places[axis - 1] / places[axis];
  };
  Digits digits;
  for (std::size_t axis = 0; axis < places.size(); ++axis) {
    digits.first.push_back(indexing.offset() / places[axis] % extent(axis));
  }
  digits.last = digits.first;
  for (std::size_t mode = indexing.modes().size(); mode-- > 0;) {
    auto [size, stride] = indexing.modes()[mode];
    std::size_t axis = 0;
    while (stride != 0 && places[axis] > stride) ++axis;
    if (stride % places[axis] != 0) return std::nullopt;
    Count step = stride / places[axis];
    for (; (size - 1) * step >= extent(axis); --axis, step = 1) {
      const Count fitting = extent(axis) / step;
      if (extent(axis) % step != 0 || size % fitting != 0) return std::nullopt;
      digits.pieces.push_back({fitting, axis, step});
      size /= fitting;
    }
    digits.pieces.push_back({size, axis, step});
  }
  std::ranges::reverse(digits.pieces);
  for (const Digits::Piece& piece : digits.pieces) {
    digits.last[piece.axis] += (piece.size - 1) * piece.step;
    if (digits.last[piece.axis] >= extent(piece.axis)) return std::nullopt;
  }
  return digits;
}

Indexing weighed(const Digits& digits, const std::vector<Count>& strides, Count offset) {
  for (std::size_t axis = 0; axis < strides.size(); ++axis) offset += digits.first[axis] * strides[axis];
  std::vector<Mode> modes;
  modes.reserve(digits.pieces.size());
  for (const Digits::Piece& piece : digits.pieces) {
    modes.push_back({piece.size, piece.step * strides[piece.axis]});
  }
  return {offset, modes};
}

std::vector<Count> dense_places(const std::vector<Mode>& modes) {
  std::vector<Count> places(modes.size(), 1);
  for (std::size_t i = modes.size(); i-- > 1;) places[i - 1] = places[i] * modes[i].size;
  return places;
}

// Cuts the piece that takes the longest steps along an axis, where it passes `boundary`.
std::optional<Cut> cut_at(const Digits& digits, std::size_t axis, Count boundary) {
  std::optional<Cut> cut;
  Count longest = 0;
  Count inner = 1;
  for (std::size_t i = digits.pieces.size(); i-- > 0; inner *= digits.pieces[i].size) {
    const Digits::Piece& piece = digits.pieces[i];
    if (piece.axis != axis || piece.step <= longest) continue;
    longest = piece.step;
    const Count steps = std::clamp<Count>((boundary - digits.first[axis]) / piece.step, 1, piece.size - 1);
    cut = Cut{piece.size * inner, steps * inner};
  }
  return cut;
}

}  // namespace

Indexing::Indexing(Count offset, const std::vector<Mode>& modes) : offset_(offset) {
  modes_.reserve(modes.size());
  for (const Mode& mode : modes) {
    if (mode.size == 1) continue;
    if (!modes_.empty() && modes_.back().stride == mode.size * mode.stride) {
      modes_.back() = {modes_.back().size * mode.size, mode.stride};
    } else {
      modes_.push_back(mode);
    }
  }
}

Count Indexing::count() const {
  Count count = 1;
  for (const Mode& mode : modes_) count *= mode.size;
  return count;
}

Count Indexing::last() const {
  Count element = offset_;
  for (const Mode& mode : modes_) element += (mode.size - 1) * mode.stride;
  return element;
}

bool Indexing::is_identity_on(Count elements) const {
  return offset_ == 0 &&
         (modes_.empty() ? elements == 1 : modes_.size() == 1 && modes_[0] == Mode{elements, 1});
}

std::uint64_t Indexing::hash() const {
  std::uint64_t hash = mix(offset_, modes_.size());
  for (const Mode& mode : modes_) hash = mix(mix(hash, mode.size), mode.stride);
  return hash;
}

std::optional<Indexing> compose(const Indexing& outer, const Indexing& inner) {
  if (outer.modes().empty()) return Indexing(outer.offset(), {{inner.count(), 0}});
  const std::optional<Digits> digits = digits_of(inner, dense_places(outer.modes()));
  if (!digits) return std::nullopt;
  std::vector<Count> strides;
  strides.reserve(outer.modes().size());
  for (const Mode& mode : outer.modes()) strides.push_back(mode.stride);
  return weighed(*digits, strides, outer.offset());
}

Indexing Cut::part(bool is_first, Count count) const {
  return {is_first ? 0 : boundary, {{count / period, period}, {is_first ? boundary : period - boundary, 1}}};
}

Overlap overlap(const Indexing& region, const Indexing& indexing) {
  if (indexing.last() < region.offset() || region.last() < indexing.offset())
    return {Overlap::Kind::kOutside};
  if (indexing == region) return {Overlap::Kind::kInside, Indexing::identity(region.count())};
  std::vector<Mode> box = region.modes();
  if (box.empty() || box.back().stride != 1) box.push_back({1, 1});
  std::vector<Count> places;
  for (const Mode& mode : box) {
    if (!places.empty() && places.back() % mode.stride != 0) return {};
    places.push_back(mode.stride);
  }
  const std::optional<Digits> bounds = digits_of(region, places);
  std::optional<Digits> digits = digits_of(indexing, places);
  if (!bounds || !digits) return {};

  Overlap result{Overlap::Kind::kInside};
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const Count low = bounds->first[axis];
    const Count high = bounds->last[axis];
    if (digits->last[axis] < low || digits->first[axis] > high) return {Overlap::Kind::kOutside};
    if (digits->first[axis] < low || digits->last[axis] > high) {
      result = {
          Overlap::Kind::kUnclear, {}, cut_at(*digits, axis, digits->first[axis] < low ? low : high + 1)};
    }
  }
  if (result.kind == Overlap::Kind::kInside) {
    for (std::size_t axis = 0; axis < box.size(); ++axis) digits->first[axis] -= bounds->first[axis];
    result.inside = weighed(*digits, dense_places(box), 0);
  }
  return result;
}

}  // namespace ad::detail::verify::structure
