// Writes the pragmas of directed loops, with a comment on how their iterations stay out of each other's way.
#include <algorithm>

#include "adtool/ir/text.h"
#include "transform/threads/sharing.h"
#include "transform/threads/threads.h"
#include "transform/tidy.h"

namespace adtool::transform::threads {

using namespace ir;

namespace {

// The text of a pragma, with holes for what it names.
struct Pragma {
  std::string pattern;
  std::vector<ExprPtr> operands = {};

  std::string operator()(ExprPtr operand) {
    operands.push_back(std::move(operand));
    return hole(Hole::kValue, operands.size() - 1);
  }
  [[nodiscard]] ExprPtr finished() const { return runtime_call(void_type(), "omp " + pattern, operands); }
};

ExprPtr method(const Variable* object, const std::string& call, const Type* result) {
  return runtime_call(result, hole(Hole::kTightValue, 0) + '.' + call, {use(object)});
}

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i)
    text += (i == 0 ? "" : i + 1 < names.size() ? ", " : " and ") + names[i];
  return text;
}

class Writer {
 public:
  Writer(Module& module, AdjointTypes& types, Surroundings& around, const Statement& source)
      : module_(module),
        types_(types),
        around_(around),
        directive_(*source.directive),
        shared_(module, around, source) {}

  // Returns what keeps the loop on one thread, if anything does.
  std::string run(Statement& out) {
    if (directive_.is_reversed) {
      sharing_ = plan_sharing(shared_);
    } else {
      sharing_.obstacle = shared_.common_write();
      for (const Object& object : shared_.objects) {
        const bool is_atomic =
            std::ranges::any_of(object.accesses, [](auto* each) { return each->statement->is_atomic; });
        if (object.is_local_sum() && !is_atomic) sharing_.adjoints.push_back({&object, Way::kReduction});
      }
    }
    const auto needs_threads = [](const Adjoint& each) { return each.way > Way::kOwned; };
    if (directive_.is_simd && std::ranges::any_of(sharing_.adjoints, needs_threads))
      return "its lanes would add to one element";
    if (!sharing_.obstacle.empty()) return sharing_.obstacle;
    out = written();
    return "";
  }

 private:
  std::string clauses(Pragma& pragma) {
    std::string sums;
    Pragma checked;
    for (const Adjoint& each : sharing_.adjoints) {
      if (each.way == Way::kReduction) sums += (sums.empty() ? "" : ", ") + pragma(each.object->place);
      if (!each.is_checked) continue;
      const ExprPtr& place = each.object->place;
      if (!each.first && !place->type->is_trivial) types_.walk(place->type);
      checked.pattern += checked.pattern.empty() ? "" : ", ";
      if (!each.first) checked.pattern += checked(place);
      for (const ExprPtr& operand :
           each.first ? std::vector{place, each.first, each.bound} : std::vector<ExprPtr>())
        checked.pattern += concat(operand == place ? "ad::range(" : ", ", checked(operand));
      if (each.first) checked.pattern += ')';
    }
    ExprPtr test = checked.operands.empty()
                       ? nullptr
                       : runtime_call(bool_type(), "ad::apart(" + checked.pattern + ')', checked.operands);
    if (sharing_.needs_two_trips) {
      const ExprPtr two = compare("<", offset(shared_.loop.target, 1), shared_.loop.value->operands[1]);
      test = test ? binary(bool_type(), "&&", two, test) : two;
    }
    const std::string reduction = sums.empty() ? "" : " reduction(+ : " + sums + ')';
    return reduction + (test ? " if (" + pragma(restored(test)) + ')' : "");
  }

  [[nodiscard]] ExprPtr restored(const ExprPtr& expr) const {
    return rewrite(expr, [&](const ExprPtr& node) { return shared_.restored(node); });
  }

  [[nodiscard]] std::string remark() const {
    std::string text;
    const auto say = [&](Way way, const std::string& before, const std::string& after) {
      std::vector<std::string> names;
      for (const Adjoint& each : sharing_.adjoints) {
        if (each.way == way && !each.object->is_record) names.push_back(each.object->name);
      }
      if (!names.empty()) text += concat(text.empty() ? "" : "\n", before, listed(names), after);
    };
    say(Way::kOwned, "Plain stores: one iteration owns each element of ", ".");
    say(Way::kReduction, "A reduction: all iterations add to ", ".");
    say(Way::kTurns, "Turns: only neighbours add to the same element of ", ", and they never run at once.");
    say(Way::kSum, "A sum for each thread: many iterations add to the same elements of ", ".");
    say(Way::kAtomic, "Atomics: any two iterations may meet in ", ".");
    return text;
  }

  const Type* helper(const std::string& name, const Type* argument) {
    return module_.add(Type{.spelling = concat("ad::", name, '<', spell(argument), '>'),
                            .wrapper = "ad::" + name,
                            .is_trivial = false});
  }

  Statement construct(const std::string& name, const Type* type, std::vector<ExprPtr> operands) {
    for (ExprPtr& operand : operands) operand = restored(operand);
    return declare(module_.local(name, type),
                   make({.kind = ExprKind::kConstruct, .type = type, .operands = std::move(operands)}));
  }

  // Returns the thread's own copy.
  ExprPtr add_sum(const Adjoint& adjoint, Block& before, Block& after) {
    const ExprPtr& place = adjoint.object->place;
    std::string name = adjoint.object->name;
    std::ranges::replace(name, '.', '_');
    types_.walk(adjoint.first ? place->type->element : place->type);
    before.push_back(
        construct(name + "_sum", helper("ThreadSum", place->type),
                  adjoint.first ? std::vector{place, adjoint.first, adjoint.bound} : std::vector{place}));
    const Variable* sum = before.back().variable;
    before.push_back(declare(module_.local(name + "_own", place->type), method(sum, "own()", place->type)));
    if (!adjoint.first) before.back().op = "&";
    around_.exposed.insert(before.back().variable);
    after.push_back(evaluate(method(sum, "merge()", void_type())));
    return use(before.back().variable);
  }

  Statement in_turns(Statement loop, Block& before) {
    const Type* index = loop.variable->type;
    before.push_back(construct("turn", helper("Turns", index),
                               {loop.target, loop.value->operands[1], integer(sharing_.reach)}));
    const Variable* turn = before.back().variable;
    loop.target = method(turn, "first", index);
    loop.value = compare("<", use(loop.variable), method(turn, "bound", index));
    return {.kind = StatementKind::kLoop,
            .value = method(turn, "next()", bool_type()),
            .body = {std::move(loop)},
            .label = module_.new_label()};
  }

  Statement written() {
    Block region;
    Block after;
    std::map<const Variable*, ExprPtr> own;
    for (const Adjoint& each : sharing_.adjoints) {
      if (each.way == Way::kSum) own[each.object->variable] = add_sum(each, region, after);
      for (const Access* add : each.way == Way::kAtomic ? each.adds : std::vector<const Access*>()) {
        Statement& sum = *const_cast<Statement*>(add->editable);
        sum.is_atomic = true;
        sum.pragma = Pragma{"atomic"}.finished();
      }
    }
    Statement loop = shared_.loop;
    rewrite(loop, [&](const ExprPtr& node) {
      return own.contains(node->variable) ? own.at(node->variable) : shared_.restored(node);
    });
    loop.directive = nullptr;
    const bool has_region = !own.empty() || sharing_.reach > 0;
    Pragma pragma{directive_.is_simd ? "simd"
                  : has_region       ? "parallel"
                                     : "parallel for" + directive_.clauses};
    pragma.pattern += clauses(pragma);
    Statement whole{.kind = StatementKind::kScope, .origin = loop.origin};
    if (has_region) {
      loop.origin = without_comment(loop.origin);
      if (sharing_.reach == 0) loop.pragma = Pragma{"for" + directive_.clauses}.finished();
      Statement shared_out = sharing_.reach > 0 ? in_turns(std::move(loop), region) : std::move(loop);
      region.push_back(std::move(shared_out));
      append(region, std::move(after));
      whole.body = std::move(region);
    } else {
      whole = std::move(loop);
    }
    whole.pragma = pragma.finished();
    if (directive_.is_reversed) whole.remark = remark();
    return whole;
  }

  Module& module_;
  AdjointTypes& types_;
  Surroundings& around_;
  Directive directive_;
  SharedLoop shared_;
  Sharing sharing_;
};

bool has_atomic(const Statement& loop) {
  bool found = false;
  for_each_statement(loop.body, [&](const Statement& each) { found = found || each.is_atomic; });
  return found;
}

// Threads are started for the outermost loop alone.
void share(Module& module, AdjointTypes& types, Surroundings& around, Block& block, bool has_threads) {
  for (Statement& statement : block) {
    bool starts_threads = false;
    if (statement.is_atomic) statement.pragma = Pragma{"atomic"}.finished();
    const std::shared_ptr<const Directive> directive = statement.directive;
    if (directive && (directive->is_simd ? !has_atomic(statement) : !has_threads)) {
      std::string obstacle = directive->obstacle;
      if (obstacle.empty()) obstacle = Writer(module, types, around, statement).run(statement);
      starts_threads = obstacle.empty() && !directive->is_simd;
      if (!obstacle.empty())
        statement.remark =
            (directive->is_simd ? "No 'omp simd' here: " : "One thread runs this loop: ") + obstacle + '.';
    }
    share(module, types, around, statement.body, has_threads || starts_threads);
    share(module, types, around, statement.otherwise, has_threads);
  }
}

}  // namespace

void share_loops(Module& module, AdjointTypes& types, Function& function) {
  bool is_directed = false;
  for_each_statement(function.body, [&](const Statement& each) {
    is_directed = is_directed || each.directive || each.is_atomic;
  });
  if (!is_directed || !function.specifiers.empty()) return;
  Surroundings around(function);
  share(module, types, around, function.body, false);
}

}  // namespace adtool::transform::threads
