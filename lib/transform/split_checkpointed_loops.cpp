// A loop marked AD_CHECKPOINT becomes calls of a checkpointed function that runs some of its iterations. The
// k-th call runs k of them, so n iterations keep about sqrt(2n) states without n being known beforehand.
#include <algorithm>
#include <map>

#include "adtool/analysis/timeline.h"
#include "adtool/transform/simplify.h"

namespace adtool::transform {

using namespace ir;

namespace {

std::vector<const Variable*> outer_variables(const Statement& loop) {
  std::set<const Variable*> seen = {nullptr};
  for_each_statement(loop.body, [&](const Statement& inner) { seen.insert(inner.variable); });
  std::vector<const Variable*> found;
  for_each_node(loop, [&](const ExprPtr& node) {
    if (seen.insert(node->variable).second && node->variable->storage != Storage::kGlobal)
      found.push_back(node->variable);
  });
  return found;
}

// Returns the call that runs the next `length` iterations, and says whether there are more.
ExprPtr outline(Module& module, const Function& owner, Statement loop, const ExprPtr& length) {
  Function* steps = module.add(Function{.name = module.claim_name(owner.name + "_steps"),
                                        .display = "this loop",
                                        .scope = module.home,
                                        .where = loop.origin ? loop.origin->where : owner.where,
                                        .result = bool_type(),
                                        .has_body = true,
                                        .is_checkpointed = true,
                                        .is_generated = true});
  const std::set<const Variable*> written = possibly_written({loop});
  std::vector<ExprPtr> arguments = {length};
  steps->parameters = {module.parameter("length", size_type())};
  std::map<const Variable*, ExprPtr> inside;
  for (const Variable* variable : outer_variables(loop)) {
    const bool changes = written.contains(variable);
    const bool is_copied = variable->is_reference || (is_small(variable->type) && !changes);
    Variable* parameter =
        is_copied ? module.parameter(variable->name, variable->type)
                  : module.reference(variable->name, variable->type, !changes, Storage::kParameter);
    parameter->is_reference = variable->is_reference || !is_copied;
    parameter->is_users = variable->is_users;
    steps->parameters.push_back(parameter);
    arguments.push_back(is_copied ? use(variable) : address_of(use(variable)));
    inside[variable] = is_copied ? use(parameter) : named(parameter);
  }
  rewrite(loop, [&](const ExprPtr& node) {
    return inside.contains(node->variable) ? inside.at(node->variable) : nullptr;
  });

  loop.op.clear();
  loop.variable = module.local("done", size_type());
  loop.target = integer(0);
  loop.otherwise.push_back(assign(use(loop.variable), integer(1), "+="));
  loop.body.insert(loop.body.begin(), branch(compare("==", use(loop.variable), use(steps->parameters[0])),
                                             {return_value(literal(bool_type(), "true"))}));
  steps->body = {std::move(loop), return_value(literal(bool_type(), "false"))};
  classify(*steps);
  return call(steps, std::move(arguments));
}

Block split(Module& module, const Function& owner, Statement loop) {
  Block out;
  if (loop.variable != nullptr)
    out.push_back(declare(std::exchange(loop.variable, nullptr), std::exchange(loop.target, nullptr)));
  const std::shared_ptr<const Origin> origin = loop.origin;
  const Variable* length = module.local("length", size_type());
  const Variable* goes_on = module.temporary("goes_on", bool_type());
  const int label = module.new_label();
  Statement calls{.kind = StatementKind::kLoop,
                  .variable = length,
                  .target = integer(1),
                  .body = {declare(goes_on, outline(module, owner, std::move(loop), use(length))),
                           branch(unary("!", use(goes_on)),
                                  {{.kind = StatementKind::kExit, .op = "break", .label = label}})},
                  .otherwise = {assign(use(length), integer(1), "+=")},
                  .label = label,
                  .origin = origin};
  calls.body[0].origin = origin;
  out.push_back(std::move(calls));
  return out;
}

}  // namespace

void split_checkpointed_loops(Module& module, Function& function) {
  for_each_block(function.body, [&](Block& block) {
    Block out;
    for (Statement& statement : block) {
      if (statement.kind != StatementKind::kLoop || statement.op != "checkpoint") {
        out.push_back(std::move(statement));
      } else if (analysis::may_exit(statement)) {
        const SourceLocation where = statement.origin ? statement.origin->where : function.where;
        module.refuse({where,
                       "cannot checkpoint a loop that 'return' or 'goto' may leave",
                       {{where, "leave it with 'break'"}}});
        out.push_back(std::move(statement));
      } else {
        append(out, split(module, function, std::move(statement)));
      }
    }
    block = std::move(out);
  });
}

}  // namespace adtool::transform
