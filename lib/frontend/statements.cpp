// Lowers statements other than loops.
#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"
#include "frontend/nesting.h"
#include "frontend/scratch.h"
#include "frontend/static_locals.h"
#include "frontend/stepped_pointers.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::StatementKind;

namespace {

// A static variable that keeps nothing between calls becomes an ordinary one.
constexpr std::size_t kLargestScratch = std::size_t{256} << 10;

// A loop is lowered to its set-up and itself, which may lie in a scope.
bool mark_last_loop(ir::Block& block, std::size_t from) {
  if (block.size() == from) return false;
  ir::Statement& last = block.back();
  if (last.kind == ir::StatementKind::kScope) return mark_last_loop(last.body, 0);
  if (last.kind == ir::StatementKind::kLoop) last.op = "checkpoint";
  return last.kind == ir::StatementKind::kLoop;
}

bool jumps_to(const Stmt* statement, const LabelDecl* label) {
  return any_child(statement, [&](const Stmt* node) {
    const auto* jump = dyn_cast<GotoStmt>(node);
    return jump != nullptr && jump->getLabel() == label;
  });
}

ir::Statement scope(ir::Block body, int label = 0, std::string name = "") {
  return {.kind = StatementKind::kScope, .op = std::move(name), .body = std::move(body), .label = label};
}

ir::ExprPtr either(const ir::ExprPtr& a, const ir::ExprPtr& b) {
  return a && b ? ir::compare("||", a, b) : a ? a : b;
}

// std::min and its like return a reference to one of their arguments.
ir::ExprPtr chosen_address(const ir::ExprPtr& expr) {
  if (!ir::is_call(expr) || !llvm::all_of(expr->operands, ir::is_place)) return nullptr;
  const std::vector<ir::ExprPtr>& of = expr->operands;
  const auto pick = [&](std::size_t low, std::size_t high, std::size_t then, const ir::ExprPtr& otherwise) {
    return ir::select(ir::compare("<", of[low], of[high]), ir::address_of(of[then]), otherwise);
  };
  const std::string& name = expr->callee->display;
  if (name == "'std::max'" && of.size() == 2) return pick(0, 1, 1, ir::address_of(of[0]));
  if (name == "'std::min'" && of.size() == 2) return pick(1, 0, 1, ir::address_of(of[0]));
  if (name == "'std::clamp'" && of.size() == 3) return pick(0, 1, 1, pick(2, 0, 2, ir::address_of(of[0])));
  return nullptr;
}

}  // namespace

void Body::lower() {
  std::size_t next = 0;
  const auto* method = dyn_cast<CXXMethodDecl>(decl_);
  if (method != nullptr && method->isInstance()) this_ = ir::use(function_.parameters[next++]);
  for (const ParmVarDecl* parameter : decl_->parameters()) {
    places_[parameter] = ir::named(function_.parameters[next++]);
  }
  if (method != nullptr && method->getParent()->isLambda() && this_) {
    const ExprPtr self = ir::deref(std::exchange(this_, nullptr));
    auto field = method->getParent()->field_begin();
    for (const LambdaCapture& capture : method->getParent()->captures()) {
      const ExprPtr held = ir::member(self, unit_.field(*field));
      if (capture.capturesThis()) {
        this_ = field->getType()->isPointerType() ? held : ir::address_of(held);
      } else if (capture.capturesVariable()) {
        const bool is_indirect = field->getType()->isReferenceType() && ir::is_pointer(held->type);
        places_[capture.getCapturedVar()] = is_indirect ? ir::deref(held) : held;
      }
      ++field;
    }
  }
  function_.body = capture([&] {
    set_origin(decl_->getLocation());
    if (const auto* constructor = dyn_cast<CXXConstructorDecl>(decl_)) constructor_prologue(constructor);
    ir::append(*block_, block(decl_->getBody()));
    for (const VarDecl* decl : statics_) {
      if (is_scratch(function_, *block_, places_.at(decl)->variable)) continue;
      const NullStmt where(decl->getLocation());
      refuse(&where,
             "a function with the static variable '" + name_of(decl) +
                 "', which may keep a value from one call to the next",
             "the generated code would have a second one: move it to namespace scope");
      std::rotate(block_->begin(), block_->end() - 1, block_->end());
    }
  });
  index_stepped_pointers(module_, function_);
}

void Body::emit(ir::Statement statement) {
  if (!statement.origin) statement.origin = origin_;
  block_->push_back(std::move(statement));
}

ir::Block Body::capture(const std::function<void()>& lower) {
  ir::Block captured;
  ir::Block* outer = std::exchange(block_, &captured);
  const std::shared_ptr<const ir::Origin> origin = origin_;
  lower();
  block_ = outer;
  origin_ = origin;
  return captured;
}

void Body::set_origin(SourceRange range, const char* suffix) {
  std::string text = unit_.spelling.source_line(range);
  if (!text.ends_with(';')) text += suffix;
  origin_ = std::make_shared<ir::Origin>(ir::Origin{std::move(text), encode(range.getBegin())});
}

ir::Block Body::block(const Stmt* source) {
  return capture([&] {
    if (const auto* compound = dyn_cast_or_null<CompoundStmt>(source)) {
      sequence(compound);
    } else {
      statement(source);
    }
  });
}

// The statements from the first `goto` to its label become a scope, and the `goto` an exit from it.
void Body::sequence(const CompoundStmt* source) {
  for (const Stmt* child : source->body()) {
    for (; isa<LabelStmt>(child); child = cast<LabelStmt>(child)->getSubStmt()) {
      labels_[cast<LabelStmt>(child)->getDecl()] = {.label = module_.new_label()};
    }
  }
  std::vector<std::size_t> starts;  // in the block, of each child
  for (const Stmt* child : source->body()) {
    for (; isa<LabelStmt>(child); child = cast<LabelStmt>(child)->getSubStmt()) {
      const LabelDecl* decl = cast<LabelStmt>(child)->getDecl();
      const Target target = labels_.extract(decl).mapped();
      if (!target.is_used) continue;
      const auto* first = llvm::find_if(source->body(), [&](const Stmt* s) { return jumps_to(s, decl); });
      const auto index = static_cast<std::size_t>(first - source->body_begin());
      const std::size_t start = starts[index];
      ir::Block skipped(std::make_move_iterator(block_->begin() + start),
                        std::make_move_iterator(block_->end()));
      block_->resize(start);
      ir::Block inside;
      for (ir::Statement& each : skipped) {
        // C++ lets a jump pass only declarations without a value, and these stay visible after the label.
        const bool stays = each.kind == StatementKind::kDeclare && !each.value && each.variable->is_users;
        (stays ? *block_ : inside).push_back(std::move(each));
      }
      std::fill(starts.begin() + index, starts.end(), start);
      emit(scope(std::move(inside), target.label, name_of(decl)));
    }
    starts.push_back(block_->size());
    statement(child);
  }
}

void Body::exit_to(Target& target, const char* keyword) {
  target.is_used = true;
  emit({.kind = StatementKind::kExit, .op = target.is_loop ? keyword : "break", .label = target.label});
}

void Body::statement(const Stmt* source) {
  if (source == nullptr || isa<NullStmt>(source)) return;
  const bool is_simple = isa<Expr, DeclStmt, ReturnStmt>(source);
  if (is_simple) {
    set_origin(source->getSourceRange(), ";");
  } else {
    origin_ = std::make_shared<ir::Origin>(ir::Origin{"", encode(source->getBeginLoc())});
  }
  const llvm::SaveAndRestore<int> nesting(depth_, depth_ + 1);
  limit_depth(depth_, source);
  if (const auto* expr = dyn_cast<Expr>(source)) {
    discard(expr);
  } else if (const auto* declarations = dyn_cast<DeclStmt>(source)) {
    for (const Decl* decl : declarations->decls()) {
      if (const auto* variable = dyn_cast<VarDecl>(decl)) declaration(variable);
    }
  } else if (isa<CompoundStmt>(source)) {
    emit(scope(block(source)));
  } else if (const auto* branch = dyn_cast<IfStmt>(source)) {
    if_statement(branch);
  } else if (const auto* choice = dyn_cast<SwitchStmt>(source)) {
    switch_statement(choice);
  } else if (const auto* counted = dyn_cast<ForStmt>(source)) {
    for_statement(counted);
  } else if (const auto* ranged = dyn_cast<CXXForRangeStmt>(source)) {
    range_statement(ranged);
  } else if (const auto* tested = dyn_cast<WhileStmt>(source)) {
    const auto condition = [&] {
      statement(tested->getConditionVariableDeclStmt());
      set_origin({tested->getBeginLoc(), tested->getRParenLoc()});
      return operand(tested->getCond());
    };
    loop({}, condition, [&] { ir::append(*block_, block(tested->getBody())); }, [] {});
  } else if (const auto* repeated = dyn_cast<DoStmt>(source)) {
    const auto leave_if_done = [&] {
      set_origin({repeated->getWhileLoc(), repeated->getRParenLoc()});
      const ExprPtr done = ir::unary("!", operand(repeated->getCond()));
      emit(ir::branch(done, capture([&] { exit_to(*breaks_.back(), "break"); })));
    };
    loop({}, [] { return nullptr; }, [&] { ir::append(*block_, block(repeated->getBody())); }, leave_if_done);
  } else if (const auto* result = dyn_cast<ReturnStmt>(source)) {
    return_statement(result);
  } else if (isa<BreakStmt>(source)) {
    exit_to(*breaks_.back(), "break");
  } else if (isa<ContinueStmt>(source)) {
    exit_to(*continues_.back(), "continue");
  } else if (const auto* jump = dyn_cast<GotoStmt>(source)) {
    if (const auto found = labels_.find(jump->getLabel()); found != labels_.end()) {
      exit_to(found->second, "break");
    } else {
      refuse(source, "a 'goto' that jumps backwards or into a block", "write it as a loop or an 'if'");
    }
  } else if (const auto* label = dyn_cast<LabelStmt>(source)) {
    statement(label->getSubStmt());
  } else if (const auto* attributed = dyn_cast<AttributedStmt>(source)) {
    const std::size_t before = block_->size();
    statement(attributed->getSubStmt());
    if (llvm::any_of(attributed->getAttrs(), is_checkpoint_mark) && !mark_last_loop(*block_, before))
      refuse(source, "AD_CHECKPOINT on a statement that is no loop", "put it before a loop or a function");
  } else if (const auto* directed = dyn_cast<OMPExecutableDirective>(source)) {
    directive(directed);
  } else if (isa<SwitchCase>(source)) {
    refuse(source, "a 'case' label inside another statement", "put every label directly in the 'switch'");
  } else if (isa<AsmStmt>(source)) {
    emit(
        ir::evaluate(as_text(source, "inline assembly", "move it into a function and give that an AD_RULE")));
  } else if (isa<CXXTryStmt>(source)) {
    emit(ir::evaluate(
        as_text(source, "a 'try' block", "catch the exception outside the differentiated function")));
  } else {
    emit(ir::evaluate(as_text(source, "this statement", "write it with plain loops and branches")));
  }
}

void Body::reference_declaration(const VarDecl* decl) {
  const ExprPtr bound = value(decl->getInit());
  const ExprPtr place = bound->kind == ExprKind::kMove ? bound->operands[0] : bound;
  ExprPtr pointer = ir::is_place(place) ? ir::address_of(place) : chosen_address(place);
  // A reference to a temporary is that object.
  const QualType declared = pointer ? decl->getType() : decl->getType().getNonReferenceType();
  ir::Variable* variable = unit_.variable(name_of(decl), declared, ir::Storage::kLocal);
  variable->is_users = !decl->isImplicit() || !variable->name.starts_with("__");
  variable->is_rvalue_reference = false;
  if (variable->name.empty() || !variable->is_users) variable->name = ir::describe(bound);
  if (pointer && pointer->type->const_element) variable->type = ir::pointer_to(variable->type->element, true);
  emit(ir::declare(variable, pointer ? pointer : bound));
  places_[decl] = ir::named(variable);
}

void Body::variable_length_array(const VarDecl* decl) {
  ir::Variable* variable = unit_.variable(name_of(decl), decl->getType(), ir::Storage::kLocal);
  variable->is_users = true;
  places_[decl] = ir::use(variable);
  if (!ir::is_vector(variable->type) || !variable->type->element->is_trivial) {
    const NullStmt where(decl->getLocation());
    return refuse(&where, "this array of variable length", "use a std::vector");
  }
  const ExprPtr length = operand(unit_.ast.getAsVariableArrayType(decl->getType())->getSizeExpr());
  emit(ir::declare(variable,
                   ir::make({.kind = ExprKind::kFill, .type = variable->type, .operands = {length}})));
}

void Body::declaration(const VarDecl* decl) {
  if (cuda_declaration(decl)) return;
  const Expr* init = decl->getInit();
  const auto is_run_time = [&](const Stmt* node) {
    const auto* name = dyn_cast<DeclRefExpr>(node);
    const auto* read = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
    if (read == nullptr || read->isUsableInConstantExpressions(unit_.ast)) return isa<CXXThisExpr>(node);
    const bool is_own = read->isLocalVarDeclOrParm() && !places_.contains(read) &&
                        read->getDeclContext() != decl->getDeclContext();
    return !is_own &&
           !(read->hasGlobalStorage() && unit_.ast.getBaseElementType(read->getType()).isConstQualified());
  };
  const bool is_fixed =
      decl->isStaticLocal() && !any_child(init, is_run_time) &&
      (unit_.ast.getBaseElementType(decl->getType()).isConstQualified() || is_only_read(decl));
  if (decl->hasExternalStorage()) return;
  if (decl->hasAttr<CleanupAttr>()) {
    const NullStmt where(decl->getLocation());
    refuse(&where, "a variable with a cleanup function", "call that function explicitly");
  }
  if (const auto* lambda = dyn_cast_or_null<LambdaExpr>(init != nullptr ? init->IgnoreImplicit() : nullptr)) {
    unit_.spelling.local_class(lambda->getLambdaClass(), name_of(decl));
  }
  const ir::Type* declared = unit_.type(decl->getType());
  const bool is_table = decl->isStaticLocal() && !is_fixed && is_filled_once(decl);
  if (decl->isStaticLocal() && !is_fixed && !is_table) statics_.push_back(decl);
  if (decl->isStaticLocal() && !is_fixed && declared->bytes > kLargestScratch) {
    const NullStmt where(decl->getLocation());
    refuse(&where,
           "a function with the static variable '" + name_of(decl) + "', which is too large for the stack",
           "move it to namespace scope");
  }
  if (decl->getType()->isVariablyModifiedType()) return variable_length_array(decl);

  if (decl->getType()->isReferenceType() && ir::is_pointer(declared)) {
    reference_declaration(decl);
  } else {
    ir::Variable* variable = unit_.variable(name_of(decl), decl->getType(), ir::Storage::kLocal);
    variable->where = encode(decl->getLocation());
    variable->is_users = !decl->isImplicit();
    variable->is_static = is_fixed;
    variable->name.erase(0, variable->name.starts_with("__") ? 2 : 0);
    places_[decl] = ir::use(variable);
    const auto* built = dyn_cast_or_null<CXXConstructExpr>(init);
    const bool is_left_alone = built != nullptr && built->getNumArgs() == 0 &&
                               !built->requiresZeroInitialization() &&
                               (built->getConstructor()->isTrivial() || !ir::is_record(declared));
    const bool names_itself = any_child(init, [&](const Stmt* node) {
      return isa<DeclRefExpr>(node) && cast<DeclRefExpr>(node)->getDecl() == decl;
    });
    // As a std::function does that holds a recursive lambda.
    if (names_itself && ir::is_record(declared) && declared->is_default_constructible) {
      variable->is_const = variable->is_static = false;
      emit(ir::declare(variable, construct(declared, {})));
      return initialize(ir::use(variable), init);
    }
    ExprPtr start = init == nullptr || is_left_alone ? nullptr : value(init);
    if (!start &&
        (is_fixed || is_table || (decl->isStaticLocal() && declared->kind == ir::TypeKind::kDiscrete)))
      start = ir::zero(declared);
    const ExprPtr held = start && start->kind == ExprKind::kMove ? start->operands[0] : start;
    const bool is_built_in_place = held && held->variable != nullptr && held->variable->is_temporary &&
                                   held->type == variable->type && init->isPRValue() && !variable->is_static;
    if (is_built_in_place) {
      // The temporary that the initialiser filled is the variable.
      auto* temporary = const_cast<ir::Variable*>(held->variable);
      variable->is_const = false;
      if (variable->name.empty()) variable->name = temporary->name;
      *temporary = *variable;
      places_[decl] = held;
    } else if (start && ir::is_c_array(declared) && ir::is_place(start)) {
      variable->is_const = false;
      if (variable->name.empty()) variable->name = "parts";
      emit(ir::declare(variable));
      copy(ir::use(variable), start);
    } else {
      if (variable->name.empty()) variable->name = start ? ir::describe(start) : "parts";
      emit(ir::declare(variable, start));
    }
  }

  const auto* parts = dyn_cast<DecompositionDecl>(decl);
  if (parts == nullptr) return;
  for (const BindingDecl* binding : parts->bindings()) {
    if (const VarDecl* holder = binding->getHoldingVar()) {
      declaration(holder);
      places_[binding] = places_.at(holder);
      continue;
    }
    const ExprPtr pointer = address(binding->getBinding());
    const ir::Variable* part = module_.add(ir::Variable{
        .name = name_of(binding), .type = pointer->type, .is_reference = true, .is_users = true});
    emit(ir::declare(part, pointer));
    places_[binding] = ir::named(part);
  }
}

void Body::if_statement(const IfStmt* source) {
  statement(source->getInit());
  statement(source->getConditionVariableDeclStmt());
  if (source->isConsteval()) {
    ir::append(*block_, block(source->isNegatedConsteval() ? source->getThen() : source->getElse()));
    return;
  }
  if (const auto taken = source->getNondiscardedCase(unit_.ast)) {
    ir::append(*block_, block(*taken));
    return;
  }
  set_origin({source->getBeginLoc(), source->getRParenLoc()});
  const ExprPtr condition = operand(source->getCond());
  ir::Block then = block(source->getThen());
  emit(ir::branch(condition, std::move(then), block(source->getElse())));
}

// Each run of statements becomes an `if` on the labels that reach it, inside a scope that `break` leaves.
void Body::switch_statement(const SwitchStmt* source) {
  statement(source->getInit());
  statement(source->getConditionVariableDeclStmt());
  set_origin({source->getBeginLoc(), source->getRParenLoc()});
  const ExprPtr choice =
      spill(ir::without_conversions(operand(source->getCond()->IgnoreImpCasts())), "choice");
  const auto matches = [&](const CaseStmt* label) {
    const auto bound = [&](const Expr* e) { return operand(e->IgnoreImplicit()); };
    if (label->getRHS() == nullptr) return ir::compare("==", choice, bound(label->getLHS()));
    return ir::compare("&&", ir::compare(">=", choice, bound(label->getLHS())),
                       ir::compare("<=", choice, bound(label->getRHS())));
  };
  const auto matches_none = [&] {
    ExprPtr any;
    for (const SwitchCase* label = source->getSwitchCaseList(); label; label = label->getNextSwitchCase()) {
      if (const auto* one = dyn_cast<CaseStmt>(label)) any = either(matches(one), any);
    }
    return any ? ir::unary("!", any) : ir::literal(ir::bool_type(), "true");
  };

  Target end{.label = module_.new_label()};
  breaks_.push_back(&end);
  const auto* compound = dyn_cast<CompoundStmt>(source->getBody());
  const std::vector<const Stmt*> children =
      compound != nullptr ? std::vector<const Stmt*>(compound->body_begin(), compound->body_end())
                          : std::vector{source->getBody()};
  ir::Block runs;
  ExprPtr reached;
  for (const Stmt* child : children) {
    if (isa<SwitchCase>(child)) {
      if (!runs.empty() && ir::always_exits(runs.back().body)) reached = nullptr;
      for (; isa<SwitchCase>(child); child = cast<SwitchCase>(child)->getSubStmt()) {
        reached = either(reached, isa<CaseStmt>(child) ? matches(cast<CaseStmt>(child)) : matches_none());
      }
      runs.push_back(ir::branch(reached, {}));
      runs.back().origin = origin_;
    }
    for (ir::Statement& lowered : capture([&] { statement(child); })) {
      const bool is_shared =
          lowered.kind == StatementKind::kDeclare && !lowered.value && lowered.variable->is_users;
      if (is_shared) {
        emit(std::move(lowered));
      } else if (!runs.empty()) {
        runs.back().body.push_back(std::move(lowered));
      }
    }
  }
  breaks_.pop_back();
  emit(scope(std::move(runs), end.label, "switched"));
}

void Body::return_statement(const ReturnStmt* source) {
  const Expr* result = source->getRetValue();
  if (result != nullptr && ir::is_void(function_.result)) discard(result);
  if (result == nullptr || ir::is_void(function_.result)) {
    emit(ir::return_value(nullptr));
    return;
  }
  if (function_.returns_reference) {
    emit(ir::return_value(address(result)));
    return;
  }
  // C++ moves a returned variable by itself, and nothing can see it afterwards.
  const ExprPtr returned = operand(result);
  const ir::Variable* given_up =
      returned->kind == ExprKind::kMove ? returned->operands[0]->variable : nullptr;
  emit(ir::return_value(given_up != nullptr && given_up->storage != ir::Storage::kGlobal ? ir::use(given_up)
                                                                                         : returned));
}

}  // namespace adtool::frontend
