// Lowers calls: direct ones, and those through a pointer or a virtual method whose targets are visible.
#include <utility>

#include "adtool/ir/text.h"
#include "frontend/body.h"
#include "frontend/marks.h"
#include "frontend/models.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;
using ir::Hole;
using ir::StatementKind;

namespace {

// Printing shows a value and lets nothing back into the computation, unless it is into a string.
bool is_printing(const FunctionDecl* callee, const Expr* stream) {
  if (callee->getOverloadedOperator() != OO_LessLess || !is_library(callee)) return false;
  while (const auto* earlier = dyn_cast<CXXOperatorCallExpr>(stream->IgnoreParenImpCasts()))
    stream = earlier->getArg(0);
  const llvm::StringRef name = library_class(stream->IgnoreParenImpCasts()->getType());
  return name == "basic_ostream" || name == "basic_ofstream";
}

std::string operator_pattern(const CXXOperatorCallExpr* source, const std::vector<std::string>& operands) {
  const std::string op = getOperatorSpelling(source->getOperator());
  std::string rest;
  for (std::size_t i = 1; i < operands.size(); ++i) rest += (i > 1 ? ", " : "") + operands[i];
  switch (source->getOperator()) {
    case OO_Call:
      return operands[0] + '(' + rest + ')';
    case OO_Subscript:
      return operands[0] + '[' + rest + ']';
    case OO_Arrow:
      return operands[0] + ".operator->()";
    default:
      break;
  }
  const bool is_step = source->getOperator() == OO_PlusPlus || source->getOperator() == OO_MinusMinus;
  if (operands.size() == 1) return op + operands[0];
  return is_step ? operands[0] + op : operands[0] + ' ' + op + ' ' + operands[1];
}

// Whether the body is a few statements that declare nothing, and can be copied to where it is called.
bool can_be_copied(const ir::Function& callee) {
  bool is_simple = true;
  ir::for_each_statement(callee.body, [&](const ir::Statement& statement) {
    const bool is_last_return = statement.kind == StatementKind::kReturn && &statement == &callee.body.back();
    const bool is_flat =
        statement.kind == StatementKind::kAssign || statement.kind == StatementKind::kEvaluate;
    const bool writes_parameter = statement.target && ir::root_variable(statement.target) != nullptr;
    is_simple = is_simple && (is_last_return || (is_flat && !writes_parameter));
    ir::for_each_node(statement, [&](const ExprPtr& node) {
      const bool needs_object = node->kind == ExprKind::kAddressOf || node->kind == ExprKind::kMove;
      const ir::Variable* root = needs_object ? ir::root_variable(node->operands[0]) : nullptr;
      is_simple = is_simple && (root == nullptr || root->storage == ir::Storage::kGlobal);
    });
  });
  return is_simple && !callee.body.empty() && callee.body.size() <= 3;
}

}  // namespace

ExprPtr Body::object_address(const Expr* object) {
  const bool is_pointer = object->getType()->isPointerType() && object->isPRValue();
  return is_pointer ? operand(object) : ir::address_of(as_place(operand(object)));
}

std::vector<ExprPtr> Body::pass(const ir::Function& callee, Arguments arguments, bool has_object) {
  const std::size_t skipped = callee.is_constructor ? 1 : 0;
  std::vector<ExprPtr> passed;
  for (const Expr* argument : arguments) {
    const std::size_t index = passed.size() + skipped;
    const ir::Variable* parameter = index < callee.parameters.size() ? callee.parameters[index] : nullptr;
    if (has_object && passed.empty()) {
      passed.push_back(object_address(argument));
    } else if (parameter != nullptr && parameter->is_reference && is_inserter(argument->getType()) &&
               ir::is_vector(parameter->type->element)) {
      const auto* made = dyn_cast<CallExpr>(argument->IgnoreImplicit());
      const bool is_written_out =
          made != nullptr && made->getNumArgs() == 1 && type(made->getArg(0)) == parameter->type->element;
      if (!is_written_out)
        refuse(argument, "an inserter that is made elsewhere",
               "write std::back_inserter(vector) in the call");
      passed.push_back(is_written_out ? address(made->getArg(0)) : ir::zero(parameter->type));
    } else if (parameter != nullptr && parameter->is_reference) {
      passed.push_back(address(argument, parameter->name));
    } else {
      ExprPtr given = load(operand(argument));
      // The adjoint of an object with pointers in it is set up beside the object.
      const bool needs_object = !ir::is_pointer(given->type) && ir::holds_real_pointers(given->type);
      if (needs_object && parameter != nullptr && !ir::is_place(given))
        given = ir::moved(as_place(given, parameter->name));
      passed.push_back(given);
    }
  }
  return passed;
}

std::string Body::pattern_for(const CallSite& site, const FunctionDecl* decl, const ir::Function& callee,
                              const std::vector<ExprPtr>& arguments, bool is_qualified) {
  const auto* op = dyn_cast<CXXOperatorCallExpr>(site.expr);
  const bool is_operator = op != nullptr && decl == site.callee;
  std::vector<std::string> operands;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (i < site.arguments.size() && site.arguments[i]->isDefaultArgument() && decl == site.callee) break;
    const ir::Variable* parameter = i < callee.parameters.size() ? callee.parameters[i] : nullptr;
    const bool by_reference = parameter != nullptr && parameter->is_reference;
    const bool is_tight = is_operator && (i == 0 || op->isInfixBinaryOp());
    operands.push_back(ir::hole(by_reference ? (is_tight ? Hole::kTightPointee : Hole::kPointee)
                                             : (is_tight ? Hole::kTightValue : Hole::kValue),
                                i));
    if (by_reference && parameter->is_rvalue_reference)
      operands.back() = "std::move(" + operands.back() + ')';
    if (by_reference && i < site.arguments.size() && is_inserter(site.arguments[i]->getType()) &&
        ir::is_vector(parameter->type->element)) {
      operands.back() = "std::back_inserter(" + operands.back() + ')';
    }
    // A vector's methods take iterators, which the IR has turned into pointers.
    if (site.has_object && i > 0 && i < site.arguments.size() &&
        ir::is_vector(callee.parameters[0]->type->element) &&
        library_class(site.arguments[i]->getType()) == "__normal_iterator" &&
        i <= (site.name == "erase" ? 2U : 1U) && site.name != "assign") {
      const std::string self = ir::hole(Hole::kMember, 0);
      operands.back() =
          ir::concat(self, "begin() + (", ir::hole(by_reference ? Hole::kTightPointee : Hole::kTightValue, i),
                     " - ", self, "data())");
    }
  }
  if (is_operator) return operator_pattern(op, operands);

  const Expr* written = site.expr->getCallee()->IgnoreParenImpCasts();
  std::string name = name_of(decl);
  if (const auto* conversion = dyn_cast<CXXConversionDecl>(decl)) {
    name = "operator " + unit_.spelling.type(conversion->getConversionType());
  } else if (site.has_object && is_qualified) {
    name = unit_.spelling.name(cast<CXXMethodDecl>(decl)->getParent()) + "::" + name;
  } else if (!site.has_object) {
    const bool by_arguments =
        decl == site.callee && site.expr->usesADL() && unit_.spelling.is_unclaimed(decl->getDeclName());
    if (!by_arguments && decl->getFriendObjectKind() == Decl::FOK_None) name = unit_.spelling.name(decl);
  }
  const auto* plain = dyn_cast<DeclRefExpr>(written);
  // <cmath> brings C's functions into std, beside the overloads that the rules' formulas rely on.
  if (plain != nullptr && decl == site.callee && !in_namespace(decl, "std") &&
      in_namespace(plain->getFoundDecl(), "std"))
    name = "std::" + name_of(decl);
  const auto* dotted = dyn_cast<MemberExpr>(written);
  std::size_t explicit_count = plain != nullptr    ? plain->getNumTemplateArgs()
                               : dotted != nullptr ? dotted->getNumTemplateArgs()
                                                   : 0;
  if (const TemplateArgumentList* all = decl->getTemplateSpecializationArgs()) {
    if (decl != site.callee) explicit_count = all->size();
    if (explicit_count > 0) name += unit_.spelling.arguments(all->asArray().take_front(explicit_count));
  }
  std::string pattern = (site.has_object ? ir::hole(Hole::kMember, 0) : "") + ir::escape_pattern(name) + '(';
  for (std::size_t i = site.has_object ? 1 : 0; i < operands.size(); ++i) {
    pattern += operands[i] + (i + 1 < operands.size() ? ", " : "");
  }
  pattern += ')';
  return pattern;
}

// Accessors and the runtime's one-line wrappers would otherwise each become a pair of functions.
std::optional<ExprPtr> Body::inline_call(const ir::Function& callee, const std::vector<ExprPtr>& arguments) {
  const bool is_accessor = ir::is_pointer(callee.result) && ir::reaches_reals(callee.result);
  const bool is_wrapper = callee.scope == "ad";
  if (!callee.is_transparent() || !(is_accessor || is_wrapper) || !can_be_copied(callee)) return std::nullopt;
  const ir::Rewrite substitute = [&](const ExprPtr& node) -> ExprPtr {
    const auto found = llvm::find(callee.parameters, node->variable);
    if (node->variable == nullptr || found == callee.parameters.end()) return nullptr;
    const ExprPtr& argument = arguments[found - callee.parameters.begin()];
    return argument->kind == ExprKind::kMove ? argument->operands[0] : argument;
  };
  ExprPtr result = nothing();
  for (ir::Statement statement : callee.body) {
    ir::rewrite(statement, substitute);
    statement.origin = origin_;
    if (statement.kind != StatementKind::kReturn) {
      emit(std::move(statement));
    } else if (statement.value) {
      result = statement.value;
    }
  }
  return result;
}

ExprPtr Body::direct_call(const CallSite& site, const FunctionDecl* callee, std::vector<ExprPtr> arguments,
                          bool is_qualified) {
  const ir::Function* function = unit_.function(callee);
  ExprPtr result;
  if (const std::optional<ExprPtr> inlined = inline_call(*function, arguments)) {
    result = *inlined;
  } else {
    const bool takes_callable = llvm::any_of(site.arguments, [&](const Expr* argument) {
      const QualType given = argument->getType();
      return given->isFunctionPointerType() || given->isFunctionType() ||
             library_class(given) == "function" ||
             (given->isRecordType() && !type(argument)->call_operators.empty());
    });
    const bool prints = !site.arguments.empty() && is_printing(callee, site.arguments[0]);
    if (!function->has_body && (takes_callable || prints)) {
      ir::Function* variant = module_.add(*function);
      // What a function does with a callable that has effects is more than its mark promises.
      const auto has_effects = [&](const Expr* argument) {
        return llvm::any_of(type(argument)->call_operators, [](auto* call) { return !call->is_pure; });
      };
      variant->is_constant = (variant->is_constant && llvm::none_of(site.arguments, has_effects)) || prints;
      variant->touches_globals = variant->touches_globals || !prints;
      variant->is_pure = variant->is_cheap = false;
      function = variant;
    }
    result = ir::make(
        {.kind = ExprKind::kCall,
         .type = function->result,
         .operands = arguments,
         .text = function->is_generated ? "" : pattern_for(site, callee, *function, arguments, is_qualified),
         .callee = function,
         .where = encode(site.expr->getExprLoc())});
  }
  if (const std::optional<std::size_t> returned = unit_.returned_parameter(function)) {
    hoist(result);
    return ir::deref(arguments[*returned]);
  }
  return function->returns_reference ? ir::deref(hoist(result)) : result;
}

// Emits `if (tests[0]) target 0; else if ... else throw`, and returns the result.
ExprPtr Body::choose_callee(const CallSite& site, const std::vector<ExprPtr>& tests,
                            const std::function<ExprPtr(std::size_t)>& lower) {
  const bool by_address = site.expr->isGLValue();
  const ir::Type* held =
      by_address ? ir::pointer_to(type(site.expr), site.expr->getType().isConstQualified()) : type(site.expr);
  const ir::Variable* result = ir::is_void(held) ? nullptr : module_.temporary("called", held);
  if (result != nullptr) emit(ir::declare(result, ir::zero(held)));
  const std::string where = decl_->getQualifiedNameAsString();
  ir::Block chain = capture([&] {
    emit(ir::evaluate(unknown({.name = "unknown_target", .is_constant = true},
                              "ad::unknown_target(\"" + ir::escape_pattern(where) + "\")", {})));
  });
  for (std::size_t i = tests.size(); i-- > 0;) {
    ir::Block taken = capture([&] {
      const ExprPtr returned = lower(i);
      if (result == nullptr) {
        hoist(returned);
      } else {
        emit(ir::assign(ir::use(result), by_address ? ir::address_of(as_place(hoist(returned))) : returned));
      }
    });
    chain = capture([&] { emit(ir::branch(tests[i], std::move(taken), std::move(chain))); });
  }
  ir::append(*block_, std::move(chain));
  if (result == nullptr) return nothing();
  return by_address ? ir::deref(ir::use(result)) : ir::moved(ir::use(result));
}

ExprPtr Body::virtual_call(const CallSite& site) {
  const auto* method = cast<CXXMethodDecl>(site.callee);
  const std::vector<const CXXRecordDecl*> classes = unit_.classes_derived_from(method->getParent());
  const ir::Function* declared = unit_.function(method);
  const std::vector<ExprPtr> arguments = pass(*declared, site.arguments, true);
  if (classes.empty()) return direct_call(site, method, arguments, false);
  std::vector<ExprPtr> tests;
  tests.reserve(classes.size());
  for (const CXXRecordDecl* record : classes) {
    tests.push_back(unknown({.name = "is_" + ir::snake_case(name_of(record)),
                             .result = ir::bool_type(),
                             .is_pure = true,
                             .is_constant = true},
                            "ad::has_type<" + ir::escape_pattern(unit_.spelling.name(record)) + ">(" +
                                ir::hole(Hole::kPointee, 0) + ')',
                            {arguments[0]}));
  }
  return choose_callee(site, tests, [&](std::size_t i) {
    const CXXMethodDecl* target = method->getCorrespondingMethodInClass(classes[i]);
    std::vector<ExprPtr> passed = arguments;
    const ir::Type* object =
        ir::pointer_to(unit_.type(type_of(target->getParent())), arguments[0]->type->const_element);
    if (object != passed[0]->type) passed[0] = ir::cast("static_cast", object, passed[0]);
    return direct_call(site, target, std::move(passed), true);
  });
}

ExprPtr Body::pointer_call(const CallSite& site) {
  const QualType pointer_type = site.expr->getCallee()->getType();
  if (!pointer_type->isFunctionPointerType() || !pointer_type->getPointeeType()->isFunctionProtoType()) {
    return as_text(site.expr, "this call", "call the function by its name");
  }
  const auto* signature = pointer_type->getPointeeType()->castAs<FunctionProtoType>();
  ir::Function description{.name = "called",
                           .display = "a call through a pointer",
                           .result = unit_.type(signature->getReturnType()),
                           .returns_reference = signature->getReturnType()->isReferenceType(),
                           .touches_globals = true,
                           .obstacle = "no function that it may point to is visible",
                           .advice = "call the function by its name, or pass a lambda to a template"};
  for (const QualType parameter : signature->param_types()) {
    description.parameters.push_back(unit_.variable("argument", parameter, ir::Storage::kParameter));
  }
  const ExprPtr pointer = operand(site.expr->getCallee());
  std::vector<ExprPtr> arguments = pass(description, site.arguments, false);
  const std::vector<const FunctionDecl*> targets = unit_.pointer_targets(pointer_type->getPointeeType());
  const bool may_matter = ir::reaches_reals(description.result) ||
                          llvm::any_of(arguments, [](auto& a) { return ir::reaches_reals(a->type); });
  if (targets.empty() || !may_matter) {
    const std::string pattern = ir::hole(Hole::kTightValue, arguments.size()) +
                                ir::call_pattern("", description, 0, arguments.size());
    arguments.push_back(pointer);
    const bool returns_reference = description.returns_reference;
    const ExprPtr result =
        located(unknown(std::move(description), pattern, std::move(arguments)), site.expr->getExprLoc());
    return returns_reference ? ir::deref(hoist(result)) : result;
  }
  const auto closure_of = [&](const FunctionDecl* target) -> ExprPtr {
    const auto* method = dyn_cast<CXXMethodDecl>(target);
    return method != nullptr && method->getParent()->isLambda()
               ? construct(unit_.type(type_of(method->getParent())), {})
               : nullptr;
  };
  std::vector<ExprPtr> tests;
  for (const FunctionDecl* target : targets) {
    const DeclRefExpr reference(unit_.ast, const_cast<FunctionDecl*>(target), false, target->getType(),
                                VK_LValue, target->getLocation());
    const ExprPtr closure = closure_of(target);
    if (closure) unit_.function(target);
    tests.push_back(ir::compare(
        "==", pointer, closure ? ir::cast("static_cast", pointer->type, closure) : name(&reference)));
  }
  return choose_callee(site, tests, [&](std::size_t i) {
    std::vector<ExprPtr> passed = arguments;
    if (const ExprPtr closure = closure_of(targets[i]))
      passed.insert(passed.begin(), ir::address_of(closure));
    return direct_call(site, targets[i], std::move(passed), true);
  });
}

ExprPtr Body::call(const CallExpr* source) {
  CallSite site{source, source->getDirectCallee(), {source->arg_begin(), source->arg_end()}, false, ""};
  if (site.callee == nullptr) return pointer_call(site);
  site.name = name_of(site.callee);
  const auto* method = dyn_cast<CXXMethodDecl>(site.callee);
  const auto* dotted = dyn_cast<CXXMemberCallExpr>(source);
  site.has_object = method != nullptr && method->isImplicitObjectMemberFunction();
  if (dotted != nullptr && site.has_object)
    site.arguments.insert(site.arguments.begin(), dotted->getImplicitObjectArgument());

  if (site.has_object && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()) &&
      is_memberwise(method) && !site.arguments[0]->getType()->isPointerType() &&
      library_class(site.arguments[0]->getType()) != "tuple") {
    const auto assigned = [&] {
      const ExprPtr given = load(value(site.arguments[1]));
      if (method->isMoveAssignmentOperator()) return ir::moved(given);
      return given->kind == ExprKind::kMove ? given->operands[0] : given;
    };
    return assignment(site.arguments[0], assigned, "=");
  }
  if (isa<CXXConversionDecl>(site.callee) && method->getParent()->isLambda()) {
    return ir::cast("static_cast", type(source), operand(site.arguments[0]));
  }
  if (is_library(site.callee) || (in_system_header(site.callee) && site.name == "take")) {
    if (ExprPtr known = library_call(site)) return known;
  }
  const auto* member = dyn_cast<MemberExpr>(source->getCallee()->IgnoreParens());
  const bool is_qualified = member != nullptr && member->hasQualifier();
  if (site.has_object && method->isVirtual() && !is_qualified && !in_system_header(method)) {
    const CXXMethodDecl* target = method->getDevirtualizedMethod(site.arguments[0], false);
    if (target != method) return virtual_call(site);
  }
  return direct_call(site, site.callee, pass(*unit_.function(site.callee), site.arguments, site.has_object),
                     is_qualified);
}

}  // namespace adtool::frontend
