#include "transform/save_or_recompute.h"

#include <algorithm>
#include <unordered_map>

#include "adtool/analysis/pairwise.h"
#include "transform/slots.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;
using analysis::Location;
using analysis::Locations;

namespace {

// The cost of getting a value is the number of new slots that it takes in the current iteration's record.
constexpr int kNever = 1000;

bool is_memory(const ExprPtr& expr) {
  return expr->kind == ExprKind::kSize || (is_place(expr) && expr->kind != ExprKind::kVariable);
}

bool is_lazy(const ExprPtr& expr) {
  return expr->kind == ExprKind::kSelect || expr->text == "&&" || expr->text == "||";
}

bool is_summary(const ExprPtr& expr) {
  return expr->kind == ExprKind::kCast && holds_handles(expr->operands[0]->type);
}

bool is_costly(const ExprPtr& expr) {
  return is_call(expr) && expr->callee != nullptr && !expr->callee->is_cheap;
}

class Policy {
 public:
  Policy(Module& module, const analysis::Instance& instance, SavedLayout& layout, ForwardEdits& edits,
         DecisionLog& log)
      : module_(module),
        instance_(instance),
        memory_(instance.memory),
        timeline_(instance.timeline),
        availability_(instance),
        layout_(layout),
        edits_(edits),
        log_(log),
        slots_(module, instance, layout, edits, log) {}

  std::set<const Variable*> run(Block& backward) {
    std::vector<ExprPtr> needs;
    for (const Statement& statement : backward) {
      for_each_node(statement, [&](const ExprPtr& node) {
        if (node->kind == ExprKind::kPrimal) needs.push_back(node);
      });
    }
    // What has to be saved anyway comes first, since it makes other values free.
    std::ranges::stable_sort(needs, {}, [&](const ExprPtr& need) {
      const ExprPtr& value = need->operands[0];

      return std::pair(is_summary(value)                     ? 2
                       : is_place(value) || is_costly(value) ? 0
                                                             : 1,
                       timeline_.time(need->point));
    });
    std::unordered_map<const Expr*, ExprPtr> met;
    for (const ExprPtr& need : needs) {
      const std::vector<ExprPtr>& operands = need->operands;
      met[need.get()] = operands.size() == 1 ? recall(operands[0], need->point)
                                             : slots_.save(operands[1], operands[0], need->point);
    }
    rewrite(backward, [&](const ExprPtr& node) {
      return node->kind == ExprKind::kPrimal ? met.at(node.get()) : nullptr;
    });
    for_each_block(backward, [&](Block& block) {
      for (Statement& statement : block) {
        const auto again =
            statement.kind == StatementKind::kDeclare ? remade_.find(statement.variable) : remade_.end();
        if (again != remade_.end()) statement = again->second;
      }
      std::erase_if(block, [&](const Statement& statement) {
        return statement.kind == StatementKind::kDeclare &&
               timeline_.declaration(statement.variable) != nullptr && !statement.value;
      });
    });
    share_calls(module_, costly_, backward);
    return passed_;
  }

 private:
  // Runs `get` without saving or declaring anything, and returns what it would cost.
  template <class Get>
  int cost_of(const Statement* loop, const Get& get) {
    int cost = 0;
    int* outer_cost = std::exchange(cost_, &cost);
    const Statement* outer_loop = std::exchange(costed_loop_, loop);
    get();
    cost_ = outer_cost;
    costed_loop_ = outer_loop;
    return cost;
  }

  ExprPtr save(const ExprPtr& value, Point point) {
    if (cost_ == nullptr) return slots_.save(value, value, point);
    if (!value->type->is_trivial || is_c_array(value->type) || value->type->is_view ||
        value->type->has_destructor) {
      *cost_ += kNever;
    } else if (costed_loop_ == nullptr || slots_.varying_loop(value, point) == costed_loop_) {
      *cost_ += is_small(value->type) && !is_record(value->type) ? 1 : 2;
    }
    return value;
  }

  // A variable is made again where the backward pass of its block starts.
  template <class Get>
  ExprPtr at_head(const Statement& declaration, const Get& get) {
    const Block* outer = std::exchange(availability_.read_early_in, timeline_.span(&declaration).block);
    ExprPtr value = get(declaration.value, Point{&declaration, false});
    availability_.read_early_in = outer;
    return value;
  }

  ExprPtr recall_start(const Statement& declaration) {
    return at_head(declaration, [&](const ExprPtr& value, Point point) { return recall(value, point); });
  }

  bool is_reversed_counter(const Variable* variable) {
    const Statement* loop = timeline_.declaration(variable);
    if (loop == nullptr || loop->kind != StatementKind::kLoop) return false;
    const auto [known, is_new] = counters_.try_emplace(variable);
    if (is_new) known->second = availability_.counted(*loop).has_value();
    return known->second;
  }

  bool is_recomputed(const Variable* variable) {
    if (variable->storage != Storage::kLocal || !timeline_.is_fixed(variable) || is_pointer(variable->type))
      return false;
    if (const auto known = recomputed_.find(variable); known != recomputed_.end()) return known->second;
    const Statement* declared = timeline_.declaration(variable);
    const bool is_free =
        variable->is_static ||
        (variable->type->is_trivial && !holds_real_pointers(variable->type) && is_pure(declared->value) &&
         cost_of(timeline_.span(declared).loop, [&] { recall_start(*declared); }) == 0);
    return recomputed_[variable] = is_free;
  }

  // The variable itself, if the backward pass can have it without saving it.
  ExprPtr free_variable(const ExprPtr& expr, Point point) {
    const Variable* variable = expr->variable;
    if (variable->storage == Storage::kGlobal)
      return variable->is_const || is_stable(memory_.places(expr), point) ? expr : nullptr;
    if (availability_.is_in_scope(variable)) return is_stable(memory_.places(expr), point) ? expr : nullptr;
    if (variable->storage == Storage::kParameter) {
      if (!timeline_.is_fixed(variable) || !is_small(variable->type)) return nullptr;
      if (cost_ == nullptr) passed_.insert(variable);
      return expr;
    }
    if (is_reversed_counter(variable)) return expr;
    if (!is_recomputed(variable)) return nullptr;
    if (cost_ == nullptr && !remade_.contains(variable)) {
      const Statement* declared = timeline_.declaration(variable);
      Statement again = declare(variable, variable->is_static ? declared->value : recall_start(*declared));
      remade_[variable] = std::move(again);
      log_.add(DecisionLog::Kind::kRecomputed, *declared, expr, "it is cheap, and what it needs is at hand");
    }
    return expr;
  }

  bool is_stable(const Locations& locations, Point point) const {
    return std::ranges::all_of(locations, [&](const Location* location) {
      return availability_.is_stable(location, point) ||
             (location->is_external && location->pointers == 0 && location->variable != nullptr &&
              location->variable->is_const);
    });
  }

  // Lets a local array, vector or struct live in the saved struct.
  void keep(const Variable* variable) {
    if (cost_ != nullptr || remade_.contains(variable) || availability_.is_in_scope(variable)) return;
    const Statement* declared = timeline_.declaration(variable);
    const ExprPtr home = layout_.slot(timeline_.span(declared).loop, variable->name, variable->type);
    edits_.around[declared].home = home;
    log_.stored(DecisionLog::Kind::kKept, *declared, use(variable),
                "the backward pass reads it where it is, without a copy", variable->type,
                timeline_.span(declared).loop);
    remade_[variable] = declare(variable, home);
    remade_[variable].op = "&";
  }

  // The same place in the backward pass. Its contents are known to be there.
  ExprPtr place(const ExprPtr& expr, Point point) {
    switch (expr->kind) {
      case ExprKind::kVariable:
        if (expr->variable->storage != Storage::kGlobal && !free_variable(expr, point)) keep(expr->variable);
        return expr;
      case ExprKind::kField:
      case ExprKind::kSize:
        return with_operands(expr, {place(expr->operands[0], point)});
      case ExprKind::kElement:
        return element(place(expr->operands[0], point), recall(expr->operands[1], point));
      case ExprKind::kDeref:
        return with_operands(expr, {pointer(expr->operands[0], point)});
      default:
        return recall(expr, point);
    }
  }

  ExprPtr pointer(const ExprPtr& expr, Point point) {
    const std::vector<ExprPtr>& operands = expr->operands;
    switch (expr->kind) {
      case ExprKind::kAddressOf:
        return address_of(place(operands[0], point));
      case ExprKind::kBinary:
        return with_operands(expr, {pointer(operands[0], point), recall(operands[1], point)});
      case ExprKind::kSelect:
        return select(recall(operands[0], point), pointer(operands[1], point), pointer(operands[2], point));
      case ExprKind::kCast:
        if (expr->text == "get")
          return is_stable(memory_.places(operands[0]), point)
                     ? with_operands(expr, {place(operands[0], point)})
                     : save(expr, point);
        return with_operands(expr, {pointer(operands[0], point)});
      default:
        break;
    }
    const Statement* declared = expr->variable != nullptr ? timeline_.declaration(expr->variable) : nullptr;
    if (declared == nullptr || !availability_.is_static(expr)) return recall(expr, point);
    if (availability_.is_in_scope(expr->variable)) return expr;
    if (!remade_.contains(expr->variable)) {
      const ExprPtr start =
          at_head(*declared, [&](const ExprPtr& value, Point born) { return pointer(value, born); });
      if (cost_ == nullptr) remade_[expr->variable] = declare(expr->variable, start);
    }
    return expr;
  }

  // The length that a vector was built with, if it never gets another.
  ExprPtr built_length(const ExprPtr& size) {
    const Statement* declared = timeline_.declaration(size->operands[0]->variable);
    if (declared == nullptr || availability_.changes_after(*memory_.places(size).begin(), {declared, true}))
      return nullptr;
    const ExprPtr& start = declared->value;
    if (!start || start->kind == ExprKind::kConstruct)
      return cast("static_cast", size_type(),
                  integer(start ? static_cast<std::int64_t>(start->operands.size()) : 0));
    if (start->kind != ExprKind::kFill) return nullptr;
    const ExprPtr length = recall(start->operands[0], {declared, false});
    return length->type == size_type() ? length : cast("static_cast", size_type(), length);
  }

  ExprPtr read(const ExprPtr& expr, Point point) {
    const Locations locations = memory_.places(expr);
    const ExprPtr whole = expr->kind == ExprKind::kSize ? expr->operands[0] : expr;
    const bool stays = is_stable(locations, point) || availability_.is_stable(expr, point);
    if (const Variable* root = root_variable(whole); root != nullptr && root->storage != Storage::kGlobal) {
      if (availability_.is_in_scope(root) && stays) return place(expr, point);
      if (ExprPtr length = expr->kind == ExprKind::kSize ? built_length(expr) : nullptr) return length;
      if (free_variable(use(root), point)) return place(expr, point);
      if (const ExprPtr saved = slots_.find(use(root), use(root), point);
          saved && expr->kind == ExprKind::kField && expr->operands[0]->variable == root) {
        return member(saved, expr->field);
      }
    } else if (stays) {
      return place(expr, point);
    }
    // Elements that a loop reads are cheaper to keep where they are than to copy one by one.
    const Variable* local =
        availability_.is_static(address_of(whole)) ? availability_.keepable(expr, point) : nullptr;
    if (local != nullptr && !is_real(local->type) && local->type->kind != TypeKind::kDiscrete) {
      const Statement* born_in = timeline_.span(timeline_.declaration(local)).loop;
      const bool is_repeated =
          timeline_.span(point.statement).loop != born_in && slots_.varying_loop(expr, point) != born_in;
      if (is_repeated || remade_.contains(local) || is_c_array(expr->type) ||
          instance_.rewound.contains(memory_.table().variable(local)))
        return place(expr, point);
    }
    return save(expr, point);
  }

  // An argument that a cheap function reads through a reference or a pointer.
  ExprPtr argument(const ExprPtr& call, std::size_t index, Point point) {
    const ExprPtr& given = call->operands[index];
    if (!is_pointer(given->type)) return recall(given, point);
    const std::vector<const Variable*>& parameters = call->callee->parameters;
    const bool is_copied = index < parameters.size() && parameters[index]->is_reference &&
                           is_small(given->type->element) && !holds_pointers(given->type->element);
    return is_copied ? address_of(recall(deref(given), point)) : pointer(given, point);
  }

  bool can_call_again(const ExprPtr& call, Point point) const {
    if (is_pointer(call->type)) return false;
    if (!call->callee->is_cheap &&
        !(call->type->is_trivial && !point.after && analysis::is_pairwise(instance_, call, *point.statement)))
      return false;
    Locations given;  // what comes with the arguments
    for (std::size_t i = 0; i < call->operands.size(); ++i) {
      const ExprPtr& operand = call->operands[i];
      const bool is_copied = is_pointer(operand->type) && i < call->callee->parameters.size() &&
                             call->callee->parameters[i]->is_reference && is_small(operand->type->element) &&
                             !holds_pointers(operand->type->element);
      given.merge(memory_.reads(operand));
      if (is_copied) given.merge(memory_.reads(deref(operand)));
      if (is_pointer(operand->type) && !is_copied &&
          std::ranges::any_of(memory_.targets(operand), [](auto* l) { return !l->is_external; }))
        return false;
    }
    return std::ranges::all_of(memory_.reads(call), [&](const Location* location) {
      const auto covers = [&](const Location* held) {
        return held->object == location->object && overlap(held, location) &&
               held->step != analysis::Step::kSize;
      };
      return is_stable({location}, point) || given.contains(location) || std::ranges::any_of(given, covers);
    });
  }

  ExprPtr compute(const ExprPtr& expr, Point point) {
    const auto from_operands = [&] {
      std::vector<ExprPtr> operands;
      operands.reserve(expr->operands.size());
      for (std::size_t i = 0; i < expr->operands.size(); ++i)
        operands.push_back(is_call(expr) ? argument(expr, i, point) : recall(expr->operands[i], point));
      return with_operands(expr, std::move(operands));
    };
    const auto compares_addresses = [](const ExprPtr& operand) { return is_pointer(operand->type); };
    // A variable costs nothing, and compilers do not merge calls that may set errno.
    const bool is_held = is_call(expr) && expr->callee->is_formula() && !memory_.reads(expr).empty() &&
                         layout_.is_local(timeline_.span(point.statement).loop);
    if (is_call(expr)
            ? is_held || !can_call_again(expr, point)
            : expr->kind == ExprKind::kFill || std::ranges::any_of(expr->operands, compares_addresses)) {
      return save(expr, point);
    }
    // Saving an operand of `?:`, `&&` or `||` would evaluate it where the source does not.
    const int cost = cost_of(is_lazy(expr) ? nullptr : slots_.varying_loop(expr, point), from_operands);
    const bool is_flag = expr->type == bool_type() || is_lazy(expr) || is_summary(expr);
    if (cost > (is_flag || is_costly(expr) ? 0 : 1) && !is_c_array(expr->type)) return save(expr, point);
    if (cost_ == nullptr && is_costly(expr)) {
      log_.add(DecisionLog::Kind::kRecomputed, *point.statement, expr,
               "there is one for each pair of elements");
      return costly_.emplace_back(from_operands());
    }
    if (cost_ == nullptr) return from_operands();
    if (is_lazy(expr) || costed_loop_ == slots_.varying_loop(expr, point)) {
      *cost_ += cost;
    } else if (costed_loop_ == nullptr) {
      from_operands();
    }
    return expr;
  }

  ExprPtr recall(const ExprPtr& expr, Point point) {
    if (expr->kind == ExprKind::kLiteral) return expr;
    if (expr->kind == ExprKind::kMove) return recall(expr->operands[0], point);
    if (ExprPtr slot = slots_.find(expr, expr, point)) return slot;
    if (is_memory(expr)) return read(expr, point);
    if (expr->kind == ExprKind::kVariable) {
      if (is_pointer(expr->type) && timeline_.declaration(expr->variable) != nullptr &&
          availability_.is_static(expr))
        return pointer(expr, point);
      ExprPtr itself = free_variable(expr, point);
      if (!itself && remade_.contains(expr->variable) &&
          availability_.keepable(memory_.places(expr), point) != nullptr)
        itself = expr;
      return itself ? itself : save(expr, point);
    }
    return is_pointer(expr->type) && !is_call(expr) ? pointer(expr, point) : compute(expr, point);
  }

  Module& module_;
  const analysis::Instance& instance_;
  const analysis::Memory& memory_;
  const analysis::Timeline& timeline_;
  analysis::Availability availability_;
  SavedLayout& layout_;
  ForwardEdits& edits_;
  DecisionLog& log_;
  Slots slots_;

  std::set<const Variable*> passed_;
  std::vector<ExprPtr> costly_;  // the calls that are made again all the same
  std::unordered_map<const Variable*, bool> recomputed_, counters_;
  std::unordered_map<const Variable*, Statement> remade_;
  int* cost_ = nullptr;                     // set while nothing may be changed
  const Statement* costed_loop_ = nullptr;  // null counts the slots of all records
};

}  // namespace

std::set<const Variable*> save_or_recompute(Module& module, const analysis::Instance& instance,
                                            Block& backward, SavedLayout& layout, ForwardEdits& edits,
                                            DecisionLog& log) {
  return Policy(module, instance, layout, edits, log).run(backward);
}

}  // namespace adtool::transform
