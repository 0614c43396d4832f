// Finds the elements that a loop has finished with: it fills an array in order, and reads only what lies
// behind. The array as a whole changes, but these elements do not.
#include <algorithm>
#include <climits>

#include "adtool/analysis/availability.h"
#include "adtool/analysis/polynomial.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

// Past these, an element counts as overwritten, which keeps the work linear.
constexpr std::size_t kMostWrites = 8;
constexpr int kMostExpansions = 64;

// `base[subscripts]...`, or a part of that element.
struct Subscripts {
  ExprPtr base;
  std::vector<Polynomial> all = {};
  bool is_closed = false;  // by a field
};

class Sweep {
 public:
  Sweep(const Instance& instance, std::vector<const ir::Statement*> loops)
      : instance_(instance), availability_(instance), loops_(std::move(loops)) {}

  // Whether no later iteration writes, at `written`, what this one has at `read`. `is_done` says that this
  // one does not write again either.
  bool has_passed(const ExprPtr& written, const ExprPtr& read, bool is_done) {
    const Subscripts ahead = subscripts(expanded(written));
    const Subscripts behind = subscripts(expanded(read));
    if (!ir::equal(ahead.base, behind.base) || !is_steady(ahead.base)) return false;
    std::size_t ordered = 0;
    bool is_behind = false;
    for (std::size_t i = 0; ordered < loops_.size(); ++i) {
      if (i >= ahead.all.size() || i >= behind.all.size() || !grows(ahead.all[i], ordered)) return false;
      const Polynomial gap = ahead.all[i] - behind.all[i];
      if (!is_behind && gap != 0 && !is_positive(gap)) return false;
      is_behind |= gap != 0;
    }
    return is_behind || is_done;
  }

 private:
  // What an index or a pointer was declared as, unless that means something else by now.
  [[nodiscard]] ExprPtr value_of(const ir::Variable* variable) const {
    const Timeline& timeline = instance_.timeline;
    const ir::Statement* declared = timeline.declaration(variable);
    if (declared == nullptr || ir::holds_reals(variable->type) || !variable->type->is_trivial ||
        !timeline.is_fixed(variable))
      return nullptr;
    const Timeline::Span& span = timeline.span(declared);
    const bool is_same = ir::is_pure(declared->value) &&
                         availability_.last_write(instance_.memory.reads(declared->value), span.begin,
                                                  timeline.span(&span.block->back()).end) < 0;
    return is_same ? declared->value : nullptr;
  }
  ExprPtr expanded(const ExprPtr& expr) {
    return ir::rewrite(expr, [&](const ExprPtr& node) -> ExprPtr {
      const ExprPtr value = node->variable != nullptr ? value_of(node->variable) : inlined_index(node);
      return value && ++expansions_ <= kMostExpansions ? expanded(ir::convert(node->type, value)) : nullptr;
    });
  }

  Subscripts behind(const ExprPtr& pointer) {
    if (pointer->kind == ExprKind::kCast && pointer->operands[0]->type->element == pointer->type->element &&
        pointer->operands[0]->type->wrapper.empty())
      return behind(pointer->operands[0]);
    if (pointer->kind == ExprKind::kAddressOf && pointer->operands[0]->kind == ExprKind::kElement)
      return subscripts(pointer->operands[0]);
    if (pointer->kind != ExprKind::kBinary || pointer->text != "+") return {pointer, {0}};
    Subscripts found = behind(pointer->operands[0]);
    if (!found.is_closed) found.all.back() = found.all.back() + atoms_.polynomial(pointer->operands[1]);
    return found;
  }

  Subscripts subscripts(const ExprPtr& place) {
    if (place->kind == ExprKind::kDeref) return behind(place->operands[0]);
    if (place->kind != ExprKind::kElement && place->kind != ExprKind::kField) return {ir::address_of(place)};
    Subscripts found = subscripts(place->operands[0]);
    if (place->kind == ExprKind::kField) {
      if (is_steady(ir::address_of(place))) return {ir::address_of(place)};
      found.is_closed = true;
    } else if (!found.is_closed) {
      found.all.push_back(atoms_.polynomial(place->operands[1]));
    }
    return found;
  }

  [[nodiscard]] bool is_steady(const ExprPtr& value) const {
    return ir::is_pure(value) && !availability_.is_written_in(instance_.memory.reads(value), loops_[0]);
  }

  std::optional<Polynomial> length(const ir::Statement& loop) {
    const std::optional<CountedLoop> counted = availability_.counted(loop);
    if (!counted || !is_steady(counted->first) || !is_steady(counted->bound)) return std::nullopt;
    return atoms_.polynomial(expanded(counted->bound)) - atoms_.polynomial(expanded(counted->first));
  }

  // A loop that runs has a positive length.
  bool is_positive(const Polynomial& value) {
    return value.constant() > 0 || std::ranges::any_of(loops_, [&](const ir::Statement* loop) {
             const std::optional<Polynomial> trips = length(*loop);
             return trips && (value - *trips).constant() >= 0;
           });
  }

  // Whether the subscript grows with each iteration of the next few loops, which are then `ordered` too.
  bool grows(Polynomial subscript, std::size_t& ordered) {
    std::vector<std::pair<const ir::Statement*, Polynomial>> slopes;
    for (; ordered < loops_.size(); ++ordered) {
      const std::optional<CountedLoop> counted = availability_.counted(*loops_[ordered]);
      if (!counted || counted->is_down || !counted->is_unit()) return false;
      const int counter = atoms_.id(ir::use(loops_[ordered]->variable));
      const std::optional<Polynomial> slope = subscript.slope(counter);
      if (!slope) return false;
      if (*slope == 0) break;
      slopes.emplace_back(loops_[ordered], *slope);
      subscript = subscript.with(counter, 0);
    }
    const auto is_constant = [&](const Polynomial& value) {
      return std::ranges::all_of(value.atoms(), [&](int id) { return is_steady(atoms_[id]); });
    };
    std::optional<Polynomial> least = 1;
    for (; !slopes.empty(); slopes.pop_back()) {
      const auto& [loop, slope] = slopes.back();
      if (!least || !is_constant(slope) || !((slope - *least).constant() >= 0)) return false;
      const std::optional<Polynomial> trips = length(*loop);
      least = trips ? std::optional(slope * *trips) : std::nullopt;
    }
    return is_constant(subscript);
  }

  const Instance& instance_;
  Availability availability_;
  std::vector<const ir::Statement*> loops_;  // outermost first
  Atoms atoms_;
  int expansions_ = 0;
};

}  // namespace

bool Availability::is_final(const ExprPtr& place, ir::Point point) const {
  const Locations locations = instance_.memory.places(place);
  if (locations.size() != 1 || !ir::is_place(place) || place->variable != nullptr) return false;
  const Location* location = *locations.begin();
  std::vector<const ir::Statement*> loops = repeating_loops(location, point);
  if (loops.empty()) return false;
  const Timeline::Span& outermost = timeline_.span(loops[0]);
  std::vector<const ir::Statement*> writers;
  for (int time = timeline_.span(&region(point.statement)->back()).end;
       (time = last_write(locations, outermost.begin, time)) >= 0; --time) {
    const ir::Statement* writer = timeline_.statement_at(time);
    if (time > outermost.end || writers.size() == kMostWrites || writer->kind != StatementKind::kAssign ||
        !ir::is_pure(writer->value))
      return false;
    writers.push_back(writer);
  }
  if (writers.empty()) return false;
  while (!is_written_in(locations, loops.back())) loops.pop_back();
  const Timeline::Span& innermost = timeline_.span(loops.back());
  return std::ranges::all_of(writers, [&](const ir::Statement* writer) {
    const int time = timeline_.span(writer).begin;
    return time > innermost.begin && time < innermost.end &&
           Sweep(instance_, loops).has_passed(writer->target, place, time < timeline_.time(point));
  });
}

}  // namespace adtool::analysis
