#include "transform/threads/sharing.h"

#include <algorithm>

namespace adtool::transform::threads {

using namespace ir;
using analysis::Polynomial;
using Kind = Access::Kind;

namespace {

constexpr int kFarthestReach = 8;

bool is_sum(const Access* access) {
  return access->kind == Kind::kAdd || (access->call && access->call->text.starts_with("ad::accumulate("));
}

bool may_add(const Access* access) {
  return access->kind == Kind::kAdd ||
         (access->kind == Kind::kStore && access->call && !access->call->text.starts_with("ad::take("));
}

bool can_be_atomic(const Adjoint& adjoint) {
  return std::ranges::all_of(adjoint.adds, [](const Access* access) {
    return access->kind == Kind::kAdd && access->editable != nullptr && is_real(access->place->type);
  });
}

// What is only read is told from the model's own data by its name, or by being a pointer to write through.
bool may_be_adjoint(const Object& object) {
  if (object.variable == nullptr) {
    return std::ranges::any_of(object.accesses, [](const Access* access) {
      return holds_reals(access->place->type) && !address_of(access->place)->type->const_element;
    });
  }
  const Type* type = object.variable->type;
  if (object.is_record || !reaches_reals(type) || (is_pointer(type) && type->const_element)) return false;
  const bool is_users = any_node(object.place, [](const ExprPtr& node) {
    return node->variable != nullptr && node->variable->is_users;
  });
  return !is_users && (holds_real_pointers(type) || object.name.starts_with("d_") ||
                       object.name.find(".d_") != std::string::npos);
}

// Whether the run time can tell which memory it is.
bool has_extent(const Adjoint& adjoint) {
  return adjoint.first ||
         (adjoint.object->variable != nullptr && !holds_pointers(adjoint.object->variable->type));
}

bool may_overlap(const Object& a, const Object& b) {
  const auto is_apart = [](const Object& object) {
    return object.is_isolated || object.is_record ||
           (object.variable != nullptr && object.variable->is_restrict);
  };
  if (is_apart(a) || is_apart(b)) return false;
  if (a.variable == nullptr || b.variable == nullptr || holds_pointers(a.variable->type) ||
      holds_pointers(b.variable->type))
    return true;
  const auto owner = [](ExprPtr place) {
    while (place->kind == ExprKind::kField) place = place->operands[0];
    return place;
  };
  return !equal(owner(a.place), owner(b.place));
}

class Planner {
 public:
  explicit Planner(SharedLoop& shared) : shared_(shared), accesses_(shared.accesses) {}

  Sharing run() {
    for (const Object& object : shared_.objects) {
      Adjoint adjoint{.object = &object};
      std::ranges::copy_if(object.accesses, std::back_inserter(adjoint.adds), may_add);
      const bool overwrites = std::ranges::any_of(object.accesses, [&](const Access* access) {
        return access->kind == Kind::kStore && !may_add(access) && shared_.is_uniform(*access);
      });
      if (overwrites) sharing_.obstacle = "all its iterations overwrite " + object.name;
      if (adjoint.adds.empty() && !may_be_adjoint(object)) continue;
      find_range(adjoint);
      if (!adjoint.adds.empty()) choose(adjoint);
      sharing_.adjoints.push_back(std::move(adjoint));
    }
    while (sharing_.obstacle.empty() && !settle_overlaps()) {
    }
    if (std::ranges::count(sharing_.adjoints, Way::kTurns, &Adjoint::way) == 0) sharing_.reach = 0;
    return std::move(sharing_);
  }

 private:
  // Null unless it can be evaluated in front of the loop, even if that does not run.
  ExprPtr spelled(const Polynomial& value) const {
    const ExprPtr expr = accesses_.symbols().expression(value);
    const bool may_fail = !expr || any_node(expr, [&](const ExprPtr& node) {
      const bool divides =
          (node->text == "/" || node->text == "%") && node->operands[1]->kind != ExprKind::kLiteral;
      return divides || is_call(node) || node->kind == ExprKind::kDeref || node->kind == ExprKind::kElement ||
             (node->variable != nullptr && !shared_.restored(node));
    });
    return may_fail ? nullptr : expr;
  }

  // The lowest of the offsets, or the highest; in elements.
  ExprPtr outermost(const Object& object, bool is_greatest) const {
    const std::int64_t width = analysis::width_of(object.variable->type->element);
    std::vector<Polynomial> candidates;
    for (const Access* access : object.accesses) {
      std::optional<Polynomial> offset =
          access->address.offsets.size() == 2 ? accesses_.extreme(*access, is_greatest) : std::nullopt;
      if (!offset) return nullptr;
      const auto constant = offset->terms().find({});
      const std::int64_t inside =
          constant != offset->terms().end() ? (constant->second % width + width) % width : 0;
      offset = (*offset - inside).over(width);
      if (!offset || analysis::width_of(access->place->type) > width) return nullptr;
      const Polynomial next = *offset + (is_greatest ? 1 : 0);
      const auto covers = [&](const Polynomial& a, const Polynomial& b) {
        return (is_greatest ? a - b : b - a).constant().value_or(-1) >= 0;
      };
      std::erase_if(candidates, [&](const Polynomial& known) { return covers(next, known); });
      if (std::ranges::none_of(candidates, [&](const Polynomial& known) { return covers(known, next); }))
        candidates.push_back(next);
    }
    std::vector<ExprPtr> spellings;
    std::string pattern;
    for (const Polynomial& candidate : candidates) {
      pattern += (spellings.empty() ? "" : ", ") + hole(Hole::kValue, spellings.size());
      if (!spellings.emplace_back(spelled(candidate))) return nullptr;
    }
    if (spellings.size() == 1) return spellings[0];
    return runtime_call(size_type(), (is_greatest ? "ad::highest(" : "ad::lowest(") + pattern + ')',
                        spellings);
  }

  void find_range(Adjoint& adjoint) const {
    const Variable* variable = adjoint.object->variable;
    if (variable == nullptr || !is_pointer(variable->type) || !variable->type->wrapper.empty() ||
        !variable->type->element->is_trivial || holds_pointers(variable->type->element))
      return;
    adjoint.bound = outermost(*adjoint.object, true);
    if (adjoint.bound) adjoint.first = outermost(*adjoint.object, false);
  }

  // How far apart two iterations that add to one element can be, if there is a limit.
  std::optional<int> reach_of(const Adjoint& adjoint) {
    const auto adds = distinct(adjoint.adds);
    if (!adds || adjoint.object->variable == nullptr) return std::nullopt;
    const bool has_inner_pointers =
        holds_pointers(adjoint.object->variable->type) && !adjoint.object->is_record;
    int reach = 0;
    for (std::size_t i = 0; i < adds->size(); ++i) {
      for (std::size_t k = 0; k <= i; ++k) {
        const Access& a = *(*adds)[i];
        const Access& b = *(*adds)[k];
        // Two of its pointers may be equal.
        if (has_inner_pointers && a.address.offsets.front() != b.address.offsets.front()) return std::nullopt;
        if (has_inner_pointers && is_pointer(adjoint.object->variable->type) &&
            holds_pointers(adjoint.object->variable->type->element) &&
            a.address.offsets[1] != b.address.offsets[1])
          return std::nullopt;
        if (!accesses_.may_share(a, b) || accesses_.meet_only_within(a, b, 0)) continue;
        for (reach = std::max(reach, 1); !accesses_.meet_only_within(a, b, reach); reach *= 2) {
          if (reach >= kFarthestReach) return std::nullopt;
        }
      }
    }
    return reach;
  }

  bool can_sum(const Adjoint& adjoint) const {
    const Object& object = *adjoint.object;
    if (!has_extent(adjoint) || !std::ranges::all_of(object.accesses, is_sum)) return false;
    // A caller's threads rely on those, and merging is not atomic.
    const auto is_atomic = [](const Access* add) {
      return add->editable != nullptr && add->editable->is_atomic;
    };
    if (std::ranges::any_of(adjoint.adds, is_atomic)) return false;
    const Type* type = object.variable->type;
    return holds_reals(adjoint.first ? type->element : type) && (type->is_trivial || !is_c_array(type));
  }

  void choose(Adjoint& adjoint) {
    const Object& object = *adjoint.object;
    if (object.is_local_sum()) {
      adjoint.way = Way::kReduction;
      return;
    }
    const std::optional<int> reach = reach_of(adjoint);
    // A copy of a whole table for each thread may cost far more than the loop that looks things up in it.
    const bool is_looked_up = std::ranges::any_of(adjoint.adds, [&](const Access* access) {
      return !shared_.is_uniform(*access) && !accesses_.extreme(*access, true);
    });
    if (reach) {
      adjoint.way = *reach == 0 ? Way::kOwned : Way::kTurns;
      sharing_.reach = std::max(sharing_.reach, *reach);
    } else if (can_sum(adjoint) && !(is_looked_up && can_be_atomic(adjoint))) {
      adjoint.way = Way::kSum;
    } else {
      make_atomic(adjoint);
    }
  }

  void make_atomic(Adjoint& adjoint) {
    adjoint.way = Way::kAtomic;
    if (!can_be_atomic(adjoint))
      sharing_.obstacle = "its calls may add to the same elements of " + adjoint.object->name;
  }

  bool is_read_by_all(const Adjoint& adjoint) const {
    return std::ranges::all_of(adjoint.adds, [&](const Access* access) {
      // The first guard is the loop's own bound.
      return shared_.is_uniform(*access) &&
             std::all_of(access->guards.begin() + 1, access->guards.end(),
                         [&](const Polynomial& guard) { return accesses_.symbols().varies(guard) == 0; });
    });
  }

  // Whether it would be wrong for `a` to lie in the memory of `b`.
  static bool must_be_apart(const Adjoint& a, const Adjoint& b) {
    const auto adds_in_place = [](const Adjoint& each) {
      return each.way == Way::kOwned || each.way == Way::kTurns;
    };
    const bool is_used = !std::ranges::all_of(b.object->accesses, is_sum);
    return may_overlap(*a.object, *b.object) &&
           (a.way == Way::kSum ? is_used : adds_in_place(a) && (adds_in_place(b) || b.way == Way::kAtomic));
  }

  // Returns false if it had to change a way.
  bool settle_overlaps() {
    sharing_.needs_two_trips = false;
    for (Adjoint& each : sharing_.adjoints) each.is_checked = false;
    for (Adjoint& a : sharing_.adjoints) {
      for (Adjoint& b : sharing_.adjoints) {
        if (&a == &b || !must_be_apart(a, b)) continue;
        if (has_extent(a) && has_extent(b)) {
          a.is_checked = b.is_checked = true;
        } else if (a.way == Way::kSum && is_read_by_all(a)) {
          sharing_.needs_two_trips = true;
        } else {
          make_atomic(a);
          return false;
        }
      }
    }
    return true;
  }

  SharedLoop& shared_;
  analysis::Accesses& accesses_;
  Sharing sharing_;
};

}  // namespace

Sharing plan_sharing(SharedLoop& shared) {
  return Planner(shared).run();
}

}  // namespace adtool::transform::threads
