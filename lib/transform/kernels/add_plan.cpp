#include "transform/kernels/add_plan.h"

#include <algorithm>
#include <stdexcept>

namespace adtool::transform::kernels {

using namespace ir;
using analysis::Polynomial;

namespace {

constexpr int kWidestStencil = 8;
constexpr unsigned kWithinBlock = analysis::kThreads | analysis::kLanes | analysis::kExchanged;

std::string suffix_for(int distance) {
  return distance == 0 ? "" : (distance < 0 ? "_minus_" : "_plus_") + std::to_string(std::abs(distance));
}

}  // namespace

AddPlan::AddPlan(Module& module, Survey& survey) : module_(module), survey_(survey) {
  for (const Survey::Traffic& traffic : survey.traffic) {
    if (survey.active.contains(traffic.memory)) plan(traffic);
  }
}

std::pair<const Sum*, const Variable*> AddPlan::find(const Statement& statement, const ExprPtr& place) const {
  const auto [first, last] = entries_.equal_range(&statement);
  const auto found =
      std::find_if(first, last, [&](const auto& each) { return equal(each.second.place, place); });
  if (found == last) throw std::logic_error("internal error: a kernel's load has no plan");
  return {found->second.sum, found->second.term};
}

// The adjoint of memory that the kernel writes is read again, so its terms cannot wait past that or a
// barrier.
bool AddPlan::can_sum_over(const Load& load, const Statement& statement,
                           const Survey::Traffic& traffic) const {
  const std::vector<const Variable*> changed = changed_variables(statement);
  const bool moves = any_node(load.access->place, [&](const ExprPtr& node) {
    const Statement* declared = survey_.outline.declaration(node->variable);
    return std::ranges::count(changed, node->variable) > 0 ||
           (declared != nullptr && survey_.outline.is_inside(declared, &statement));
  });
  bool reads_written = false;
  for_each_read(
      load.access->place,
      [&](const ExprPtr& index) {
        reads_written = reads_written || (is_memory(index) && survey_.memories.is_stored(base_of(index)));
      },
      true);
  const auto is_inside = [&](const Access* write) {
    return survey_.outline.is_inside(write->statement, &statement);
  };
  return !moves && !reads_written &&
         (traffic.writes.empty() ||
          !(any_statement(statement, is_barrier) || std::ranges::any_of(traffic.writes, is_inside)));
}

void AddPlan::describe(Load& load, const Survey::Traffic& traffic) {
  const Access& access = *load.access;
  survey_.memories.for_each_carrier(
      access.statement->value, survey_.active, [&](const ExprPtr& place, bool is_lazy) {
        load.uses += equal(place, access.place) ? 1 : 0;
        load.is_certain = load.is_certain || (equal(place, access.place) && !is_lazy);
      });
  load.is_safe = !any_node(access.place, [](const ExprPtr& node) {
    return is_call(node) ||
           ((node->text == "/" || node->text == "%") && node->operands[1]->kind != ExprKind::kLiteral);
  });
  for_each_read(
      access.place,
      [&](const ExprPtr& index) {
        load.is_safe = load.is_safe && index->variable != nullptr && !is_memory(index);
      },
      true);
  load.is_fixed = load.is_safe && traffic.writes.empty() && !any_node(access.place, [&](const ExprPtr& node) {
                    return !survey_.outline.is_fixed(node->variable);
                  });

  for (const Access* twin : traffic.active_loads) {
    if (twin->statement != access.statement || !equal(twin->place, access.place)) continue;
    // Terms for memory that is only read may pass barriers, so those do not count.
    const auto meets = [&](const Access* other) {
      if (other->kind != Access::Kind::kLoad && !is_contested(*other->statement)) return false;
      return traffic.writes.empty() ? survey_.accesses.may_share(*twin, *other)
                                    : survey_.accesses.may_meet(*twin, *other);
    };
    load.is_owned = load.is_owned && std::ranges::none_of(traffic.active_loads, meets) &&
                    std::ranges::none_of(traffic.writes, meets);
  }

  const bool is_uniform = load.is_fixed && (survey_.accesses.varies(access.address) & kWithinBlock) == 0;
  for (const Statement* around = survey_.outline[load.top].parent;
       around != nullptr && can_sum_over(load, *around, traffic); around = survey_.outline[around].parent) {
    if (around->kind == StatementKind::kLoop || (is_uniform && !load.is_owned)) load.top = around;
  }
}

// How many elements apart they are, if they can share a sum.
std::optional<int> AddPlan::distance(const Load& from, const Load& to) const {
  const Access& a = *from.access;
  const Access& b = *to.access;
  if (!(from.is_fixed && to.is_fixed) && from.top != to.top) return std::nullopt;
  if (equal(a.place, b.place)) return 0;
  const std::int64_t width = analysis::width_of(a.place->type);
  const bool are_alike = is_real(a.place->type) && a.place->type == b.place->type && from.is_safe &&
                         to.is_safe && !from.is_owned && !to.is_owned && from.top == a.statement &&
                         to.top == b.statement && a.loops == b.loops && a.address.root == b.address.root &&
                         !a.address.is_vague && !b.address.is_vague &&
                         a.address.offsets.size() == b.address.offsets.size();
  if (!are_alike || a.address.offsets.back().slope(survey_.accesses.thread()) != Polynomial(width))
    return std::nullopt;
  const std::optional<std::int64_t> gap = (b.address.offsets.back() - a.address.offsets.back()).constant();
  if (!gap || *gap % width != 0 || std::abs(*gap / width) > kWidestStencil) return std::nullopt;
  return static_cast<int>(*gap / width);
}

const Block* AddPlan::block_of(const Group& group) const {
  std::vector<const Statement*> tops;
  for (const auto& [load, offset] : group) tops.push_back(load->top);
  return survey_.outline.common_block(tops);
}

// The load whose place the sum is added to: one that is spelled in variables of the block, is made for
// certain if one is, and lies near the middle. Null if there is none.
const AddPlan::Load* AddPlan::anchor_of(const Group& group) const {
  const Block* block = block_of(group);
  const auto [low, high] = std::ranges::minmax(group, {}, [](const auto& member) { return member.second; });
  const Load* best = nullptr;
  std::pair<bool, int> least = {};
  for (const auto& [load, offset] : group) {
    const bool is_hidden = any_node(load->access->place, [&](const ExprPtr& node) {
      const Statement* declared = survey_.outline.declaration(node->variable);
      const Statement* within = declared != nullptr ? survey_.outline.within(block, declared) : nullptr;
      return within != nullptr && is_compound(*within);
    });
    const std::pair cost(!load->is_certain || survey_.outline[load->access->statement].block != block,
                         std::abs(2 * offset - low.second - high.second));
    if (is_hidden || (best != nullptr && cost >= least)) continue;
    best = load;
    least = cost;
  }
  return best;
}

void AddPlan::add(const Group& group, const Survey::Traffic& traffic) {
  const Block* block = block_of(group);
  const Load& anchor = *anchor_of(group);
  const Access& access = *anchor.access;
  const int centre =
      std::ranges::find(group, &anchor, [](const auto& member) { return member.first; })->second;
  Sum& sum = sums_.emplace_back(
      Sum{.place = access.place, .statement = access.statement, .is_safe = anchor.is_safe});
  sum.is_certain = anchor.is_certain && survey_.outline[access.statement].block == block;
  const bool is_direct = group.size() == 1 && anchor.uses == 1 && anchor.top == access.statement;
  bool is_owned = true;
  for (const auto& [load, offset] : group) {
    const Statement* top = survey_.outline.within(block, load->top);
    sum.first = sum.first == nullptr ? top : std::min(sum.first, top);
    sum.last = sum.last == nullptr ? top : std::max(sum.last, top);
    is_owned = is_owned && load->is_owned;
    if (!is_direct && !sum.terms.contains(offset - centre)) {
      const Type* type = access.place->type;
      const std::string name = ir::describe(access.place);
      sum.terms[offset - centre] = module_.local(
          "d_" + name +
              (name == base_of(access.place)->name && offset == centre ? "_sum"
                                                                       : suffix_for(offset - centre)),
          is_narrow(type) ? float_type() : type);
    }
    entries_.emplace(load->access->statement,
                     Entry{load->access->place, &sum, is_direct ? nullptr : sum.terms.at(offset - centre)});
  }
  const unsigned along = survey_.accesses.varies(access.address);
  if (sum.terms.size() > 1) {
    sum.method = Sum::Method::kStencil;
    const auto is_member = [&](const Access* other) {
      return std::ranges::any_of(group, [&](const auto& member) {
        return member.first->access->statement == other->statement &&
               equal(member.first->access->place, other->place);
      });
    };
    sum.is_owned = sum.is_certain && traffic.writes.empty() && !survey_.accesses.may_share(access, access) &&
                   std::ranges::all_of(traffic.active_loads, is_member) &&
                   std::ranges::none_of(access.loops, [&](const Statement* loop) {
                     return survey_.accesses.may_recur(access, access, *loop, true);
                   });
  } else if (is_owned) {
    sum.method = Sum::Method::kPlain;
  } else if ((along & kWithinBlock) == 0 && block == &survey_.body && sum.is_safe &&
             (!is_direct || sum.is_certain)) {
    sum.method = Sum::Method::kBlock;
  } else if ((along & (analysis::kLanes | analysis::kExchanged)) == 0) {
    sum.method = Sum::Method::kWarp;
  }
  sum.is_crowded = sum.method != Sum::Method::kPlain && sum.method != Sum::Method::kStencil &&
                   (along & analysis::kBlocks) == 0 && traffic.writes.empty();
}

void AddPlan::plan(const Survey::Traffic& traffic) {
  for (const Access* store : traffic.writes) {
    const auto meets = [&](const Access* other) {
      return other->kind == Access::Kind::kStore && survey_.accesses.may_meet(*store, *other);
    };
    if (store->kind == Access::Kind::kStore && std::ranges::any_of(traffic.writes, meets))
      contested_.insert(store->statement);
  }
  std::deque<Load> loads;
  std::vector<Group> groups;
  for (const Access* access : traffic.active_loads) {
    const auto is_twin = [&](const Load& load) {
      return load.access->statement == access->statement && equal(load.access->place, access->place);
    };
    if (std::ranges::any_of(loads, is_twin)) continue;
    Load& load = loads.emplace_back(Load{access, access->statement});
    describe(load, traffic);
    const auto joins = [&](Group& group) {
      const std::optional<int> offset = distance(*group.front().first, load);
      if (offset) group.emplace_back(&load, *offset);
      if (offset && anchor_of(group) != nullptr) return true;
      if (offset) group.pop_back();
      return false;
    };
    if (std::ranges::none_of(groups, joins)) groups.push_back({{&load, 0}});
  }
  for (const Group& group : groups) add(group, traffic);
}

}  // namespace adtool::transform::kernels
