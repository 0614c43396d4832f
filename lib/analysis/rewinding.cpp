#include "adtool/analysis/rewinding.h"

#include <algorithm>
#include <climits>
#include <ranges>

#include "adtool/analysis/availability.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;
using ir::StatementKind;

namespace {

// Stands for the length of a loop or a vector that the source does not give.
constexpr double kUsualLength = 16;
// An undone write costs a store in each pass, and a saved read only one.
constexpr double kMargin = 1.25;

// Costs are in saved numbers for one run of the function.
struct Usage {
  double reads = 0;       // that the backward pass needs
  double lost_reads = 0;  // those of them that the function overwrites
  double writes = 0;
  int from = INT_MAX;
  const ir::Block* region = nullptr;
  bool is_possible = true;
};

using Node = std::pair<Instance*, const Location*>;

// Objects that one call or one swap connects are rewound together or not at all.
struct Graph {
  std::map<Node, Usage> usages;
  std::map<Node, std::vector<Node>> edges;
  std::map<const Instance*, int> calls;

  void connect(const Node& a, const Node& b) {
    edges[a].push_back(b);
    edges[b].push_back(a);
  }
};

bool is_small_reference(const ir::Variable* parameter) {
  return parameter->is_reference && ir::is_small(parameter->type->element) &&
         !ir::holds_pointers(parameter->type->element);
}

bool writes_through(const Instance& callee, const ir::Variable* parameter) {
  return std::ranges::any_of(callee.memory.summary().writes,
                             [&](const Location* written) { return written->variable == parameter; });
}

double numbers_in(const ir::Type* type) {
  return ir::has_dynamic_shape(type) ? kUsualLength
                                     : std::max(1.0, static_cast<double>(type->bytes) / sizeof(double));
}

class Estimator {
 public:
  Estimator(Instance& instance, Graph& graph)
      : instance_(instance),
        memory_(instance.memory),
        timeline_(instance.timeline),
        availability_(instance),
        graph_(graph) {}

  void run() {
    std::vector<const ir::Statement*> statements;
    ir::for_each_statement(instance_.function.body,
                           [&](const ir::Statement& each) { statements.push_back(&each); });
    for (const ir::Statement* each : std::views::reverse(statements)) count_reads(*each);
    for (const ir::Statement* each : statements) connect(*each);
    for (const ir::Statement* each : statements) {
      check_pointers(*each);
      count_writes(*each);
    }
  }

 private:
  Usage& usage(const Location* location) {
    const auto [found, is_new] = graph_.usages.try_emplace({&instance_, location->object});
    if (is_new && location->is_external) found->second.from = 0;
    return found->second;
  }

  double repeats(const ir::Statement* loop) {
    if (loop == nullptr) return 1;
    if (const auto known = repeats_.find(loop); known != repeats_.end()) return known->second;
    const std::optional<CountedLoop> counted = availability_.counted(*loop);
    std::int64_t first = 0;
    std::int64_t bound = 0;
    const bool is_known =
        counted && ir::integer_value(counted->first, first) && ir::integer_value(counted->bound, bound);
    const double length =
        is_known ? std::min(static_cast<double>(std::abs(bound - first)), kUsualLength) : kUsualLength;
    return repeats_[loop] = length * repeats(timeline_.span(loop).loop);
  }

  void note_read(const Location* location, ir::Point point, double count, double lost_inside = 0) {
    Usage& used = usage(location);
    const bool is_lost = availability_.changes_after(location, point);
    used.reads += count;
    used.lost_reads += is_lost ? count : lost_inside;
    if (is_lost || lost_inside > 0) used.from = std::min(used.from, start_of(*point.statement, location));
  }

  // When the outermost loop begins that repeats the statement on the same object.
  [[nodiscard]] int start_of(const ir::Statement& statement, const Location* location) const {
    const ir::Statement* declared = timeline_.declaration(location->variable);
    const ir::Statement* outermost = &statement;
    for (const ir::Statement* loop = timeline_.span(outermost).loop;
         loop != nullptr && !instance_.fusion.statements.contains(loop); loop = timeline_.span(loop).loop) {
      if (declared == nullptr || timeline_.span(loop).begin > timeline_.span(declared).begin)
        outermost = loop;
    }
    return timeline_.span(outermost).begin;
  }

  // A needed value takes one slot, however many elements it is made of.
  void need(const ExprPtr& value, const ir::Statement& statement) {
    if (std::ranges::any_of(needs_[value->hash],
                            [&](auto* block) { return block == timeline_.span(&statement).block; }))
      return;
    needs_[value->hash].push_back(timeline_.span(&statement).block);
    ir::for_each_node(value, [&](const ExprPtr& node) { needed_.insert(node->variable); });
    const Locations reads = memory_.reads(value);
    const ir::Statement* loop = timeline_.span(&statement).loop;
    while (loop != nullptr && !availability_.is_written_in(reads, loop)) loop = timeline_.span(loop).loop;
    Locations unsettled;
    ir::for_each_node(value, [&](const ExprPtr& node) {
      if (ir::is_place(node) && ir::is_small(node->type) &&
          !availability_.is_final(node, {&statement, false}))
        unsettled.merge(memory_.places(node));
    });
    for (const Location* location : reads) {
      const bool is_final = ir::is_real(value->type) && !ir::any_node(value, ir::is_call) &&
                            !availability_.may_alias({location}, unsettled);
      if (may_hold_reals(location) && !is_final)
        note_read(location, {&statement, false}, repeats(loop) * numbers_in(value->type));
    }
  }

  void count_needs(const ExprPtr& value, const ir::Statement& statement) {
    if (!value || ir::is_place(value) || !instance_.is_active(value)) return;
    const std::vector<ExprPtr>& operands = value->operands;
    const auto reads_arguments = [](const ir::Rule& rule) {
      return std::ranges::count(rule.bindings, ir::Rule::Role::kResult, &ir::Rule::Binding::role) == 0;
    };
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const bool is_needed = ir::is_call(value)
                                 ? std::ranges::any_of(value->callee->backward_rules, reads_arguments)
                             : value->text == "*" ? instance_.is_active(operands[1 - i])
                                                  : value->text == "/" && i == 1;
      if (is_needed && ir::is_real(operands[i]->type)) need(operands[i], statement);
      count_needs(operands[i], statement);
    }
  }

  void count_reads(const ir::Statement& statement) {
    if (ir::is_compound(statement) || !statement.value) return;
    const ExprPtr& value = statement.value;
    count_needs(statement.op == "*=" || statement.op == "/="
                    ? ir::binary(value->type, statement.op.substr(0, 1), statement.target, value)
                    : value,
                statement);
    if (statement.variable != nullptr && needed_.contains(statement.variable) && ir::is_small(value->type) &&
        !ir::is_pointer(value->type) && timeline_.is_fixed(statement.variable) &&
        (!ir::is_call(value) || value->callee->is_cheap))
      need(value, statement);
    Instance* called = instance_.is_active_call(statement) ? instance_.callee(value) : nullptr;
    if (called == nullptr || called->function.is_checkpointed) return;
    const double count = repeats(timeline_.span(&statement).loop);
    for (std::size_t i = 0; i < value->operands.size(); ++i) {
      const ir::Variable* parameter = called->function.parameters[i];
      if (!ir::is_pointer(parameter->type)) continue;
      const Usage theirs = graph_.usages[{called, pointee(parameter)}];
      if (theirs.reads == 0) continue;
      if (is_small_reference(parameter)) {
        need(ir::deref(value->operands[i]), statement);
        continue;
      }
      for (const Location* target : memory_.targets(value->operands[i]))
        note_read(target, {&statement, true}, count * theirs.reads, count * theirs.lost_reads);
    }
  }

  [[nodiscard]] const Location* pointee(const ir::Variable* parameter) const {
    return memory_.table().child(memory_.table().variable(parameter), Step::kPointee,
                                 parameter->type->element);
  }

  void rule_out(const Locations& locations) {
    for (const Location* location : locations) usage(location).is_possible = false;
  }

  // The backward pass works on the saved struct's array, so each address has to be worked out anew.
  void check_pointers(const ir::Statement& statement) {
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      ir::for_each_node(expr, [&](const ExprPtr& node) {
        if (!ir::holds_real_pointers(node->type)) return;
        const Locations targets = ir::is_pointer(node->type) ? memory_.targets(node) : memory_.beyond(node);
        if (!ir::is_pointer(node->type) || !availability_.is_static(node) || targets.size() > 1)
          rule_out(targets);
      });
    }
    const Instance* called = ir::is_call(statement.value) ? instance_.callee(statement.value) : nullptr;
    for (std::size_t i = 0; called != nullptr && i < statement.value->operands.size(); ++i) {
      const ir::Variable* parameter = called->function.parameters[i];
      if (!ir::is_pointer(parameter->type) || is_small_reference(parameter)) continue;
      if (called->is_recursive ||
          !graph_.usages[{instance_.callee(statement.value), pointee(parameter)}].is_possible)
        rule_out(memory_.targets(statement.value->operands[i]));
    }
  }

  // Returns whether the write has to be undone.
  bool note_write(const Location* location, const ir::Statement& statement, double count) {
    Usage& used = usage(location);
    if (timeline_.span(&statement).begin < used.from || statement.variable == location->variable)
      return false;
    const ir::Block* region = availability_.region(&statement);
    used.is_possible = used.is_possible && (used.region == nullptr || used.region == region);
    used.region = region;
    used.writes += count * repeats(timeline_.span(&statement).loop);
    return true;
  }

  // The callee's objects that a call writes and that it can undo itself, with what they are here.
  std::vector<std::pair<Node, const Location*>> passed_on(const ir::Statement& statement) {
    Instance* called = instance_.is_active_call(statement) ? instance_.callee(statement.value) : nullptr;
    std::vector<std::pair<Node, const Location*>> found;
    if (called == nullptr || called->function.is_checkpointed) return found;
    for (std::size_t i = 0; i < statement.value->operands.size(); ++i) {
      const ir::Variable* parameter = called->function.parameters[i];
      if (!ir::is_pointer(parameter->type) || is_small_reference(parameter) ||
          !writes_through(*called, parameter))
        continue;
      for (const Location* target : memory_.targets(statement.value->operands[i]))
        found.emplace_back(Node{called, pointee(parameter)}, target);
    }
    return found;
  }

  // A swap is undone for both sides, and a callee undoes its writes for all its callers.
  void connect(const ir::Statement& statement) {
    std::vector<std::pair<Node, const Location*>> links = passed_on(statement);
    for (const Location* one :
         statement.kind == StatementKind::kSwap ? memory_.writes(statement) : Locations{}) {
      for (const Location* other : memory_.writes(statement))
        links.emplace_back(Node{&instance_, other->object}, one);
    }
    for (const auto& [theirs, ours] : links) {
      const bool only_fills = theirs.first != &instance_ && graph_.calls[theirs.first] == 1 &&
                              start_of(statement, ours) < usage(ours).from;
      if (only_fills) continue;
      graph_.connect({&instance_, ours->object}, theirs);
      usage(ours).from = std::min(usage(ours).from, start_of(statement, ours));
    }
  }

  [[nodiscard]] bool can_undo(const ExprPtr& place, const ir::Statement& statement) const {
    const Locations written = memory_.places(place);
    Locations address = memory_.reads(ir::address_of(place));
    std::erase_if(address, [](const Location* location) { return location->step == Step::kSize; });
    if (written.size() != 1 || availability_.may_alias(address, memory_.writes(statement))) return false;
    if (!ir::has_dynamic_shape(place->type)) return place->type->is_trivial && !ir::is_c_array(place->type);
    // Putting a vector back may move its elements.
    return std::ranges::none_of(memory_.contents(), [&](const auto& cell) {
      return availability_.may_alias(cell.second, written) && cell.second != written;
    });
  }

  void count_writes(const ir::Statement& statement) {
    Locations others = memory_.writes(statement);
    const auto explain = [&](const Location* written) {
      std::erase_if(others, [&](const Location* other) { return other->object == written->object; });
    };
    Locations impossible;
    for (const ExprPtr& place : overwritten_places(instance_, statement)) {
      for (const Location* written : memory_.places(place)) {
        note_write(written, statement, statement.kind == StatementKind::kSwap ? 0 : numbers_in(place->type));
        explain(written);
        if (!can_undo(place, statement)) impossible.insert(written);
      }
    }
    for (const auto& [theirs, ours] : passed_on(statement)) {
      note_write(ours, statement, graph_.usages[theirs].writes);
      explain(ours);
      const auto is_there = [&](const ExprPtr& place) {
        return availability_.may_alias(memory_.places(place), {ours});
      };
      if (std::ranges::any_of(overwritten_places(instance_, statement), is_there)) impossible.insert(ours);
    }
    ir::for_each_node(statement.value, [&](const ExprPtr& node) {
      const bool is_undone = node == statement.value && instance_.is_active_call(statement) &&
                             instance_.callee(node) != nullptr && !node->callee->is_checkpointed;
      if (node->kind == ExprKind::kMove || (ir::is_call(node) && !is_undone))
        impossible.merge(memory_.writes(node));
    });
    impossible.merge(others);
    for (const Location* location : impossible) {
      if (note_write(location, statement, 0)) usage(location).is_possible = false;
    }
  }

  Instance& instance_;
  const Memory& memory_;
  const Timeline& timeline_;
  Availability availability_;
  Graph& graph_;
  std::map<const ir::Statement*, double> repeats_;
  std::unordered_map<std::size_t, std::vector<const ir::Block*>> needs_;
  std::set<const ir::Variable*> needed_;
};

bool can_rewind(const Node& node, const Usage& usage) {
  const auto& [instance, object] = node;
  if (!usage.is_possible || object->variable == nullptr || object->type == nullptr ||
      instance->is_recursive || instance->function.is_constructor || instance->function.uses_device ||
      ir::starts_threads(instance->function) || ir::holds_pointers(object->type) ||
      ir::holds_handles(object->type))
    return false;
  if (object->is_external) {
    return object->pointers == 1 && object->variable->storage == ir::Storage::kParameter &&
           instance->entry == nullptr && !instance->function.is_checkpointed;
  }
  const Availability availability(*instance);
  const ir::Statement* declared = instance->timeline.declaration(object->variable);
  if (ir::is_small(object->type) && !ir::is_sequence(object->type)) return false;
  if (!availability.can_keep(object->variable) || !ir::holds_reals(object->type)) return false;
  // What a fused statement leaves in an array without an adjoint may be read again.
  return usage.region == nullptr || usage.region == availability.region(declared) ||
         instance->is_active(object->variable);
}

}  // namespace

std::vector<ExprPtr> overwritten_places(const Instance& instance, const ir::Statement& statement) {
  if (statement.kind == StatementKind::kSwap) return {statement.target, statement.value};
  std::vector<ExprPtr> places;
  if (statement.kind == StatementKind::kAssign) places.push_back(statement.target);
  const Instance* called = instance.is_active_call(statement) ? instance.callee(statement.value) : nullptr;
  for (std::size_t i = 0; called != nullptr && i < statement.value->operands.size(); ++i) {
    const ir::Variable* parameter = called->function.parameters[i];
    if (is_small_reference(parameter) && writes_through(*called, parameter))
      places.push_back(ir::deref(statement.value->operands[i]));
  }
  return places;
}

void plan_rewinding(const Activity& activity) {
  Graph graph;
  for (const Instance* instance : activity.instances()) {
    ir::for_each_statement(instance->function.body, [&](const ir::Statement& statement) {
      if (instance->is_active_call(statement)) ++graph.calls[instance->callee(statement.value)];
    });
  }
  for (Instance* instance : activity.instances()) Estimator(*instance, graph).run();
  std::set<Node> seen;
  for (const auto& [start, unused] : graph.usages) {
    if (!seen.insert(start).second) continue;
    std::vector<Node> group = {start};
    double gain = 0;
    for (std::size_t i = 0; i < group.size(); ++i) {
      for (const Node& next : graph.edges[group[i]]) {
        if (seen.insert(next).second) group.push_back(next);
      }
      const Usage& usage = graph.usages[group[i]];
      if (!group[i].second->is_external) gain += usage.lost_reads - kMargin * usage.writes;
    }
    const auto is_possible = [&](const Node& node) { return can_rewind(node, graph.usages[node]); };
    if (gain < kUsualLength || !std::ranges::all_of(group, is_possible)) continue;
    for (const Node& node : group)
      node.first->rewound[node.second] = {graph.usages[node].from, graph.usages[node].region};
  }
}

}  // namespace adtool::analysis
