// Refuses the kernels that cannot be run again and reversed safely.
#include <algorithm>
#include <cstdlib>

#include "transform/kernels/survey.h"

namespace adtool::transform::kernels {

using namespace ir;
using analysis::Access;

namespace {

constexpr int kDeepestNesting = 32;
constexpr const char* kDeviceRule =
    "move it into a __device__ function that returns its result and has an AD_RULE";

bool is_collective(const Function& callee) {
  const auto is_in = [&](const char* scope) { return (callee.scope + "::").starts_with(scope); };
  return std::ranges::any_of(std::array{"nvcuda::", "cooperative_groups::", "cub::", "cuda::"}, is_in) ||
         callee.display.starts_with("'__syncthreads_") || callee.display.starts_with("'__pipeline");
}

class StatementChecker {
 public:
  StatementChecker(const Memories& memories, const Variables& varied, Refusals& refusals)
      : memories_(memories), varied_(varied), refusals_(refusals) {}

  void block(const Block& statements, int depth) {
    for (const Statement& each : statements) {
      if (where_is(each) != 0) where_ = where_is(each);
      if (depth > kDeepestNesting)
        return report("a kernel whose branches and loops nest more than 32 deep", "");
      const std::size_t before = refusals_.size();
      for (const ExprPtr& expr : {each.value, each.target}) {
        for_each_node(expr, [&](const ExprPtr& node) {
          if (refusals_.size() == before) check(node, each);
        });
      }
      if (refusals_.size() == before) check_destination(each);
      block(each.body, depth + 1);
      block(each.otherwise, depth + 1);
    }
  }

 private:
  void report(const std::string& what, const std::string& advice) { refuse(refusals_, where_, what, advice); }

  void check_destination(const Statement& statement) {
    const ExprPtr to = destination(statement);
    if (statement.kind == StatementKind::kAppend || statement.kind == StatementKind::kResize ||
        (to && to->type->has_destructor))
      return report("an object with a destructor in a kernel", "use numbers, plain structs and arrays");
    if (!to) return;
    if (base_of(to) == nullptr)
      return report("a store through a pointer that adtool cannot follow",
                    "index a parameter or a shared array");
    if (holds_pointers(to->type) &&
        (!is_pointer(to->type) || to->variable == nullptr || to->variable->is_shared))
      return report("a pointer that a kernel keeps in an array, a struct or memory", "keep an index there");
    if (is_pointer(to->type) && statement.value && is_pointer(statement.value->type) &&
        !points_to_memory(statement.value))
      return report("a pointer to a kernel's local variable that is changed or chosen at run time",
                    "use an index");
    if (to->field != nullptr && to->field->is_constant && memories_.carries(statement.value, varied_))
      report("a differentiable value that is stored in a field marked AD_CONST", "remove the mark");
  }

  void check(const ExprPtr& node, const Statement& statement) {
    if (is_call(node)) return check_call(node, statement);
    const Variable* variable = node->variable;
    if (variable != nullptr && variable->storage == Storage::kGlobal && !variable->is_const &&
        !variable->is_shared) {
      return report(
          "a kernel that uses '" + variable->name + "', which may have changed when the backward kernel runs",
          "make it const, pass it as a parameter");
    }
    if (!is_pointer(node->type)) return;
    const Variable* memory = memories_.of(node);
    if (node->kind == ExprKind::kSelect && !points_to_memory(node))
      return report("a choice between a kernel's local variables by pointer or reference",
                    "choose between their values");
    if (is_place(node) && variable == nullptr && (varied_.contains(memory) || memories_.is_stored(memory)))
      return report("a kernel that finds a pointer in a struct or in memory",
                    "pass the pointer as a parameter of its own");
    if (node->kind == ExprKind::kCast && is_pointer(node->operands[0]->type) && varied_.contains(memory) &&
        !is_dynamic_shared(memory) &&
        number_in(node->type->element) != number_in(node->operands[0]->type->element))
      report("a cast that reads differentiable numbers as another type",
             "use a vector of the same numbers, such as float4 or __half2");
    if (node->kind == ExprKind::kCast && !is_pointer(node->operands[0]->type) &&
        node->operands[0]->kind != ExprKind::kLiteral)
      report("a pointer that a kernel makes from an integer", "add an offset to a pointer");
  }

  void check_rule(const ExprPtr& call) {
    const Function& callee = *call->callee;
    const auto is_plain = [](const Rule& rule) {
      return std::ranges::count(rule.bindings, Rule::Role::kSaved, &Rule::Binding::role) == 0;
    };
    if (!callee.is_pure || callee.forward_rule || !std::ranges::all_of(callee.backward_rules, is_plain))
      return report(
          callee.display +
              " in a kernel: a rule there needs a function that only returns a value and saves nothing",
          "");
    const auto serves = [&](const Rule& rule) {
      for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
        const bool is_wanted =
            !callee.parameters[i]->is_constant && memories_.carries(call->operands[i], varied_);
        const bool is_array = is_pointer(callee.parameters[i]->type) && !callee.parameters[i]->is_reference;
        if (is_wanted ? !rule.covers(i) : is_array && rule.covers(i)) return false;
      }
      return true;
    };
    if (!callee.is_formula() && std::ranges::none_of(callee.backward_rules, serves))
      report(callee.display + ": no rule has the adjoints that the kernel needs",
             "add one that has them all");
  }

  void check_call(const ExprPtr& call, const Statement& statement) {
    const Function& callee = *call->callee;
    if (callee.is_always_refused) return refuse(refusals_, where_, callee.display, callee.advice);
    if (is_collective(callee))
      return report(callee.display + ": adtool cannot reverse what threads do together in it",
                    "use __syncthreads() and the warp shuffles");
    if (callee.is_ignored || is_shuffle(call) || is_barrier(statement) ||
        callee.intrinsic == Intrinsic::kVote)
      return;
    const std::vector<ExprPtr> written =
        callee.is_pure ? std::vector<ExprPtr>{} : written_places(evaluate(call));
    const auto is_varied = [&](const ExprPtr& operand) { return memories_.carries(operand, varied_); };
    const bool has_derivative = std::ranges::any_of(call->operands, is_varied);
    if (callee.intrinsic == Intrinsic::kUnrepeatable) {
      const auto is_loaded = [&](const ExprPtr& place) { return memories_.is_loaded(memories_.of(place)); };
      if (statement.kind != StatementKind::kEvaluate || has_derivative ||
          std::ranges::any_of(written, is_loaded))
        report(callee.display + ": its outcome depends on the order in which threads run",
               "use an atomicAdd whose result is not read");
      return;
    }
    if (callee.has_rule() && has_derivative) return check_rule(call);
    if (!callee.is_pure && (callee.touches_globals || std::ranges::any_of(written, is_memory)))
      return report(callee.display + " in a kernel: adtool cannot see what it does to memory", kDeviceRule);
    if (callee.is_constant ? std::ranges::any_of(written, is_varied) : has_derivative)
      report(callee.display + (callee.obstacle.empty() ? "" : ": " + callee.obstacle), kDeviceRule);
    if (is_pointer(call->type))
      report(callee.display + " in a kernel: it returns a pointer", "return an index");
  }

  const Memories& memories_;
  const Variables& varied_;
  Refusals& refusals_;
  SourceLocation where_ = 0;
};

// What the conditions around the statement differ along.
unsigned control(const Survey& survey, const Statement& statement) {
  unsigned along = 0;
  for (const Statement* around = survey.outline[&statement].parent; around != nullptr;
       around = survey.outline[around].parent)
    along |= survey.accesses.varies(*around);
  return along;
}

bool is_whole_warp(const ExprPtr& mask, const Constants& constants) {
  if (constants.contains(mask->variable)) return is_whole_warp(constants.at(mask->variable), constants);
  if (mask->kind == ExprKind::kCast) return is_whole_warp(mask->operands[0], constants);
  if (mask->kind != ExprKind::kLiteral)
    return mask->kind == ExprKind::kUnary ||
           (mask->variable != nullptr && mask->variable->value == 0xffffffff);
  return std::strtoull(mask->text.c_str(), nullptr, 0) == 0xffffffff;
}

void check_races(Survey& survey, Refusals& refusals) {
  bool has_warp_barrier = false;
  for_each_statement(survey.body, [&](const Statement& each) {
    has_warp_barrier = has_warp_barrier || (is_barrier(each) && !is_block_barrier(each));
  });
  for (const Survey::Traffic& traffic : survey.traffic) {
    const std::string name = '\'' + traffic.memory->name + '\'';
    for (const Access* write : traffic.writes) {
      if (write->statement->kind != StatementKind::kAssign) continue;
      if (survey.accesses.must_race(*write, *write)) {
        return refuse(refusals, where_is(*write->statement),
                      "a kernel with a race: several threads write one element of " + name,
                      write->kind == Access::Kind::kAdd ? "use atomicAdd" : "let one thread write it");
      }
      for (const Access* load : has_warp_barrier ? std::vector<const Access*>{} : traffic.loads) {
        if (survey.accesses.must_race(*write, *load)) {
          return refuse(
              refusals, where_is(*load->statement),
              "a kernel with a race: a thread reads an element of " + name + " while its neighbour writes it",
              traffic.memory->is_shared ? "put a __syncthreads() between the two" : "write to another array");
        }
      }
    }
  }
}

}  // namespace

void check_statements(const Block& body, const Memories& memories, const Variables& varied,
                      Refusals& refusals) {
  StatementChecker(memories, varied, refusals).block(body, 0);
}

void check_threads(Survey& survey, Refusals& refusals) {
  for_each_statement(survey.body, [&](const Statement& each) {
    if (is_block_barrier(each) && (control(survey, each) & analysis::kThreads) != 0) {
      refuse(refusals, where_is(each), "a __syncthreads() that only some threads of the block may reach",
             "guard the loads and stores instead of leaving early");
    }
    if (!is_shuffle(each.value)) return;
    if ((control(survey, each) & analysis::kLanes) != 0 &&
        is_whole_warp(each.value->operands[0], survey.constants)) {
      refuse(refusals, where_is(each), "a shuffle of the whole warp that only some of its lanes may reach",
             "guard the loads and stores instead of leaving early, take the mask from __ballot_sync");
    }
    if (intrinsic_of(each.value) != Intrinsic::kShuffle &&
        (survey.accesses.varies(each) & (analysis::kLanes | analysis::kExchanged)) != 0)
      refuse(refusals, where_is(each), "a shuffle whose distance differs between lanes", "use __shfl_sync");
  });
  check_races(survey, refusals);
}

}  // namespace adtool::transform::kernels
