// Lowers calls of a function that is known by name.
#include <utility>

#include "adtool/ir/text.h"
#include "frontend/body.h"
#include "frontend/copies.h"
#include "frontend/marks.h"
#include "frontend/models.h"
#include "frontend/static_locals.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;
using ir::Hole;
using ir::StatementKind;

namespace {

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

std::size_t count_written(llvm::ArrayRef<const Expr*> arguments, const std::vector<ExprPtr>& lowered) {
  const auto is_temporary = [](const ExprPtr& node) {
    return node->variable != nullptr && node->variable->is_temporary;
  };
  std::size_t count = lowered.size();
  while (count > 0 && count <= arguments.size() && arguments[count - 1]->isDefaultArgument() &&
         !ir::any_node(lowered[count - 1], is_temporary))
    --count;
  return count;
}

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
      if (given->type->wrapper == "std::span" && ir::is_place(given) && ir::reaches_reals(given->type) &&
          !(given->variable != nullptr && (given->variable->is_const || given->variable->is_temporary))) {
        const auto [first, count] = elements(given);
        given = construct(given->type, {first, count}, given->type->fields);
      }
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
  const std::size_t count = decl == site.callee ? count_written(site.arguments, arguments) : arguments.size();
  for (std::size_t i = 0; i < count; ++i) {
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
  const bool gives_iterator =
      site.has_object && is_library(decl) && library_class(decl->getReturnType()) == "__normal_iterator";
  return gives_iterator && !ir::is_vector(callee.parameters[0]->type->element)
             ? "std::to_address(" + pattern + ')'
             : pattern;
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
    const TextFlow::Sink sink = TextFlow::sink_of(callee, site.arguments);
    const bool prints = sink != TextFlow::Sink::kNone && !function->is_constant;
    if (!function->has_body && (takes_callable || prints)) {
      ir::Function* variant = module_.add(*function);
      // What a function does with a callable that has effects is more than its mark promises.
      const auto has_effects = [&](const Expr* argument) {
        return library_class(argument->getType()) == "function" ||
               llvm::any_of(type(argument)->call_operators, [](auto* call) { return !call->is_pure; });
      };
      variant->is_constant = (variant->is_constant && llvm::none_of(site.arguments, has_effects)) || prints;
      variant->touches_globals = variant->touches_globals || !prints;
      variant->is_pure = variant->is_cheap = false;
      if (prints) unit_.text_flow.note_printer(*variant, sink);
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
  if (const std::optional<std::size_t> origin = unit_.result_origin(function);
      origin && discarded_ != site.expr) {
    ir::Expr counted = *result;
    if (!counted.text.empty()) counted.text += " - " + ir::hole(Hole::kTightValue, *origin);
    return ir::offset(arguments[*origin], spill(ir::make(std::move(counted)), "position"));
  }
  if (const std::optional<std::size_t> returned = unit_.returned_parameter(function)) {
    hoist(result);
    return ir::deref(arguments[*returned]);
  }
  return function->returns_reference ? ir::deref(hoist(result)) : result;
}

ExprPtr Body::call(const CallExpr* source) {
  CallSite site{source, source->getDirectCallee(), {source->arg_begin(), source->arg_end()}, false, ""};
  if (site.callee == nullptr) return pointer_call(site);
  site.name = name_of(site.callee);
  if (site.callee->hasAttr<ReturnsTwiceAttr>() || (is_library(site.callee) && site.name.ends_with("setjmp")))
    refuse(source, "a function that calls '" + site.name + "'", "report the failure through a result");
  if (const VarDecl* shared = in_system_header(site.callee) ? nullptr : static_handed_out(site.callee);
      shared != nullptr && !unit_.may_hide_lambda(shared->getType()) &&
      !ir::has_generated_part(unit_.type(shared->getType()))) {
    const ExprPtr place = ir::named(unit_.global(shared));
    return source->isGLValue() ? place : elements(place).first;
  }
  const auto* method = dyn_cast<CXXMethodDecl>(site.callee);
  const auto* dotted = dyn_cast<CXXMemberCallExpr>(source);
  site.has_object = method != nullptr && method->isImplicitObjectMemberFunction();
  if (dotted != nullptr && site.has_object)
    site.arguments.insert(site.arguments.begin(), dotted->getImplicitObjectArgument());

  if (site.has_object && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator()) &&
      is_memberwise(method) && !site.arguments[0]->getType()->isPointerType() &&
      library_class(site.arguments[0]->getType()) != "tuple") {
    const auto assigned = [&] {
      const ExprPtr given = sliced(load(value(site.arguments[1])));
      if (method->isMoveAssignmentOperator()) return ir::moved(given);
      return given->kind == ExprKind::kMove ? given->operands[0] : given;
    };
    return assignment(site.arguments[0], assigned, "=");
  }
  if (isa<CXXConversionDecl>(site.callee) && method->getParent()->isLambda()) {
    return ir::cast("static_cast", type(source), operand(site.arguments[0]));
  }
  if (is_library(site.callee)) {
    if (ExprPtr known = library_call(site)) return known;
  } else if (in_system_header(site.callee)) {
    if (ExprPtr known = runtime_operation(site)) return known;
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
