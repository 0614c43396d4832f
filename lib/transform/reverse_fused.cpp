// Reverses the statements that are fused with their backward pass. See analysis/fusion.h and join_passes.h.
#include <algorithm>

#include "transform/join_passes.h"
#include "transform/reverse.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;
using analysis::Fusion;

bool Reverser::is_region(const Block& block) const {
  return is_fused() && !block.empty() && availability_.region(block.data()) == &block;
}

// A vector that changes its length in a fused statement has no final length yet, so its adjoint follows it.
void Reverser::follow_lengths(const std::function<bool(const Variable*)>& is_used, Block& out) {
  std::vector<const Variable*> vectors(instance_.fusion.reshaped.begin(), instance_.fusion.reshaped.end());
  std::ranges::sort(vectors, {}, [&](const Variable* vector) {
    return instance_.timeline.span(instance_.timeline.declaration(vector)).begin;
  });
  for (const Variable* vector : vectors) {
    if (is_used(vector))
      out.push_back(shadows_.resized(use(shadows_.variable(vector)), size_of(use(vector))));
  }
}

void Reverser::start_region(const Block& source, Block& out) {
  const analysis::Timeline& timeline = instance_.timeline;
  const int begin = timeline.span(source.data()).begin;
  follow_lengths(
      [&](const Variable* vector) {
        const analysis::Timeline::Span& born = timeline.span(timeline.declaration(vector));
        return (born.block == &source || born.begin < begin) &&
               availability_.last_write({instance_.memory.table().variable(vector)}, begin,
                                        timeline.span(&source.back()).end) >= 0;
      },
      out);
}

ExprPtr Reverser::early_adjoint(const Fusion::Weight& weight) {
  return rewrite(weight.adjoint, [&](const ExprPtr& node) -> ExprPtr {
    if (node->kind == ExprKind::kPrimal) return node->operands[0];
    if (node->variable == nullptr) return nullptr;
    return use(node->variable == instance_.fusion.seed ? seed_ : shadows_.variable(node->variable));
  });
}

void Reverser::fuse_call(const Statement& source, const ExprPtr& seed, Block& out) {
  const Derivative& callee = derivatives_.of(*instance_.callee(source.value));
  std::vector<ExprPtr> arguments = source.value->operands;
  arguments.push_back(seed);
  Block after;
  for (const std::size_t index : callee.adjoints)
    arguments.push_back(argument_adjoint(source, index, out, after));
  out.push_back(declare(source.variable, ir::call(callee.fused, std::move(arguments))));
  append(out, std::move(after));
}

Statement Reverser::fuse(const Statement& source, Block& later) {
  const Fusion::Fused& plan = instance_.fusion.statements.at(&source);
  Statement early = part(module_.new_label(), kBeforeStatement);
  const auto is_scratch = [&](const Variable* vector) {
    return std::ranges::count(plan.scratch, vector, &analysis::Location::variable) > 0;
  };
  const int begin = instance_.timeline.span(&source).begin;
  follow_lengths(
      [&](const Variable* vector) {
        if (is_scratch(vector))
          restore_shape(use(shadows_.variable(vector)), use(vector), {&source, false}, later);
        const Statement* declared = instance_.timeline.declaration(vector);
        const Statement* around = &source;
        while (around != nullptr &&
               instance_.timeline.span(around).block != instance_.timeline.span(declared).block)
          around = instance_.timeline.span(around).parent;
        return !is_scratch(vector) && around != nullptr && instance_.timeline.span(declared).begin < begin;
      },
      early.body);
  if (!is_compound(source)) {
    edits_.around[&source].replacement = Block{early};
    edits_.around[&source].replacement->front().body.clear();
    fuse_call(source, early_adjoint(plan.weights.front()), early.body);
    return early;
  }
  edits_.around[&source].before.push_back(part(early.label, kBeforeStatement));
  std::vector<std::pair<const Variable*, const Variable*>> usual;
  for (const Fusion::Weight& weight : plan.weights) {
    usual.emplace_back(weight.sum, shadows_.variable(weight.sum));
    shadows_.set(
        weight.sum,
        hold("d_" + weight.sum->name, early_adjoint(weight), weight.sum->type, early.body)->variable);
  }
  for (const Block* region : {&source.body, &source.otherwise}) {
    if (region->empty() || (region == &source.otherwise && source.kind == StatementKind::kLoop)) continue;
    Statement reversed = part(module_.new_label(), kAfterRegion);
    edits_.ends[region] = {reversed};
    reversed.body =
        source.kind == StatementKind::kLoop ? loop_body(source, early.body, later) : block(*region);
    early.body.push_back(std::move(reversed));
  }
  for (const auto& [sum, adjoint] : usual) shadows_.set(sum, adjoint);
  return early;
}

// Returns the value that the function returns once its backward pass is through.
ExprPtr Reverser::defer_exits() {
  const Block& body = instance_.function.body;
  const bool ends_plainly = body.back().kind == StatementKind::kReturn;
  ExprPtr result = ends_plainly ? body.back().value : nullptr;
  const bool is_named = result && result->variable != nullptr;
  if (!is_named) result = use(module_.temporary("result", instance_.function.result));
  if (!ends_plainly) edits_.starts[&body].push_back(declare(result->variable, zero(result->type)));
  for (const Statement* exit : instance_.fusion.deferred) {
    Block& instead = edits_.around[exit].replacement.emplace();
    if (exit->kind == StatementKind::kReturn && !is_named)
      instead.push_back(ends_plainly ? declare(result->variable, exit->value) : assign(result, exit->value));
  }
  return instance_.fusion.deferred.contains(&body.back()) || !ends_plainly ? result : nullptr;
}

void Reverser::finish_fused(Block prologue, Block backward) {
  const Function& function = instance_.function;
  Function& fused = *derivative_.fused;
  fused.result = function.result;
  fused.parameters = function.parameters;
  fused.parameters.push_back(seed_);
  for (const std::size_t i : derivative_.adjoints)
    fused.parameters.push_back(shadows_.variable(function.parameters[i]));

  const ExprPtr result = defer_exits();
  Block forward = edits_.apply(function.body);
  layout_.finish(forward, backward, nullptr, nullptr);
  sink_zeros(backward);
  fused.body = std::move(prologue);
  append(fused.body, join_passes(module_, std::move(forward), std::move(backward)));
  if (result) fused.body.push_back(return_value(result));
  declare_slots(fused.body, layout_.local_slots());
  fold_temporaries(fused);
  if (Block& body = fused.body; result && body.size() > 1 && result->variable->is_temporary &&
                                body.end()[-2].variable == result->variable) {
    body.back().value = body.end()[-2].value;
    body.erase(body.end() - 2);
  }
  mark_constants(fused);
  gather_stencils(module_, fused);

  // Callers that want the passes apart get the function itself, and then both.
  derivative_.changes_forward = instance_.entry != nullptr;
  if (instance_.entry == nullptr) return;
  std::vector<ExprPtr> arguments;
  std::ranges::transform(function.parameters, std::back_inserter(arguments), use);
  const std::string pattern = call_pattern(function.name, function, 0, arguments.size());
  derivative_.forward->body = instance_.entry->is_callable
                                  ? Block{return_value(runtime_call(function.result, pattern, arguments))}
                                  : function.body;
  arguments.clear();
  for (std::size_t i = 0; i < fused.parameters.size(); ++i) {
    const Variable* given = derivative_.backward->parameters[i];
    arguments.push_back(fused.parameters[i]->is_reference ? use(given) : named(given));
  }
  derivative_.backward->body = {evaluate(ir::call(&fused, std::move(arguments)))};
}

}  // namespace adtool::transform
