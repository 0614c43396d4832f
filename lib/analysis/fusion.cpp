#include "adtool/analysis/fusion.h"

#include <algorithm>
#include <ranges>

#include "adtool/analysis/availability.h"
#include "adtool/analysis/dependence.h"
#include "analysis/weights.h"

namespace adtool::analysis {

using ir::ExprPtr;
using ir::StatementKind;
using Sums = std::set<const ir::Variable*>;

namespace {

void for_all(const ir::Statement& statement, const std::function<void(const ir::Statement&)>& visit) {
  visit(statement);
  ir::for_each_statement(statement.body, visit);
  ir::for_each_statement(statement.otherwise, visit);
}

std::string quoted(const Location* object) {
  return object->variable != nullptr ? '\'' + object->variable->name + '\'' : "memory on the heap";
}

// Leaving a region skips its backward pass. That is right as long as it has added nothing to a sum.
class Exits {
 public:
  // `label` is that of the loop, or 0 for the function.
  Exits(const Instance& instance, int label, const Sums& sums)
      : instance_(instance), label_(label), sums_(sums) {}

  bool are_safe(const ir::Block& block, bool is_last, bool& has_added) {
    return std::ranges::all_of(block, [&](const ir::Statement& each) {
      const bool ends = is_last && &each == &block.back();
      if (each.kind == StatementKind::kLoop) for_all(each, [&](auto& inner) { has_added |= adds(inner); });
      if (ir::is_compound(each)) {
        const bool is_choice = each.kind == StatementKind::kIf || each.kind == StatementKind::kReached;
        bool other_has_added = has_added;
        const bool is_safe = are_safe(each.body, ends && is_choice, has_added) &&
                             are_safe(each.otherwise, ends && is_choice, other_has_added);
        has_added |= other_has_added;
        return is_safe;
      }
      has_added |= adds(each);
      const bool leaves = label_ == 0 ? each.kind == StatementKind::kReturn
                                      : each.kind == StatementKind::kExit && each.label == label_;
      if (!leaves || !has_added) return true;
      deferred.insert(&each);
      return ends && (label_ == 0 || each.op == "continue");
    });
  }

  std::set<const ir::Statement*> deferred;

 private:
  [[nodiscard]] bool adds(const ir::Statement& statement) const {
    const bool is_sum =
        statement.kind == StatementKind::kAssign && sums_.contains(statement.target->variable);
    return (is_sum || statement.kind == StatementKind::kReturn) && instance_.is_active(statement.value);
  }

  const Instance& instance_;
  int label_;
  const Sums& sums_;
};

class Planner {
 public:
  Planner(const Instance& instance, const std::map<const Instance*, Fusion>& plans)
      : instance_(instance), timeline_(instance.timeline), availability_(instance), plans_(plans) {}

  Fusion run(const ir::Variable* seed) {
    const Sums none;
    Exits exits(instance_, 0, none);
    if (bool has_added = false; !exits.are_safe(instance_.function.body, true, has_added)) return {};
    plan_.seed = seed;
    plan_.deferred = std::move(exits.deferred);
    region(instance_.function.body, {});
    return std::move(plan_);
  }

 private:
  void region(const ir::Block& block, const Sums& sums) {
    Weights weights(instance_, plan_.seed, sums);
    for (const ir::Statement& each : std::views::reverse(block)) {
      if (ir::is_compound(each) && may_exit(each)) weights.forget();
      if (is_candidate(each)) {
        std::string obstacle = fuse(each, weights);
        if (each.kind == StatementKind::kLoop && !obstacle.empty())
          plan_.obstacles[&each] = std::move(obstacle);
      }
      weights.pass(each);
    }
  }

  [[nodiscard]] bool is_candidate(const ir::Statement& statement) const {
    if (ir::is_compound(statement)) return statement.kind != StatementKind::kScope;
    return statement.kind == StatementKind::kDeclare && instance_.is_active_call(statement) &&
           plans_.contains(instance_.callee(statement.value));
  }

  // The active memory that the statement touches, apart from its own variables.
  void find_touched(const ir::Statement& statement, Locations& read, Locations& written) const {
    for_all(statement, [&](const ir::Statement& each) {
      read.merge(instance_.memory.reads(each.value));
      written.merge(instance_.memory.writes(each));
    });
    const auto is_apart = [&](const Location* location) {
      const ir::Statement* declared =
          location->pointers == 0 ? timeline_.declaration(location->variable) : nullptr;
      return !instance_.is_active({location}) ||
             (declared != nullptr && timeline_.span(declared).begin > timeline_.span(&statement).begin);
    };
    std::erase_if(read, is_apart);
    std::erase_if(written, is_apart);
  }

  // Returns why the object is no scratch memory of the statement.
  [[nodiscard]] std::string check_scratch(const ir::Statement& statement, const Location* object) const {
    if (object->is_external || object->type == nullptr || ir::holds_pointers(object->type))
      return "it writes through or to " + quoted(object);
    const bool is_loop = statement.kind == StatementKind::kLoop;
    if (is_loop ? !is_scratch(instance_, statement, object)
                : !writes_before_reading(instance_, {&statement, 1}, object))
      return "an iteration may read what an earlier one left in " + quoted(object);
    const ir::Block& block = *timeline_.span(&statement).block;
    if (!writes_before_reading(instance_, {&statement + 1, block.data() + block.size()}, object))
      return ir::is_real(object->type) ? "the adjoint of " + quoted(object) + " is only known afterwards"
                                       : quoted(object) + " is read afterwards";
    return "";
  }

  // Returns why the statement cannot be fused.
  std::string fuse(const ir::Statement& statement, const Weights& weights) {
    Locations read;
    Locations written;
    find_touched(statement, read, written);
    const std::unordered_map<const ir::Variable*, bool> is_sum = find_sums(statement);
    Fusion::Fused fused;
    Sums sums;
    Locations others;
    for (const Location* location : written) {
      const ir::Variable* variable = location->step == Step::kVariable ? location->variable : nullptr;
      const bool adds = variable != nullptr && ir::is_real(variable->type) &&
                        instance_.is_plain_local(variable) &&
                        (variable == statement.variable || is_sum.at(variable));
      const ExprPtr weight = adds ? weights.before(statement, variable) : nullptr;
      if (adds && !weight) return "the adjoint of " + quoted(location) + " is only known afterwards";
      if (adds && !weights.is_given(variable)) fused.weights.push_back({variable, weight});
      if (adds) {
        sums.insert(variable);
      } else {
        others.insert(location->object);
      }
    }
    const bool is_loop = statement.kind == StatementKind::kLoop;
    if (sums.empty() && !(may_exit(statement) && !is_loop)) return written.empty() ? "" : "it adds to no sum";
    if (is_loop && may_exit(statement)) return "it may be left by 'return' or 'goto'";
    Sums reshaped;
    for (const Location* object : others) {
      if (std::string obstacle = check_scratch(statement, object); !obstacle.empty()) return obstacle;
      fused.scratch.push_back(object);
      if (!availability_.is_written_in(instance_.memory.table().lengths_in(object, object->type), &statement))
        continue;
      if (object->step != Step::kVariable || !ir::is_vector(object->type) ||
          !ir::is_real(object->type->element))
        return "it changes a length in " + quoted(object);
      reshaped.insert(object->variable);
    }
    const int end = timeline_.span(&timeline_.span(&statement).block->back()).end;
    for (const Location* location : read) {
      if (!others.contains(location->object) && !sums.contains(location->variable) &&
          availability_.last_write({location}, timeline_.span(&statement).end, end) >= 0)
        return quoted(location->object) + ", which it reads, is overwritten afterwards";
    }
    if (is_loop) {
      Exits exits(instance_, statement.label, sums);
      if (bool has_added = false; !exits.are_safe(statement.body, true, has_added))
        return "it may be left after adding to a sum";
      plan_.deferred.merge(exits.deferred);
    }
    plan_.reshaped.merge(reshaped);
    plan_.statements[&statement] = std::move(fused);
    region(statement.body, sums);
    if (!is_loop) region(statement.otherwise, sums);
    return "";
  }

  const Instance& instance_;
  const Timeline& timeline_;
  Availability availability_;
  const std::map<const Instance*, Fusion>& plans_;
  Fusion plan_;
};

bool calls_all(const ir::Function& function, std::map<const ir::Function*, bool>& known,
               const std::function<bool(const ExprPtr&)>& test) {
  if (const auto [found, is_new] = known.try_emplace(&function, true); !is_new) return found->second;
  bool holds = true;
  for (const ir::Statement& statement : function.body) {
    ir::for_each_node(statement, [&](const ExprPtr& node) {
      holds = holds && test(node) && (node->callee == nullptr || calls_all(*node->callee, known, test));
    });
  }
  return known[&function] = holds;
}

bool repeats(const ExprPtr& node) {
  if (!ir::is_call(node)) return true;
  const ir::Function* callee = node->callee;
  return callee != nullptr && !callee->uses_device && callee->intrinsic == ir::Intrinsic::kNone &&
         (callee->has_body || callee->is_pure || callee->is_ignored || callee->is_seeded ||
          callee->allocates || callee->frees || callee->name == "assert" ||
          (ir::holds_handles(node->type) && !callee->is_in_place && !callee->touches_globals &&
           callee->has_rule()));
}

bool can_fuse(const Instance& instance) {
  const ir::Function& function = instance.function;
  const auto has_inner_pointers = [&](const ir::Variable* parameter) {
    const ir::Type* type = ir::is_pointer(parameter->type) ? parameter->type->element : parameter->type;
    return instance.is_active(parameter) && (ir::holds_real_pointers(type) || !parameter->type->is_trivial);
  };
  return !instance.is_recursive && !ir::starts_threads(function) && ir::is_real(function.result) &&
         instance.has_active_result() && instance.memory.summary().writes.empty() &&
         std::ranges::none_of(function.parameters, has_inner_pointers);
}

// A lone loop of sums and products saves nothing and costs little to run backwards.
bool gains(const Instance& instance, const std::map<const Instance*, Fusion>& plans,
           std::set<const Instance*>& seen) {
  if (!seen.insert(&instance).second) return false;
  return std::ranges::any_of(plans.at(&instance).statements, [&](const auto& fused) {
    const ir::Statement& statement = *fused.first;
    if (!ir::is_compound(statement)) return gains(*instance.callee(statement.value), plans, seen);
    bool is_costly = !fused.second.scratch.empty();
    for_all(statement, [&](const ir::Statement& each) {
      is_costly |=
          (&each != &statement && ir::is_compound(each)) || ir::any_node(each.value, [](const ExprPtr& node) {
            return (ir::reaches_reals(node->type) || ir::is_void(node->type)) &&
                   (ir::is_call(node) || node->text == "/");
          });
    });
    return statement.kind == StatementKind::kLoop && is_costly;
  });
}

}  // namespace

ExprPtr find_unrepeatable(const ir::Function& function) {
  std::map<const ir::Function*, bool> known;
  ExprPtr found;
  calls_all(function, known, [&](const ExprPtr& node) {
    // A hook does nothing in the forward pass.
    if (!repeats(node) && (node->callee == nullptr || node->callee->name != "on_backward")) found = node;
    return !found;
  });
  return found;
}

void plan_fusion(const Activity& activity) {
  static const ir::Variable seed{.name = "d_result", .type = ir::double_type()};
  std::map<const Instance*, Fusion> plans;
  std::map<const ir::Function*, bool> is_plain;
  std::map<const Instance*, std::vector<std::pair<Instance*, const ir::Statement*>>> sites;
  for (Instance* instance : activity.instances()) {
    ir::for_each_statement(instance->function.body, [&](const ir::Statement& statement) {
      if (instance->is_active_call(statement))
        sites[instance->callee(statement.value)].emplace_back(instance, &statement);
    });
    // The adjoints of tensors are summed in the tape's order.
    const auto is_fusable = [](const ExprPtr& node) {
      return repeats(node) && !ir::holds_handles(node->type);
    };
    if (!can_fuse(*instance) || !calls_all(instance->function, is_plain, is_fusable)) continue;
    if (Fusion plan = Planner(*instance, plans).run(&seed); plan.seed != nullptr)
      plans[instance] = std::move(plan);
  }
  // A function has one derivative, so all that call it have to know its adjoint beforehand.
  for (Instance* instance : std::views::reverse(activity.instances())) {
    const auto plan = plans.find(instance);
    if (plan == plans.end()) continue;
    const auto& callers = sites[instance];
    std::set<const Instance*> seen;
    const bool is_fused = instance->entry != nullptr
                              ? callers.empty() && gains(*instance, plans, seen)
                              : !callers.empty() && std::ranges::all_of(callers, [](const auto& site) {
                                  return site.first->fusion.statements.contains(site.second);
                                });
    if (is_fused) {
      instance->fusion = plan->second;
      continue;
    }
    instance->fusion.obstacles = plan->second.obstacles;
    for (const auto& [caller, statement] : callers) caller->fusion.statements.erase(statement);
  }
}

}  // namespace adtool::analysis
