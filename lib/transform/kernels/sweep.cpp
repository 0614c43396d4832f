#include "transform/kernels/sweep.h"

#include <algorithm>
#include <ranges>

#include "transform/tidy.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

bool may_be_infinite(const ExprPtr& node) {
  static const std::array<const char*, 9> bounded = {"fabs", "abs", "fmax", "max", "fmin",
                                                     "min",  "fma", "tanh", "erf"};
  if (!is_real(node->type)) return false;
  if (!is_call(node))
    return node->text == "/" && is_real(node->operands[1]->type) &&
           !(node->operands[1]->kind == ExprKind::kCast &&
             is_discrete(node->operands[1]->operands[0]->type)) &&
           node->operands[1]->kind != ExprKind::kLiteral;
  return node->callee->is_formula() && std::ranges::none_of(bounded, [&](const char* name) {
           return node->callee->name.starts_with(name);
         });
}

}  // namespace

Sweep::Sweep(Module& module, Survey& survey, const ReplayPlan& replays, const AddPlan& adds,
             Adjoints& adjoints, Pruning& pruning, Refusals& refusals)
    : module_(module),
      survey_(survey),
      replays_(replays),
      adds_(adds),
      adjoints_(adjoints),
      pruning_(pruning),
      refusals_(refusals) {
  find_doubtful();
  for (const Variable* each : survey.active) {
    if (each->storage == Storage::kParameter && !is_pointer(each->type)) sums_.insert(adjoints.of(each));
  }
}

// A value that only a branch uses may be infinite where the branch is not taken, and zero times that is NaN.
void Sweep::find_doubtful() {
  std::vector<const Statement*> active;
  for_each_statement(survey_.body, [&](const Statement& each) {
    if (survey_.is_active(each) && each.value) active.push_back(&each);
  });
  Variables sure;
  const auto is_sure = [&](const Statement* each) {
    return is_shuffle(each->value) || is_memory(destination(*each)) ||
           sure.contains(base_of(destination(*each)));
  };
  for (std::size_t before = 0; before != sure.size() + 1;) {
    before = sure.size() + 1;
    for (const Statement* each : std::views::reverse(active)) {
      survey_.memories.for_each_carrier(
          is_sure(each) ? each->value : nullptr, survey_.active, [&](const ExprPtr& place, bool is_lazy) {
            const Statement* declared = survey_.outline.declaration(base_of(place));
            const Statement* around = each;
            while (declared != nullptr && survey_.outline[around].block != survey_.outline[declared].block &&
                   !is_lazy) {
              around = survey_.outline[around].parent;
              is_lazy = around->kind == StatementKind::kIf;
            }
            if (!is_lazy) sure.insert(base_of(place));
          });
    }
  }
  Variables infinite;
  for (const Statement* each : active) {
    if (is_sure(each) || !(any_node(each->value, may_be_infinite) || mentions_any(each->value, infinite)))
      continue;
    infinite.insert(base_of(destination(*each)));
    const bool multiplies = any_node(each->value, [](const ExprPtr& node) {
      return is_real(node->type) && (node->text == "*" || may_be_infinite(node));
    });
    if (multiplies && is_real(destination(*each)->type) &&
        !(is_call(each->value) && !each->value->callee->is_formula()))
      doubtful_.insert(each);
  }
}

bool Sweep::has_home(const Block& source) const {
  return replays_.is_home(source) || std::ranges::any_of(source, [&](const Statement& each) {
           return has_home(each.body) || has_home(each.otherwise);
         });
}

// Other threads may still be reading what another run of the block overwrites.
Block Sweep::fence(const Block& source) const {
  const Statement* barrier = has_home(source) ? barrier_in(source) : nullptr;
  if (barrier == nullptr || is_block_barrier(*barrier))
    return barrier != nullptr ? Block{block_barrier()} : Block{};
  const auto is_inner = [&](const ExprPtr& node) {
    const Statement* declared = survey_.outline.declaration(node->variable);
    return declared != nullptr && survey_.outline.within(&source, declared) != nullptr;
  };
  if (!any_node(barrier->value, is_inner) &&
      (survey_.outline[barrier].block == &source || barrier->value->operands.empty()))
    return {evaluate(barrier->value)};
  refuse(refusals_, where_is(*barrier),
         "a __syncwarp() with a mask that is worked out beside the shared memory that it guards",
         "use __syncthreads()");
  return {};
}

ExprPtr Sweep::primal(const Statement& source, const ExprPtr& expr, const Run& run, bool is_address) const {
  const std::vector<ReplayPlan::Copy>& copies = replays_.copies(source);
  if (!expr || copies.empty()) return expr;
  const auto copy =
      std::ranges::find_if(copies, [&](const ReplayPlan::Copy& each) { return equal(each.load, expr); });
  if (!is_address && copy != copies.end() && !run.whole.contains(copy->home)) return copy->storage;
  const bool has_base =
      expr->kind == ExprKind::kAddressOf || (is_place(expr) && expr->kind != ExprKind::kDeref);
  std::vector<ExprPtr> operands;
  for (const ExprPtr& operand : expr->operands)
    operands.push_back(primal(source, operand, run, has_base && operands.empty()));
  return with_operands(expr, std::move(operands));
}

void Sweep::replay(const Statement& source, Run& run, Block& out) {
  for (const ReplayPlan::Copy& copy : replays_.copies(source)) {
    if (!run.whole.contains(copy.home)) continue;
    const Statement kept = assign(copy.storage, primal(source, copy.load, run));
    out.push_back(copy.guard ? branch(primal(source, copy.guard, run), {kept}) : kept);
  }
  if (is_barrier(source) && !run.has_barriers) return;
  if (std::ranges::any_of(written_places(source), is_memory) && !run.whole.contains(replays_.home_of(source)))
    return;
  Statement again{.kind = source.kind,
                  .variable = source.variable,
                  .target = primal(source, source.target, run, source.kind == StatementKind::kAssign),
                  .value = primal(source, source.value, run),
                  .op = source.kind == StatementKind::kAssign ? source.op : "",
                  .body = replay(source.body, run),
                  .otherwise = replay(source.otherwise, run),
                  .origin = without_comment(source.origin),
                  .is_atomic = source.is_atomic};
  if (const Variable* variable = source.variable;
      variable != nullptr && !again.value && !again.target &&
      (is_real(variable->type) || is_discrete(variable->type) || is_pointer(variable->type)))
    again.value = zero(variable->type);
  if (const auto selection = selections_.find(&source);
      selection != selections_.end() && selection->second.loop == run.tracked)
    again.body.push_back(assign(use(selection->second.at), use(run.tracked->variable)));
  out.push_back(std::move(again));
}

Block Sweep::replay(const Block& source, Run run) {
  run.whole.insert(&source);
  Block out = replays_.opening(source);
  for (const Statement& each : source) replay(each, run, out);
  return out;
}

// Returns the statements that put the values back.
Block Sweep::save(const Statement& source, Olds& olds, Block& out) {
  std::vector<ExprPtr> places;
  if (source.kind == StatementKind::kAssign && !is_memory(source.target) &&
      source.target->variable == nullptr && !is_call(source.value) &&
      std::ranges::none_of(source.target->operands | std::views::drop(1), [&](const ExprPtr& index) {
        return ir::mentions(index, base_of(source.target));
      })) {
    places.push_back(primal(source, source.target, {}, true));
  }
  if (places.empty() || !replays_.copies(source).empty()) {
    places.clear();
    std::ranges::transform(changed_variables(source), std::back_inserter(places), use);
  }
  Block restores;
  for (const ExprPtr& place : places) {
    const Variable* old = module_.local("old_" + describe(place), place->type);
    pruning_.olds.insert(old);
    olds[place->variable] = use(old);
    out.push_back(declare(old, place));
    restores.push_back(assign(place, use(old)));
  }
  return restores;
}

const Variable* Sweep::declare_adjoint(const Variable* adjoint, Block& out) {
  sums_.insert(adjoint);
  out.push_back(declare(adjoint, adjoints_.zero(adjoint->type)));
  return adjoint;
}

Block Sweep::reverse(const Statement& source, const Olds& olds) {
  Block out;
  if (source.kind == StatementKind::kLoop) return loop(source, olds);
  if (source.kind == StatementKind::kIf) {
    const auto selection = selections_.find(&source);
    const bool is_selected = selection != selections_.end() && in_any_order_.contains(selection->second.loop);
    out.push_back(branch(is_selected
                             ? compare("==", use(selection->second.loop->variable), use(selection->second.at))
                             : primal(source, source.value),
                         block(source.body), block(source.otherwise)));
  } else if (is_barrier(source)) {
    out.push_back(evaluate(source.value));
  } else if (survey_.is_active(source) && source.value) {
    assignment(source, out);
    if (doubtful_.contains(&source))
      out = {branch(
          compare("!=",
                  as_type(is_narrow(destination(source)->type) ? float_type() : destination(source)->type,
                          adjoint(source, destination(source))),
                  integer(0)),
          std::move(out))};
    for (Statement& each : out) each.origin = source.origin;
  }
  return out;
}

Block Sweep::block(const Block& source) {
  Block out = replays_.opening(source);
  if (&source != &survey_.body) append(out, fence(source));

  std::vector<Olds> olds(source.size());
  std::vector<Block> restores;
  for (const Statement& each : source) {
    restores.push_back(save(each, olds[restores.size()], out));
    if (each.kind == StatementKind::kLoop) find_selections(each, out);
    Run run{{&source}, has_home(source), &each};
    replay(each, run, out);
  }
  for (const Statement& each : source) {
    if (each.kind == StatementKind::kDeclare && survey_.is_active(each))
      declare_adjoint(adjoints_.of(each.variable), out);
  }
  for (std::size_t i = source.size(); i-- > 0;) {
    for (const Sum& sum : adds_.sums()) {
      for (const auto& [distance, term] : sum.terms) {
        if (sum.last == &source[i]) declare_adjoint(term, out);
      }
    }
    append(out, restores[i]);
    append(out, reverse(source[i], olds[i]));
    if (is_compound(source[i])) append(out, restores[i]);
    for (const Sum& sum : adds_.sums()) {
      if (sum.first != &source[i] || sum.terms.empty()) continue;
      const std::size_t start = out.size();
      add_to_memory(sum, nullptr, out);
      for (std::size_t k = start; k < out.size() && !is_compound(source[i]); ++k)
        out[k].origin = source[i].origin;
    }
  }
  return out;
}

}  // namespace adtool::transform::kernels
