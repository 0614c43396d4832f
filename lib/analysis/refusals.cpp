#include "adtool/analysis/refusals.h"

#include <algorithm>

#include "analysis/shared_storage.h"

namespace adtool::analysis {

using ir::ExprKind;
using ir::ExprPtr;

namespace {

constexpr int kLongestChain = 8;

bool is_global(const Location* object) {
  return object->variable != nullptr && object->variable->storage == ir::Storage::kGlobal;
}

enum class Use : std::uint8_t { kNone, kAssignment, kOther };

Use first_use(const ir::Function& function, const ir::Variable* global, std::set<const ir::Function*>& seen) {
  if (!seen.insert(&function).second) return Use::kNone;
  bool may_have_left = false;
  for (const ir::Statement& statement : function.body) {
    const bool assigns = statement.kind == ir::StatementKind::kAssign && statement.op == "=" &&
                         statement.target->variable == global;
    Use found = Use::kNone;
    const auto look = [&](const ExprPtr& node) {
      if (found != Use::kOther && node->variable == global) found = Use::kOther;
      if (found == Use::kNone && ir::is_call(node)) found = first_use(*node->callee, global, seen);
    };
    assigns ? ir::for_each_node(statement.value, look) : ir::for_each_node(statement, look);
    if (found == Use::kNone && assigns) found = Use::kAssignment;
    if (found != Use::kNone)
      return ir::is_compound(statement) || (may_have_left && seen.size() > 1) ? Use::kOther : found;
    may_have_left = may_have_left || may_exit(statement);
  }
  return Use::kNone;
}

class Checker {
 public:
  Checker(ir::Module& module, const Instance& instance, const Location* active_global, SharedStorage& storage)
      : module_(module),
        instance_(instance),
        memory_(instance.memory),
        active_global_(active_global),
        storage_(storage) {}

  void run() {
    if (instance_.entry != nullptr) check_interface();
    ir::for_each_statement(instance_.function.body, [&](const ir::Statement& statement) {
      where_ = statement.origin ? statement.origin->where : instance_.function.where;
      for (const ExprPtr& expr : {statement.target, statement.value}) {
        ir::for_each_node(expr, [&](const ExprPtr& node) { check_node(node); });
      }
      check_store(statement);
    });
  }

 private:
  void report(const std::string& text, const std::string& advice, ir::SourceLocation where = 0) {
    refuse(module_, instance_, where != 0 ? where : where_, text, advice);
  }

  bool any_varied(const Locations& locations) const {
    return std::ranges::any_of(
        locations, [&](auto* l) { return instance_.varied.contains(l->object) && may_hold_reals(l); });
  }

  void check_interface() {
    const ir::Function& function = instance_.function;
    where_ = function.where;
    if (ir::holds_real_pointers(function.result)) {
      report("cannot differentiate " + function.display + ": it returns a pointer or a reference",
             "return the value");
    }
    if (std::ranges::none_of(instance_.entry->differentiable, std::identity())) {
      report("cannot differentiate " + function.display + ": no parameter is differentiable",
             "a parameter has to hold floating-point data and not be marked AD_CONST");
    }
    for (std::size_t i = 0; i < function.parameters.size(); ++i) {
      const ir::Variable* parameter = function.parameters[i];
      const auto is_behind = [&](const Location* object) {
        return object->variable == parameter && object->is_external;
      };
      if (!instance_.entry->differentiable[i] && std::ranges::any_of(instance_.varied, is_behind)) {
        report("'" + parameter->name +
                   "' has no adjoint, but its memory is written with differentiable values or used in place "
                   "of memory that has one",
               "let it be differentiable, or copy it into a local variable first", parameter->where);
      }
    }
  }

  void check_store(const ir::Statement& statement) {
    const ExprPtr to =
        statement.kind == ir::StatementKind::kAppend ? statement.target : ir::destination(statement);
    if (!to || !ir::reaches_reals(to->type) || !statement.value || !instance_.is_varied(statement.value))
      return;
    check_destination(memory_.places(to));
  }

  void check_destination(const Locations& locations) {
    for (const Location* location : locations) {
      if (location->is_constant) {
        report_constant_field();
      } else if (location->step == Step::kUnknown || !may_hold_reals(location)) {
        report("cannot differentiate a store into memory that adtool cannot follow",
               "keep the value in a variable, an array or a vector of its own type");
      }
    }
  }

  // What a callee leaves in this function's memory has to be able to keep its derivative.
  void check_callee_stores(const ExprPtr& call, const Instance& callee) {
    for (const Location* written : callee.memory.summary().writes) {
      const bool is_value = written->type != nullptr && ir::holds_reals(written->type);
      if (is_value && callee.varied.contains(written->object) && may_hold_reals(written))
        check_destination(memory_.at_call(call, written));
    }
  }

  void report_constant_field() {
    report("a differentiable value is stored in a field marked AD_CONST",
           "remove the mark, or stop the gradient explicitly");
  }

  void check_node(const ExprPtr& node) {
    if (ir::is_call(node)) check_call(node);
    if (node->variable != nullptr && node->variable->storage == ir::Storage::kGlobal &&
        ir::holds_real_pointers(node->type) && instance_.is_varied(node) && !is_set_first(node->variable)) {
      report("cannot differentiate through the global pointer '" + node->variable->name +
                 "': it may have been set before the call",
             "set it at the start of the differentiated function, pass the memory as an argument, or make "
             "the global an array or a vector");
    }
    for (std::size_t i = 0; node->kind == ExprKind::kConstruct && i < node->fields.size(); ++i) {
      if (node->fields[i] != nullptr && node->fields[i]->is_constant &&
          instance_.is_varied(node->operands[i]))
        report_constant_field();
    }
  }

  // A pointer that was set earlier has no shadow pointer beside it.
  bool is_set_first(const ir::Variable* global) const {
    return std::ranges::all_of(module_.entries, [&](const ir::Entry& entry) {
      std::set<const ir::Function*> seen;
      return first_use(*entry.function, global, seen) != Use::kOther;
    });
  }

  void check_rule(const ExprPtr& call) {
    const ir::Function& callee = *call->callee;
    for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
      const ir::Variable* parameter = callee.parameters[i];
      const auto covers = [&](const ir::Rule& rule) { return rule.covers(i); };
      if (parameter->is_constant || !instance_.is_varied(call->operands[i]) ||
          std::ranges::any_of(callee.backward_rules, covers) ||
          std::ranges::any_of(callee.tangent_rules, covers))
        continue;
      report("cannot differentiate " + callee.display + " with respect to '" + parameter->name +
                 "': no rule has that adjoint",
             "mark the parameter or field that the argument comes from AD_CONST, or add an AD_RULE with 'd_" +
                 parameter->name + "'",
             call->where);
    }
  }

  // The call without a body, in this call or below it, that may touch globals.
  static ExprPtr find_blind_call(const ExprPtr& call, std::set<const ir::Function*>& seen) {
    if (call->callee->touches_globals) return call;
    ExprPtr found;
    if (!seen.insert(call->callee).second) return found;
    for (const ir::Statement& statement : call->callee->body) {
      ir::for_each_node(statement, [&](const ExprPtr& node) {
        if (!found && ir::is_call(node)) found = find_blind_call(node, seen);
      });
    }
    return found;
  }

  void check_call(const ExprPtr& call) {
    const ir::Function& callee = *call->callee;
    const std::string refused = "cannot differentiate " + callee.display;
    if (callee.is_always_refused) return report(refused, callee.advice, call->where);
    const bool changes_storage =
        callee.has_body && instance_.callee(call) == nullptr &&
        (memory_.summary_of(call)->changes_storage || storage_.is_changed_by(callee));
    if (callee.is_in_place || changes_storage) {
      return report(refused + ": it changes a tensor's storage, which the backward pass may still need",
                    "fill a new tensor inside a function that returns it, or use operators", call->where);
    }
    if (const ExprPtr blind = active_global_ != nullptr ? find_blind_call(call, seen_) : nullptr) {
      report("cannot differentiate " + blind->callee->display + ": it may use '" +
                 active_global_->variable->name + "', which holds differentiable values",
             "include its definition, or mark it AD_CONST if it does not", blind->where);
    }
    if (const Instance* called = instance_.callee(call)) check_callee_stores(call, *called);
    if (callee.is_transparent() || callee.is_ignored || callee.frees) return;
    if (callee.has_body && any_varied_global(call)) {
      report(refused + ": it uses a global that holds differentiable values, and its derivative does not",
             "pass that value as an argument", call->where);
    }
    if (callee.has_rule()) return check_rule(call);
    if (callee.is_constant) {
      if (!callee.is_pure && any_varied(memory_.writes(call))) {
        report(refused + ": it is marked AD_CONST, but overwrites differentiable values",
               "let it return its result", call->where);
      }
      return;
    }
    for (std::size_t i = 0; i < call->operands.size(); ++i) {
      const ExprPtr& operand = call->operands[i];
      if (i < callee.parameters.size() && callee.parameters[i]->is_constant && callee.is_pure) continue;
      const bool is_erased = ir::is_pointer(operand->type) && ir::is_void(operand->type->element);
      if (instance_.is_varied(operand) || (is_erased && any_varied(memory_.targets(operand)))) {
        return report(refused + (callee.obstacle.empty() ? "" : ": " + callee.obstacle), callee.advice,
                      call->where);
      }
    }
  }

  bool any_varied_global(const ExprPtr& call) const {
    return std::ranges::any_of(memory_.summary_of(call)->reads, [&](const Location* read) {
      return is_global(read) && active_global_ != nullptr && any_varied({read});
    });
  }

  ir::Module& module_;
  const Instance& instance_;
  const Memory& memory_;
  const Location* active_global_;
  SharedStorage& storage_;
  ir::SourceLocation where_ = 0;
  std::set<const ir::Function*> seen_;
};

}  // namespace

void refuse(ir::Module& module, const Instance& instance, ir::SourceLocation where, const std::string& text,
            const std::string& advice) {
  // A stand-in for a library function is no place for the user to look.
  const std::string& scope = instance.function.scope;
  if (instance.caller != nullptr && (scope == "ad" || scope == "std" || scope.starts_with("ad::")))
    return refuse(module, *instance.caller, instance.called_at, text, advice);
  ir::Refusal refusal{where, text, {}};
  if (!advice.empty()) refusal.notes.push_back({where, advice});
  int shown = 0;
  for (const Instance* inner = &instance; inner->caller != nullptr; inner = inner->caller) {
    if (++shown > kLongestChain && inner->caller->caller != nullptr) continue;
    refusal.notes.push_back({inner->called_at, "in " + inner->function.display + ", which is called here"});
  }
  module.refuse(std::move(refusal));
}

void check(ir::Module& module, const Activity& activity) {
  const Location* active_global = nullptr;
  for (const Instance* instance : activity.instances()) {
    const auto found = std::ranges::find_if(instance->varied, is_global);
    if (found != instance->varied.end()) active_global = *found;
  }
  SharedStorage storage;
  for (const Instance* instance : activity.instances())
    Checker(module, *instance, active_global, storage).run();
}

}  // namespace adtool::analysis
