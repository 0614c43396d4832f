#include "transform/kernels/flatten.h"

#include <algorithm>
#include <utility>

#include "adtool/analysis/accesses.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

constexpr int kMostStatements = 20000;

bool is_inlined(const ExprPtr& node) {
  if (!is_call(node) || !node->callee->is_transparent() || node->callee->is_ignored) return false;
  const auto is_hidden = [](const ExprPtr& inner) {
    return analysis::coordinate_number(inner->variable) >= 0 || is_call(inner) || !is_discrete(inner->type);
  };
  const ExprPtr index = analysis::inlined_index(node);
  return !index || node->callee->is_generated || any_node(node->callee->body.back().value, is_hidden);
}

bool is_dropped(const ExprPtr& call) {
  return is_call(call) && (intrinsic_of(call) == Intrinsic::kSilent || call->callee->name == "assert" ||
                           call->callee->name == "printf");
}

// It has to stand at the top of a statement.
bool is_lifted(const ExprPtr& node) {
  return is_inlined(node) || (is_call(node) && ((node->callee->has_rule() && !node->callee->is_formula()) ||
                                                !node->callee->is_pure));
}

bool is_lazy(const ExprPtr& expr) {
  return expr->kind == ExprKind::kSelect ||
         (expr->kind == ExprKind::kBinary && (expr->text == "&&" || expr->text == "||"));
}

// Derivatives read its result, often more than once.
bool is_worth_a_name(const ExprPtr& call) {
  return call->callee->is_formula() && call->operands.size() == 1 &&
         any_node(call, [](const ExprPtr& node) { return node->variable != nullptr; });
}

std::string name_for(const ExprPtr& call) {
  const std::string name = call->callee->intrinsic != Intrinsic::kNone ? call->callee->name : describe(call);
  return name.substr(name.find_first_not_of('_'));
}

class Flattener {
 public:
  Flattener(Module& module, Refusals& refusals) : module_(module), refusals_(refusals) {}

  ExprPtr expand(const ExprPtr& call, Block& out) {
    const Function* callee = call->callee;
    if (callee->tests_architecture) {
      refuse(refusals_, callee->where,
             callee->display + ": it tests __CUDA_ARCH__, so the device may run other code than adtool reads",
             "keep one version");
    }
    if (std::ranges::count(calls_, callee) > 0 || statements_ > kMostStatements) {
      if (refusals_.empty())
        refuse(refusals_, call->where,
               statements_ > kMostStatements ? "a kernel of more than 20000 statements, counting each call's"
                                             : "recursion in a kernel",
               "use a loop");
      return zero(call->type);
    }
    ExprPtr result;
    Block body = inlined(module_, call, result);
    for (Statement& each : body) each.origin = each.origin ? each.origin : origin_;
    calls_.push_back(callee);
    append(out, block(std::move(body)));
    if (result) result = value(result, out);
    calls_.pop_back();
    return result;
  }

 private:
  Block block(Block source) {
    const auto outer = origin_;
    Block out;
    for (Statement& each : source) statement(std::move(each), out);
    origin_ = outer;
    return out;
  }

  void emit(Statement statement, Block& out) {
    statement.origin = origin_;
    out.push_back(std::move(statement));
  }

  ExprPtr hold(const std::string& name, const ExprPtr& start, Block& out) {
    emit(declare(module_.temporary(name, start->type), start), out);
    return use(out.back().variable);
  }

  ExprPtr choice(const ExprPtr& expr, Block& out) {
    const std::vector<ExprPtr>& operands = expr->operands;
    const bool is_select = expr->kind == ExprKind::kSelect;
    const ExprPtr decided = literal(bool_type(), expr->text == "||" ? "true" : "false");
    const ExprPtr chosen = use(module_.local(describe(expr), expr->type));
    Statement test = branch(operands[0], {assign(chosen, expr->text == "||" ? decided : operands[1])},
                            {assign(chosen, is_select            ? operands[2]
                                            : expr->text == "||" ? operands[1]
                                                                 : decided)});
    emit(declare(chosen->variable), out);
    statement(std::move(test), out);
    return chosen;
  }

  // The analyses take a function with a rule, or with no derivative, at its word.
  ExprPtr sealed(const ExprPtr& call) {
    const Function& callee = *call->callee;
    if (!callee.has_body || callee.is_transparent() || callee.is_formula()) return call;
    Function* copy = module_.add(callee);
    const auto is_output = [](const Variable* parameter) {
      return is_pointer(parameter->type) && !parameter->type->const_element;
    };
    copy->has_body = false;
    copy->is_pure = std::ranges::none_of(callee.parameters, is_output) && !is_void(callee.result);
    copy->touches_globals = copy->is_pure;  // it may read the thread's coordinates
    Expr made = *call;
    made.callee = copy;
    return make(std::move(made));
  }

  ExprPtr value(const ExprPtr& expr, Block& out, bool is_top = false) {
    if (!expr) return expr;
    if (expr->kind == ExprKind::kMove) return value(expr->operands[0], out);
    if (is_lazy(expr) && std::any_of(expr->operands.begin() + 1, expr->operands.end(),
                                     [](const ExprPtr& arm) { return any_node(arm, is_lifted); }))
      return choice(expr, out);
    std::vector<ExprPtr> operands;
    for (const ExprPtr& operand : expr->operands) {
      const bool was_certain =
          std::exchange(is_certain_, is_certain_ && (operands.empty() || !is_lazy(expr)));
      ExprPtr part = value(operand, out);
      is_certain_ = was_certain;
      const bool needs_place =
          operands.empty() && (expr->kind == ExprKind::kAddressOf || expr->kind == ExprKind::kField ||
                               expr->kind == ExprKind::kElement);
      const bool is_denominator = is_certain_ && !operands.empty() && expr->text == "/" &&
                                  is_real(part->type) && part->kind == ExprKind::kBinary;
      if (is_denominator) part = hold("denominator", part, out);
      operands.push_back(needs_place && !is_place(part) ? hold(describe(operand), part, out) : part);
    }
    ExprPtr made = with_operands(expr, std::move(operands));
    if (is_inlined(made)) {
      ExprPtr result = expand(made, out);
      if (!result || is_top || is_void(result->type)) return result;
      const bool is_own = result->variable != nullptr && result->variable->storage == Storage::kLocal &&
                          !result->variable->is_shared;
      return is_own || (made->callee->is_cheap && is_discrete(result->type))
                 ? result
                 : hold(describe(made), result, out);
    }
    if (!is_call(made)) return made;
    return (is_lifted(made) || (is_certain_ && is_worth_a_name(made))) && !is_top
               ? hold(name_for(made), sealed(made), out)
               : sealed(made);
  }

  void loop(Statement source, Block& out) {
    source.target = value(source.target, out);
    if (any_node(source.value, is_lifted)) {
      const Statement exit{.kind = StatementKind::kExit, .op = "break", .label = source.label};
      source.body.insert(source.body.begin(),
                         branch(unary("!", std::exchange(source.value, nullptr)), {exit}));
    }
    is_certain_ = false;
    source.value = value(source.value, out);
    source.otherwise = block(std::move(source.otherwise));
    is_certain_ = true;
    if (std::ranges::any_of(source.otherwise,
                            [](const Statement& step) { return step.kind != StatementKind::kAssign; }))
      refuse(refusals_, where_is(source), "a call in the step of a kernel's loop",
             "work out the step in front of the loop");
    ++loops_;
    source.body = block(std::move(source.body));
    --loops_;
    emit(std::move(source), out);
  }

  // `m = fmaxf(m, x)` and `m = x > m ? x : m` in a loop become branches, which pass the adjoint to one
  // iteration.
  bool lower_selection(const Statement& source, Block& out) {
    const ExprPtr& to = source.target;
    const ExprPtr& from = source.value;
    if (loops_ == 0 || source.op != "=" || to->variable == nullptr || is_memory(to) || !is_real(to->type) ||
        from->operands.size() < 2)
      return false;
    const ExprPtr& first = from->operands[from->operands.size() - 2];
    const bool is_first = equal(first, to);
    const ExprPtr& other = is_first ? from->operands.back() : first;
    if ((!is_first && !equal(from->operands.back(), to)) || ir::mentions(other, to->variable)) return false;
    ExprPtr condition;
    if (from->kind == ExprKind::kSelect) {
      condition = is_first ? unary("!", from->operands[0]) : from->operands[0];
    } else if (is_call(from) && from->operands.size() == 2 && from->callee->is_formula()) {
      static const std::map<std::string, std::string> tests = {{"fmax", ">"}, {"fmaxf", ">"}, {"max", ">"},
                                                               {"fmin", "<"}, {"fminf", "<"}, {"min", "<"}};
      const auto test = tests.find(from->callee->name);
      if (test != tests.end()) condition = compare(test->second + (is_first ? "" : "="), other, to);
    }
    if (!condition) return false;
    Statement taken = assign(to, other);
    taken.origin = origin_;
    out.push_back(branch(condition, {taken}));
    return true;
  }

  void assignment(Statement source, Block& out) {
    source.value = value(source.value, out,
                         is_inlined(source.value) ? !any_node(source.target, is_lifted)
                                                  : is_lifted(source.value) && source.op == "=" &&
                                                        source.target->variable != nullptr);
    const ExprPtr to = source.target = value(source.target, out);
    const ExprPtr from = source.value;
    if (source.op == "=" && from->kind == ExprKind::kBinary && (from->text == "+" || from->text == "-") &&
        equal(from->operands[0], to)) {
      source.op = from->text + '=';
      source.value = from->operands[1];
    } else if (is_real(to->type) && (source.op == "*=" || source.op == "/=")) {
      source.value =
          binary(is_real(from->type) && from->type->bytes > to->type->bytes ? from->type : to->type,
                 source.op.substr(0, 1), to, from);
      source.op = "=";
    }
    if (!lower_selection(source, out)) emit(std::move(source), out);
  }

  // Both arms only store to one place, as where a tile is filled or padded.
  static bool is_one_store(const Statement& test) {
    const auto is_store = [](const Block& arm) {
      return arm.size() == 1 && arm[0].kind == StatementKind::kAssign && arm[0].op == "=" &&
             base_of(arm[0].target) != nullptr && base_of(arm[0].target)->is_shared &&
             is_pure(arm[0].value) && !any_node(arm[0].value, is_lifted);
    };
    return is_store(test.body) && is_store(test.otherwise) &&
           equal(test.body[0].target, test.otherwise[0].target);
  }

  void statement(Statement source, Block& out) {
    ++statements_;
    if (source.origin) origin_ = source.origin;
    if (source.kind == StatementKind::kLoop) return loop(std::move(source), out);
    if (source.kind == StatementKind::kAssign) return assignment(std::move(source), out);
    if (source.kind == StatementKind::kEvaluate && is_dropped(source.value)) return;
    if (source.kind == StatementKind::kSwap) {
      const ExprPtr first = value(source.target, out);
      const ExprPtr second = value(source.value, out);
      const ExprPtr held = hold("swapped", first, out);
      emit(assign(first, second), out);
      return emit(assign(second, held), out);
    }
    if (source.kind == StatementKind::kIf && is_one_store(source)) {
      if (source.body[0].origin) origin_ = source.body[0].origin;
      return assignment(assign(source.body[0].target,
                               select(source.value, source.body[0].value, source.otherwise[0].value)),
                        out);
    }
    source.value = value(source.value, out, source.kind != StatementKind::kIf);
    if (source.kind == StatementKind::kEvaluate && !(is_call(source.value) && !is_pure(source.value))) return;
    source.body = block(std::move(source.body));
    source.otherwise = block(std::move(source.otherwise));
    if (source.kind == StatementKind::kIf) source.op = "";
    emit(std::move(source), out);
  }

  Module& module_;
  Refusals& refusals_;
  std::vector<const Function*> calls_;
  std::shared_ptr<const Origin> origin_;
  int loops_ = 0, statements_ = 0;
  bool is_certain_ = true;  // the expression is evaluated once, whenever its statement runs
};

}  // namespace

Block flatten(Module& module, const Function& kernel, std::vector<ExprPtr> arguments, Refusals& refusals) {
  Block body;
  Flattener(module, refusals).expand(call(&kernel, std::move(arguments)), body);
  if (!refusals.empty()) return {};
  remove_exits(module, body);
  substitute_aliases(module, body);
  return body;
}

}  // namespace adtool::transform::kernels
