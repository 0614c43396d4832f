// Lowers loops.
#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::StatementKind;

namespace {

// Whether the statement can stand in the head of a `for`, where no derivative follows it.
bool is_plain_step(const ir::Statement& step) {
  if (step.kind != StatementKind::kAssign && step.kind != StatementKind::kEvaluate) return false;
  bool is_plain = true;
  ir::for_each_node(step,
                    [&](const ir::ExprPtr& node) { is_plain = is_plain && !ir::reaches_reals(node->type); });
  return is_plain && (step.kind == StatementKind::kAssign || !step.value->callee->has_body);
}

// Whether the place stays the same one whatever the loop does.
bool is_fixed_place(const ir::ExprPtr& place) {
  if (place->kind == ExprKind::kField) return is_fixed_place(place->operands[0]);
  const ir::Variable* variable = place->kind == ExprKind::kDeref ? place->operands[0]->variable : nullptr;
  return place->kind == ExprKind::kVariable || (variable != nullptr && variable->is_reference);
}

}  // namespace

void Body::loop(ir::Statement shell, const std::function<ExprPtr()>& condition,
                const std::function<void()>& body, const std::function<void()>& step) {
  shell.kind = StatementKind::kLoop;
  shell.label = module_.new_label();
  Target end{.label = shell.label, .is_loop = true};
  breaks_.push_back(&end);
  shell.body = capture([&] {
    const ExprPtr test = condition();
    if (block_->empty() || !test) {
      shell.value = test;
    } else {
      emit(ir::branch(ir::unary("!", test), capture([&] { exit_to(end, "break"); })));
    }
  });
  ir::Block steps = capture(step);
  const bool steps_in_head = llvm::all_of(steps, is_plain_step);
  Target next{.label = steps_in_head ? shell.label : module_.new_label(), .is_loop = steps_in_head};
  continues_.push_back(&next);
  ir::Block iteration = capture(body);
  continues_.pop_back();
  breaks_.pop_back();

  if (!steps_in_head && next.is_used) {
    shell.body.push_back({.kind = StatementKind::kScope,
                          .op = "next",
                          .body = std::move(iteration),
                          .label = next.label,
                          .origin = origin_});
  } else {
    ir::append(shell.body, std::move(iteration));
  }
  ir::append(steps_in_head ? shell.otherwise : shell.body, std::move(steps));
  emit(std::move(shell));
}

void Body::for_statement(const ForStmt* source) {
  const std::size_t before = block_->size();
  statement(source->getInit());
  ir::Statement shell;
  if (block_->size() > before) {
    const ir::Statement& last = block_->back();
    if (last.kind == StatementKind::kDeclare && last.variable->type->kind == ir::TypeKind::kDiscrete &&
        last.value && ir::is_pure(last.value)) {
      shell.variable = last.variable;
      shell.target = last.value;
      block_->pop_back();
    }
  }
  set_origin({source->getBeginLoc(), source->getRParenLoc()});
  const auto condition = [&] {
    statement(source->getConditionVariableDeclStmt());
    return source->getCond() != nullptr ? operand(source->getCond()) : nullptr;
  };
  loop(
      std::move(shell), condition, [&] { ir::append(*block_, block(source->getBody())); },
      [&] { statement(source->getInc()); });
}

void Body::range_statement(const CXXForRangeStmt* source) {
  statement(source->getInit());
  set_origin({source->getBeginLoc(), source->getRParenLoc()});
  const auto* range_variable = cast<VarDecl>(source->getRangeStmt()->getSingleDecl());
  const ir::Type* range_type = type(range_variable->getInit());
  const auto body = [&] {
    declaration(source->getLoopVariable());
    ir::append(*block_, block(source->getBody()));
  };
  if (!ir::is_sequence(range_type) && !range_type->is_view) {
    for (const DeclStmt* set_up : {source->getRangeStmt(), source->getBeginStmt(), source->getEndStmt()}) {
      declaration(cast<VarDecl>(set_up->getSingleDecl()));
    }
    loop({}, [&] { return operand(source->getCond()); }, body, [&] { discard(source->getInc()); });
    return;
  }

  const Expr* written = range_variable->getInit()->IgnoreImplicit();
  const auto* list = dyn_cast<CXXStdInitializerListExpr>(written);
  ExprPtr range =
      as_place(operand(list != nullptr ? list->getSubExpr() : range_variable->getInit()), "items");
  if (range->type->is_view) {
    range = spill(range, "items");
  } else if (!is_fixed_place(range)) {
    const ExprPtr pointer = ir::address_of(range);
    const ir::Variable* bound =
        module_.add(ir::Variable{.name = "items", .type = pointer->type, .is_reference = true});
    emit(ir::declare(bound, pointer));
    range = ir::named(bound);
  }
  const auto [first, count] = elements(range);
  const ir::Variable* index = module_.local("i", ir::size_type());
  places_[cast<VarDecl>(source->getBeginStmt()->getSingleDecl())] = ir::offset(first, ir::use(index));
  ExprPtr more = ir::compare("<", ir::use(index), count);
  loop(
      {.variable = index, .target = ir::integer(0)}, [&] { return more; }, body,
      [&] { emit(ir::assign(ir::use(index), ir::integer(1), "+=")); });
}

void Body::repeat(const ExprPtr& count, const std::function<void(const ExprPtr&)>& body) {
  const ExprPtr bound = ir::without_conversions(count);
  const ir::Variable* index =
      module_.local("i", bound->type->bytes < sizeof(int) ? ir::int_type() : bound->type);
  ir::Statement counted = ir::count_up(index, ir::integer(0), bound, capture([&] { body(ir::use(index)); }));
  counted.label = module_.new_label();
  emit(std::move(counted));
}

}  // namespace adtool::frontend
