// Decides whether two threads can touch the same memory. Each answer errs towards an atomic, except that of
// `must_race`, which errs towards accepting a kernel.
#include <algorithm>

#include "adtool/analysis/accesses.h"

namespace adtool::analysis {
namespace {

constexpr std::int64_t kNearestThreads = 32;

Access shifted(Access access, int symbol, std::int64_t by) {
  const Polynomial moved = Polynomial::atom(symbol) + by;
  for (auto* list : {&access.address.offsets, &access.facts.naturals, &access.facts.zeros}) {
    for (Polynomial& each : *list) each = each.with(symbol, moved);
  }
  return access;
}

}  // namespace

const ir::Variable* Accesses::memory(const Access& access) const {
  return access.address.root != nullptr ? team_.memory_of(access.address.root) : nullptr;
}

unsigned Accesses::varies(const Address& address) const {
  unsigned along = address.is_vague ? kAnything : 0U;
  for (const Polynomial& offset : address.offsets) along |= symbols_.varies(offset);
  return along;
}

// Both addresses are written as one, with a new symbol that picks between them. If the address tells that
// symbol, they are never equal.
std::optional<std::set<int>> Accesses::implied(const Access& a, const Access& b,
                                               const std::function<bool(int)>& known) {
  if (a.address.is_vague || b.address.is_vague || a.address.root != b.address.root) return std::set<int>();
  Facts facts = either(a.facts, b.facts);
  const auto below = [&](std::int64_t bound) {
    Polynomial number = symbols_.add({.varies = kAnything, .is_natural = true});
    facts.naturals.push_back(bound - 1 - number);
    return number;
  };
  const Polynomial which = below(2);
  const std::size_t depth = std::min(a.address.offsets.size(), b.address.offsets.size());
  const auto width = [&](const Access& access) {
    return access.address.offsets.size() == depth ? width_of(access.place->type) : 1;
  };
  std::vector<Polynomial> offsets(depth);
  for (std::size_t i = 0; i < depth; ++i)
    offsets[i] = a.address.offsets[i] + which * (b.address.offsets[i] - a.address.offsets[i]);
  if (width(a) != width(b) || !a.place->type->fields.empty())
    offsets.back() = offsets.back() + below(std::max(width(a), width(b)));
  std::set<int> same = symbols_.determined(std::move(offsets), facts, known);
  return same.contains(which.atoms()[0]) ? std::nullopt : std::optional(std::move(same));
}

bool Accesses::are_one_thread(const Access& a, const Access& b, std::size_t lockstep) {
  const auto is_steady = [&](const Symbol& symbol, std::size_t outer) {
    return std::ranges::none_of(std::array{&a, &b}, [&](const Access* access) {
      return std::any_of(access->loops.begin() + static_cast<std::ptrdiff_t>(outer), access->loops.end(),
                         [&](const ir::Statement* loop) { return symbol.loops.contains(loop); });
    });
  };
  const auto tells = [&](const std::optional<std::set<int>>& same, int first, int count) {
    return !same || std::all_of(coordinates_.begin() + first, coordinates_.begin() + first + count,
                                [&](int id) { return same->contains(id); });
  };
  const bool is_shared = a.address.root != nullptr && memory(a)->is_shared;
  if (!is_shared && dimensions_[1] > 0) {
    const auto same =
        implied(a, b, [&](int id) { return symbols_[id].varies == 0 && is_steady(symbols_[id], 0); });
    if (!tells(same, 3, dimensions_[1])) return false;
    if (tells(same, 0, dimensions_[0])) return true;
  }
  if (lockstep > std::min(a.loops.size(), b.loops.size())) return true;
  return tells(implied(a, b,
                       [&](int id) {
                         return (symbols_[id].varies & ~kBlocks) == 0 && is_steady(symbols_[id], lockstep);
                       }),
               0, dimensions_[0]);
}

bool Accesses::may_meet(const Access& a, const Access& b) {
  const auto found = concurrent_.find(std::minmax<std::size_t>(&a - all_.data(), &b - all_.data()));
  if (found == concurrent_.end() && memory(a) != memory(b)) return false;
  return !are_one_thread(a, b, found != concurrent_.end() ? found->second : a.loops.size() + 1);
}

bool Accesses::stays_below(const Access& a, const Access& b, int distance) const {
  const std::vector<Polynomial>& ours = a.address.offsets;
  const std::vector<Polynomial>& theirs = b.address.offsets;
  if (a.address.is_vague || b.address.is_vague || a.address.root != b.address.root || ours.empty() ||
      ours.size() != theirs.size() || dimensions_ != std::array{1, 0})
    return false;
  for (std::size_t i = 0; i + 1 < ours.size(); ++i) {
    if (!ours[i].constant() || ours[i] != theirs[i]) return false;
  }
  const std::optional<Polynomial> high = extreme(a, true, true);
  const std::optional<Polynomial> low = extreme(b, false, true);
  const std::optional<Polynomial> slope = low ? low->slope(thread()) : std::nullopt;
  return high && low && slope && symbols_.is_natural(*slope, a.facts) &&
         symbols_.is_natural(*low + *slope * (distance + 1) - *high - width_of(a.place->type), a.facts);
}

bool Accesses::meet_only_within(const Access& a, const Access& b, int distance) {
  if (stays_below(a, b, distance) && stays_below(b, a, distance)) return true;
  // A symbol that is a function of the thread would not move with it.
  for (const Polynomial& offset : b.address.offsets) {
    if (symbols_.varies(offset.with(thread(), 0)) != 0) return false;
  }
  for (int step = 0; step <= 2 * distance; ++step) {
    if (are_one_thread(a, shifted(b, thread(), step % 2 == 0 ? step / 2 : -(step + 1) / 2), 0)) return true;
  }
  return false;
}

bool Accesses::may_overlap(const Access& a, const Access& b) {
  const auto is_fixed = [&](int id) { return symbols_[id].varies == 0 && symbols_[id].loops.empty(); };
  return memory(a) == memory(b) && implied(a, b, is_fixed);
}

bool Accesses::may_recur(const Access& a, const Access& b, const ir::Statement& loop, bool across_threads) {
  if (memory(a) != memory(b)) return false;
  const auto is_inside = [&](const ir::Statement* other) {
    return std::ranges::any_of(std::array{&a, &b}, [&](const Access* access) {
      return std::find(std::ranges::find(access->loops, &loop), access->loops.end(), other) !=
             access->loops.end();
    });
  };
  const auto same = implied(a, b, [&](int id) {
    return std::ranges::none_of(symbols_[id].loops, is_inside) && symbols_[id].varies != kAnything &&
           (!across_threads || (symbols_[id].varies & ~kBlocks) == 0);
  });
  return same && !same->contains(trip(loop));
}

bool Accesses::must_race(const Access& write, const Access& other) {
  if (write.statement->is_atomic || write.address.is_vague || other.address.is_vague ||
      write.address.root != other.address.root || !may_meet(write, other))
    return false;
  unsigned chosen = varies(write.address);
  for (const Polynomial& guard : write.guards) chosen |= symbols_.varies(guard);
  if (&write == &other) {
    const unsigned differs = write.kind == Access::Kind::kAdd         ? kAnything
                             : (write.value_varies & kExchanged) != 0 ? 0U
                                                                      : write.value_varies;
    const unsigned team = (dimensions_[0] > 0 ? kThreadX : 0U) |
                          (dimensions_[1] > 0 && !memory(write)->is_shared ? kBlockX : 0U);
    return (chosen & kExchanged) == 0 && (team & differs & ~chosen) != 0;
  }
  // One thread writes where a neighbour reads.
  const std::int64_t slope = write.address.offsets.back().slope(thread()).value_or(0).constant().value_or(0);
  const std::int64_t gap =
      (other.address.offsets.back() - write.address.offsets.back()).constant().value_or(0);
  const auto is_plain = [&](const Access& access) {
    return access.facts.zeros.empty() && std::ranges::all_of(access.guards, [&](const Polynomial& guard) {
             return (symbols_.varies(guard.with(thread(), 0)) & (kThreadX | kExchanged)) == 0;
           });
  };
  if (slope == 0 || gap == 0 || gap % slope != 0 || std::abs(gap / slope) >= kNearestThreads ||
      !is_plain(write) || !is_plain(other) ||
      !concurrent_.contains(std::minmax<std::size_t>(&write - all_.data(), &other - all_.data())))
    return false;
  Facts both = shifted(write, thread(), gap / slope).facts;
  both.naturals.insert(both.naturals.end(), other.facts.naturals.begin(), other.facts.naturals.end());
  return !symbols_.is_natural(-1, both);
}

std::optional<Polynomial> Accesses::extreme(const Access& access, bool is_greatest,
                                            bool of_one_thread) const {
  if (access.address.is_vague) return std::nullopt;
  Polynomial offset = access.address.offsets.back();
  std::vector<int> moving;
  if (!of_one_thread) moving.push_back(thread());
  for (const ir::Statement* loop : access.loops) moving.insert(moving.begin(), trip(*loop));
  for (const int id : moving) {
    const std::optional<Polynomial> slope = offset.slope(id);
    if (!slope) return std::nullopt;
    if (slope->size() == 0) continue;
    const bool grows = symbols_.is_natural(*slope, access.facts);
    if (!grows && !symbols_.is_natural(*slope * -1, access.facts)) return std::nullopt;
    const std::int64_t sign = grows == is_greatest ? -1 : 1;
    const auto bound = std::ranges::find_if(
        access.facts.naturals, [&](const Polynomial& fact) { return fact.slope(id) == Polynomial(sign); });
    if (sign > 0 && symbols_[id].is_natural) {
      offset = offset.with(id, 0);
    } else if (bound != access.facts.naturals.end()) {
      offset = offset.with(id, bound->with(id, 0) * -sign);
    } else {
      return std::nullopt;
    }
  }
  const auto is_fixed = [&](int id) {
    return (of_one_thread && id == thread()) || (symbols_[id].varies == 0 && symbols_[id].loops.empty());
  };
  // The end of a thread's stretch is often `min(start + length, size)`.
  for (const int id : of_one_thread ? offset.atoms() : std::vector<int>()) {
    const std::int64_t slope = offset.slope(id).value_or(0).constant().value_or(0);
    const std::int64_t sign = (slope > 0) == is_greatest ? -1 : 1;
    const auto bound = std::ranges::find_if(symbols_[id].facts, [&](const Polynomial& fact) {
      return fact.slope(id) == Polynomial(sign) && symbols_.varies(fact.with(id, 0)) != 0;
    });
    if (!is_fixed(id) && slope != 0 && bound != symbols_[id].facts.end())
      offset = offset.with(id, bound->with(id, 0) * -sign);
  }
  return std::ranges::all_of(offset.atoms(), is_fixed) ? std::optional(offset) : std::nullopt;
}

}  // namespace adtool::analysis
