#include "adtool/analysis/dependence.h"

#include <algorithm>
#include <ranges>

#include "analysis/footprint.h"

namespace adtool::analysis {

using Kind = Touch::Kind;

namespace {

// Past these, the oldest ranges are forgotten and a loop counts as ordered, which keeps the work linear.
constexpr std::size_t kMostRanges = 24;
constexpr std::size_t kMostTouches = 256;

// Proves inequalities from the bounds of the loops that it is inside.
class Prover {
 public:
  void enter(const Touch& loop) { loops_.push_back(&loop); }
  void leave() { loops_.pop_back(); }

  // The least value that `index` takes in the loop.
  [[nodiscard]] std::optional<Polynomial> least(const Polynomial& index, const Touch& loop) const {
    const std::optional<Polynomial> slope = index.slope(loop.counter);
    if (!slope) return std::nullopt;
    if (*slope == 0) return index;
    if (is_plainly_positive(*slope + 1)) return index.with(loop.counter, loop.low);
    if (is_plainly_positive(1 - *slope)) return index.with(loop.counter, loop.high - 1);
    return std::nullopt;
  }

  [[nodiscard]] bool at_most(const Polynomial& small, const Polynomial& large) const {
    std::optional<Polynomial> gap = large - small;
    for (auto loop = loops_.rbegin(); gap && !is_plainly_positive(*gap + 1); ++loop) {
      if (loop == loops_.rend()) return false;
      gap = least(*gap, **loop);
    }
    return gap.has_value();
  }

 private:
  // A loop that runs has a positive length.
  [[nodiscard]] bool is_plainly_positive(const Polynomial& value) const {
    return value.constant() > 0 || std::ranges::any_of(loops_, [&](const Touch* loop) {
             return loop->counter >= 0 && (value - (loop->high - loop->low)).constant() >= 0;
           });
  }

  std::vector<const Touch*> loops_;
};

bool lies_in(const Location* inner, const Location* outer) {
  while (inner != nullptr && inner != outer) inner = inner->parent;
  return inner != nullptr;
}

// Follows what is certain to have been written. A range whose end is before its start is empty.
class Coverage {
 public:
  Coverage(const Footprint& footprint, const Location* object) : footprint_(footprint), object_(object) {}

  // Every touch in it is a write.
  using Written = std::vector<Touch>;

  bool covers_reads(const std::vector<Touch>& touches, Written written) {
    for (const Touch& touch : touches) {
      if ((touch.kind == Kind::kRead || touch.kind == Kind::kAdd) && !covers(written, touch)) return false;
      if (touch.kind == Kind::kChoice &&
          !(covers_reads(touch.body, written) && covers_reads(touch.otherwise, written)))
        return false;
      if (touch.kind == Kind::kLoop && !covers_iteration(touch, written, true)) return false;
      for (const Touch& range : written_by(touch)) add(written, range);
    }
    return true;
  }

  bool covers_iteration(const Touch& loop, Written written, bool counts_earlier) {
    const Polynomial now = Polynomial::atom(loop.counter);
    if (counts_earlier) {
      for (const Touch& range : loop.step > 0 ? sweep(loop, loop.low, now) : sweep(loop, now + 1, loop.high))
        add(written, range);
    }
    prover_.enter(loop);
    const bool is_covered = covers_reads(loop.body, std::move(written));
    prover_.leave();
    return is_covered;
  }

 private:
  [[nodiscard]] bool is_whole(const Touch& range) const {
    return range.length && prover_.at_most(range.cells.first, 0) &&
           prover_.at_most(*range.length, range.cells.end);
  }

  [[nodiscard]] bool covers(const Written& written, const Touch& read) const {
    const auto has_cells = [&](const Touch& range) {
      return ir::equal(range.cells.base, read.cells.base) &&
             prover_.at_most(range.cells.first, read.cells.first) &&
             prover_.at_most(read.cells.end, range.cells.end);
    };
    // The cell of a vector stands for its elements too.
    const auto is_inside = [&](const Location* location) {
      return location->object != object_ || std::ranges::any_of(written, [&](const Touch& range) {
               return (lies_in(location, range.whole) && is_whole(range)) ||
                      (range.where.size() == 1 && is_field(*range.where.begin()) &&
                       range.cells.end - range.cells.first == 1 &&
                       ir::is_vector((*range.where.begin())->type) &&
                       lies_in(location, *range.where.begin()));
             });
    };
    return std::ranges::any_of(written, has_cells) || std::ranges::all_of(read.where, is_inside);
  }

  static bool is_field(const Location* location) {
    return location->step == Step::kField ? is_field(location->parent) : location->step == Step::kVariable;
  }

  void add(Written& written, Touch range) const {
    const auto joins = [&](const Cells& low, const Cells& high) {
      return ir::equal(low.base, high.base) && prover_.at_most(high.first, low.end) &&
             (low.end == high.first ||
              (prover_.at_most(low.first, high.first) && prover_.at_most(low.end, high.end)));
    };
    // The parts stay beside their union, since either may be empty.
    const std::size_t count = written.size();
    written.push_back(range);
    for (std::size_t i = count; i-- > 0;) {
      const Cells other = written[i].cells;
      const bool is_below = joins(other, range.cells);
      if (!is_below && !joins(range.cells, other)) continue;
      (is_below ? range.cells.first : range.cells.end) = is_below ? other.first : other.end;
      written.push_back(range);
    }
    while (written.size() > kMostRanges) written.erase(std::ranges::min_element(written, {}, is_long));
  }

  static std::int64_t is_long(const Touch& range) {
    return (range.cells.end - range.cells.first).constant().value_or(INT64_MAX);
  }

  // What the iterations with a counter in [low, high) write, where each goes on from the one before.
  Written sweep(const Touch& loop, const Polynomial& low, const Polynomial& high) {
    Written swept;
    for (Touch range : loop.step != 0 ? written_by(loop.body) : Written{}) {
      const Polynomial first = range.cells.first;
      const Polynomial end = range.cells.end;
      if (!footprint_.is_invariant(range.cells.base, loop) || !footprint_.is_invariant(first, loop) ||
          first.with(loop.counter, Polynomial::atom(loop.counter) + 1) != end || !first.slope(loop.counter))
        continue;
      range.cells.first = first.with(loop.counter, low);
      range.cells.end = first.with(loop.counter, high);
      swept.push_back(std::move(range));
    }
    return swept;
  }

  const Written& written_by(const std::vector<Touch>& touches) {
    if (const auto known = known_.find(&touches); known != known_.end()) return known->second;
    Written written;
    for (const Touch& touch : touches) {
      for (const Touch& range : written_by(touch)) add(written, range);
    }
    return known_[&touches] = std::move(written);
  }

  Written written_by(const Touch& touch) {
    if (touch.kind == Kind::kLoop) return sweep(touch, touch.low, touch.high);
    if (touch.kind == Kind::kWrite && touch.cells.base) return {touch};
    if (touch.kind != Kind::kChoice) return {};
    Written both = written_by(touch.body);
    const Written& other = written_by(touch.otherwise);
    std::erase_if(both, [&](const Touch& range) { return !covers(other, range); });
    return both;
  }

  const Footprint& footprint_;
  const Location* object_;
  Prover prover_;
  std::map<const std::vector<Touch>*, Written> known_;
};

bool flatten(const std::vector<Touch>& touches, std::vector<const Touch*>& flat) {
  return std::ranges::all_of(touches, [&](const Touch& touch) {
    if (touch.kind == Kind::kChoice) return flatten(touch.body, flat) && flatten(touch.otherwise, flat);
    flat.push_back(&touch);
    return touch.kind != Kind::kLoop && flat.size() <= kMostTouches;
  });
}

// Whether the two never touch one cell in different iterations.
bool stay_apart(const Footprint& footprint, const Touch& loop, const Cells& a, const Cells& b) {
  if (!a.base || !ir::equal(a.base, b.base) || !footprint.is_invariant(a.base, loop) ||
      !footprint.is_invariant(a.first, loop) || !footprint.is_invariant(b.first, loop))
    return false;
  Prover prover;
  prover.enter(loop);
  const std::optional<Polynomial> slope = a.first.slope(loop.counter);
  if (const std::int64_t stride = slope ? std::abs(slope->constant().value_or(0)) : 0;
      stride > 0 && b.first.slope(loop.counter) == slope && prover.at_most(a.end, b.first + stride) &&
      prover.at_most(b.end, a.first + stride))
    return true;
  const auto is_below = [&](const Cells& low, const Cells& high) {
    const std::optional<Polynomial> start = prover.least(high.first, loop);
    return start && prover.at_most(low.end, *start);
  };
  return is_below(a, b) || is_below(b, a);
}

}  // namespace

bool writes_before_reading(const Instance& instance, std::span<const ir::Statement> statements,
                           const Location* object) {
  if (statements.empty()) return true;
  const Locations tracked = {object};
  const Footprint footprint(instance, statements, tracked);
  return Coverage(footprint, object).covers_reads(footprint.touches(), {});
}

bool is_scratch(const Instance& instance, const ir::Statement& loop, const Location* object) {
  const Locations tracked = {object};
  const Footprint footprint(instance, {&loop, 1}, tracked);
  return footprint.touches().size() == 1 &&
         Coverage(footprint, object).covers_iteration(footprint.touches()[0], {}, false);
}

bool is_parallel(const Instance& instance, const ir::Statement& loop) {
  const Timeline& timeline = instance.timeline;
  Locations tracked;
  bool is_plain = true;
  ir::for_each_statement(loop.body, [&](const ir::Statement& statement) {
    const Instance* called = ir::is_call(statement.value) ? instance.callee(statement.value) : nullptr;
    is_plain = is_plain && statement.kind != ir::StatementKind::kLoop &&
               (called == nullptr || !called->is_recursive) &&
               !(statement.value && ir::holds_handles(statement.value->type));
    // A rule may print or count.
    if (instance.is_active_call(statement) && !ir::is_pure(statement.value))
      is_plain = is_plain && called != nullptr && !called->memory.summary().has_effects;
    for (const Location* written : instance.memory.writes(statement)) {
      const ir::Statement* declared =
          written->pointers == 0 ? timeline.declaration(written->variable) : nullptr;
      if ((declared != nullptr && timeline.span(declared).begin > timeline.span(&loop).begin) ||
          !(instance.is_active({written}) || instance.rewound.contains(written->object)))
        continue;
      tracked.insert(written);
      is_plain = is_plain && written->type != nullptr && ir::is_small(written->type) &&
                 !ir::holds_pointers(written->type);
    }
  });
  if (!is_plain) return false;
  const Footprint footprint(instance, {&loop, 1}, tracked);
  const Touch& repeated = footprint.touches().back();
  std::vector<const Touch*> touches;
  if (repeated.counter < 0 || !flatten(repeated.body, touches)) return false;
  const Availability availability(instance);
  const auto commutes = [&](const Touch* touch) {
    return touch->kind == Kind::kAdd &&
           std::ranges::none_of(touch->where, [&](auto* l) { return instance.rewound.contains(l->object); });
  };
  return std::ranges::all_of(touches, [&](const Touch* write) {
    return write->kind == Kind::kRead || std::ranges::all_of(touches, [&](const Touch* other) {
             return (commutes(write) && commutes(other)) ||
                    !availability.may_alias(write->where, other->where) ||
                    stay_apart(footprint, repeated, write->cells, other->cells);
           });
  });
}

}  // namespace adtool::analysis
