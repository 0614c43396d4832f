// Lowers the declarations of functions and globals, and decides which bodies are looked into.
#include <llvm/ADT/StringSet.h>

#include "frontend/body.h"
#include "frontend/generated_code.h"
#include "frontend/marks.h"
#include "frontend/models.h"
#include "frontend/nesting.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;

namespace {

// A function of numbers with no rule among these is piecewise constant, or has an integer result.
const llvm::StringSet<> kSteps = {
    "floor", "ceil",   "trunc",  "round",     "rint",        "nearbyint",      "lround",      "llround",
    "lrint", "llrint", "isnan",  "isinf",     "isfinite",    "isnormal",       "signbit",     "fpclassify",
    "ilogb", "logb",   "isless", "isgreater", "islessequal", "isgreaterequal", "isunordered", "isinf_sign"};
const llvm::StringSet<> kCheapMath = {"abs",      "fabs", "min",  "max",  "fmin", "fmax",    "clamp",
                                      "copysign", "fma",  "sqrt", "fdim", "lerp", "midpoint"};
const llvm::StringSet<> kAccessors = {"begin", "end",  "rbegin", "rend", "data",
                                      "front", "back", "at",     "find"};
// Library code that is short and portable enough to differentiate as it stands.
const llvm::StringSet<> kLoweredClasses = {"plus", "minus",   "multiplies", "divides",       "negate",
                                           "less", "greater", "less_equal", "greater_equal", "identity"};
const llvm::StringSet<> kLoweredFunctions = {"make_unique", "make_unique_for_overwrite"};

// Runtime templates that reach a struct's fields through ad::Fields.
const llvm::StringSet<> kFieldWalkers = {"clear", "accumulate", "for_each_leaf", "walk"};

std::string quoted(const NamedDecl* decl) {
  return '\'' + display_name(decl) + '\'';
}

bool is_number(QualType type) {
  return type.getNonReferenceType()->isArithmeticType();
}

bool takes_writable_memory(const ir::Function& function) {
  return llvm::any_of(function.parameters, [](const ir::Variable* parameter) {
    return ir::is_pointer(parameter->type) && !parameter->type->const_element;
  });
}

bool is_iterator_class(QualType type) {
  return library_class(type) == "__normal_iterator" || library_class(type) == "__wrap_iter" ||
         library_class(type) == "reverse_iterator";
}

// What a library says about its objects without handing out a number that is inside them.
bool is_question(const FunctionDecl* decl) {
  static const llvm::StringSet<> names = {"operator==", "operator!=",  "operator<", "operator>", "operator<=",
                                          "operator>=", "operator<=>", "capacity",  "size_bytes"};
  return is_library(decl) && names.contains(name_of(decl));
}

bool is_in_step_table(llvm::StringRef name) {
  name.consume_front("__builtin_");
  const auto rounds = [&](const char* start) { return name.starts_with(start); };
  if (llvm::any_of(std::array{"__float2int_", "__float2uint_", "__float2ll_", "__double2int_"}, rounds))
    return true;
  return kSteps.contains(name) ||
         ((name.ends_with("f") || name.ends_with("l")) && kSteps.contains(name.drop_back()));
}

// What the declaration alone says about a function whose body is not looked into.
void describe_external(ir::Function& function, const FunctionDecl* decl) {
  const std::string name = name_of(decl);
  const auto* method = dyn_cast<CXXMethodDecl>(decl);
  const bool is_users = !in_system_header(decl) && !is_library(decl);
  const bool promises = decl->hasAttr<ConstAttr>() || decl->hasAttr<PureAttr>();
  if (is_math_function(decl)) {
    function.is_pure = true;
    function.is_constant = function.is_constant || (is_in_step_table(name) && !function.has_rule());
    function.is_cheap = function.is_constant || kCheapMath.contains(name) || decl->param_empty();
  } else if (!is_users) {
    const bool reads_only = !takes_writable_memory(function) && !decl->isNoReturn();
    const bool is_query = decl->isConstexpr() || decl->isOverloadedOperator() || function.has_rule() ||
                          (method != nullptr && method->isConst()) ||
                          (function.is_constant && !ir::is_handle(function.result));
    const bool is_map = method != nullptr && method->getParent()->getName().ends_with("map");
    const bool is_accessor =
        method != nullptr && (kAccessors.contains(name) || (name == "operator[]" && !is_map));
    function.is_pure = promises || is_accessor || (reads_only && is_query && !ir::is_void(function.result));
    function.is_cheap = function.is_pure && function.result->is_trivial && !function.has_rule();
    const llvm::StringRef owner = method != nullptr ? method->getParent()->getName() : "";
    function.is_seeded = is_library(decl) && (owner.ends_with("_engine") || owner.ends_with("_distribution"));
    function.is_constant = function.is_constant || (function.is_pure && is_question(decl));
  } else {
    // A function with a rule is taken at its word: its result depends on its arguments alone.
    function.is_pure = promises || (function.has_rule() && !takes_writable_memory(function) &&
                                    !ir::is_void(function.result));
    function.touches_globals = !promises && !function.has_rule() && !function.is_constant;
  }
  if (function.has_rule()) return;
  const std::string rule = "give it a derivative with AD_RULE(" + decl->getQualifiedNameAsString() + ")";
  if (decl->isVariadic() && decl->hasBody()) {
    function.obstacle = "it takes C's variable arguments";
    function.advice = "pass an array, or make it a variadic template";
  } else if (is_users) {
    function.obstacle = "its body is not visible";
    function.advice = "include its definition, or " + rule;
  } else if (name.starts_with("bind") || name == "mem_fn" || name == "not_fn") {
    function.obstacle = "adtool cannot see into its result";
    function.advice = "write a lambda";
  } else if (method != nullptr || decl->isOverloadedOperator() || name == "get" || name == "visit") {
    function.obstacle = "it is an operation of a library class that adtool does not know";
    function.advice = "keep differentiable values in numbers, structs, arrays and vectors, or " + rule;
  } else {
    function.obstacle = "it is a library function without a rule";
    function.advice = "write it out in arithmetic, or " + rule;
  }
}

bool is_runtime_template(const FunctionDecl* decl) {
  return in_system_header(decl) && in_namespace(decl, "ad") && !is_model(decl) && !isa<CXXMethodDecl>(decl) &&
         decl->isTemplateInstantiation();
}

bool has_users_struct(const ir::Type* type) {
  if (type->element != nullptr) return has_users_struct(type->element);
  if (!ir::is_record(type)) return false;
  if (!type->is_library) return ir::holds_any_reals(type);
  return llvm::any_of(type->fields, [](const ir::Field* field) { return has_users_struct(field->type); });
}

// The parameter that every return statement hands back.
std::optional<std::size_t> find_returned_parameter(const ir::Function& function) {
  if (!function.returns_reference) return std::nullopt;
  const ir::Variable* returned = nullptr;
  bool is_one = true;
  ir::for_each_statement(function.body, [&](const ir::Statement& statement) {
    if (statement.kind != ir::StatementKind::kReturn) return;
    const ir::Variable* variable = statement.value ? statement.value->variable : nullptr;
    is_one = is_one && variable != nullptr && variable->is_reference && (!returned || returned == variable);
    returned = variable;
  });
  const auto found = llvm::find(function.parameters, returned);
  if (!is_one || found == function.parameters.end()) return std::nullopt;
  return found - function.parameters.begin();
}

// A returned pointer would need a shadow pointer, which does not survive a change of its vector's length.
std::optional<std::size_t> return_position(ir::Function& function, const ir::Type* position) {
  if (!ir::is_pointer(function.result) || function.returns_reference || function.body.empty())
    return std::nullopt;
  int returns = 0;
  ir::for_each_statement(function.body, [&](const ir::Statement& each) {
    returns += each.kind == ir::StatementKind::kReturn ? 1 : 0;
  });
  ir::Statement& last = function.body.back();
  if (returns != 1 || last.kind != ir::StatementKind::kReturn || last.value->kind != ir::ExprKind::kBinary)
    return std::nullopt;
  const ir::ExprPtr sum = last.value;
  const auto origin = llvm::find(function.parameters, sum->operands[0]->variable);
  if (origin == function.parameters.end()) return std::nullopt;
  const ir::ExprPtr steps = ir::convert(position, sum->operands[1]);
  last.value = sum->text == "-" ? ir::binary(position, "-", ir::integer(0), steps) : steps;
  function.result = position;
  return origin - function.parameters.begin();
}

void describe_for_device(ir::Function& function, const FunctionDecl* decl) {
  const ASTContext& ast = decl->getASTContext();
  if (decl->hasAttr<CUDAGlobalAttr>()) {
    constexpr int kLargestBlock = 1024;
    const auto* bounds = decl->getAttr<CUDALaunchBoundsAttr>();
    function.most_threads =
        bounds != nullptr ? bounds->getMaxThreads()->EvaluateKnownConstInt(ast).getExtValue() : kLargestBlock;
  }
  if (!ast.getLangOpts().CUDA || !decl->doesThisDeclarationHaveABody() || in_system_header(decl)) return;
  const SourceManager& sources = ast.getSourceManager();
  function.tests_architecture =
      Lexer::getSourceText(sources.getExpansionRange(decl->getSourceRange()), sources, ast.getLangOpts())
          .contains("__CUDA_ARCH__");
}

std::string readable(const std::string& name, std::size_t position) {
  const std::size_t start = name.starts_with("__") ? name.find_first_not_of('_') : 0;
  return name.empty() || start == std::string::npos ? "argument_" + std::to_string(position + 1)
                                                    : name.substr(start);
}

}  // namespace

bool is_math_function(const FunctionDecl* decl) {
  const bool is_provided = is_library(decl) || (in_system_header(decl) && !is_model(decl));
  if (!is_provided || isa<CXXMethodDecl>(decl) || !is_number(decl->getReturnType())) return false;
  const auto is_input = [](const ParmVarDecl* parameter) {
    const QualType type = parameter->getType();
    return is_number(type) && (!type->isReferenceType() || type->getPointeeType().isConstQualified());
  };
  const auto is_real = [](const ParmVarDecl* p) {
    return p->getType().getNonReferenceType()->isRealFloatingType();
  };
  const std::string name = name_of(decl);
  if (name == "forward" || name == "move" || name == "as_const" || name == "bit_cast") return false;
  const bool is_known =
      name == "min" || name == "max" || name == "clamp" || name == "abs" || is_in_step_table(name);
  if (decl->param_empty()) return decl->getBuiltinID() != 0 && (is_known || decl->hasAttr<ConstAttr>());
  return llvm::all_of(decl->parameters(), is_input) &&
         (is_known || decl->getReturnType()->isRealFloatingType() ||
          llvm::any_of(decl->parameters(), is_real));
}

Unit::Unit(Sema& sema, ir::Module& module, std::vector<const DeclContext*> homes)
    : sema(sema), ast(sema.Context), module(module), spelling(sema, module, std::move(homes)) {}

ir::Function* Unit::declare(const FunctionDecl* decl) {
  const bool is_math = is_math_function(decl);
  const auto as_passed = [&](QualType type) {
    return is_math ? type.getNonReferenceType().getUnqualifiedType() : type;
  };
  const QualType result = as_passed(decl->getReturnType());
  ir::Function* function = module.add(ir::Function{.name = identifier_for(decl),
                                                   .display = quoted(decl),
                                                   .scope = namespace_of(decl),
                                                   .where = encode(decl->getLocation()),
                                                   .result = type(result),
                                                   .returns_reference = result->isReferenceType(),
                                                   .is_constant = has_mark(decl, "ad.const"),

                                                   .is_in_place = has_mark(decl, "ad.in_place"),
                                                   .is_constructor = isa<CXXConstructorDecl>(decl)});
  describe_for_device(*function, decl);
  if (const auto* method = dyn_cast<CXXMethodDecl>(decl); method != nullptr &&
                                                          name_of(decl).ends_with("data") &&
                                                          ir::is_handle(type(type_of(method->getParent()))))
    function->intrinsic = ir::Intrinsic::kTensorData;
  if (const auto* method = dyn_cast<CXXMethodDecl>(decl); method != nullptr && method->isInstance()) {
    const QualType object = type_of(method->getParent());
    function->parameters.push_back(
        variable("self", ast.getLValueReferenceType(method->isConst() ? object.withConst() : object),
                 ir::Storage::kParameter));
    if (method->getParent()->isLambda()) {
      function->name = ir::snake_case(type(object)->name);
      function->display = "a lambda";
    }
  }
  for (const ParmVarDecl* source : decl->parameters()) {
    ir::Variable* parameter = variable(readable(name_of(source), function->parameters.size()),
                                       as_passed(source->getType()), ir::Storage::kParameter);
    parameter->where = encode(source->getLocation());
    parameter->is_users = true;
    parameter->is_constant = is_const_parameter(decl, source->getFunctionScopeIndex());
    function->parameters.push_back(parameter);
  }
  return function;
}

const FunctionDecl* Unit::definition_to_lower(const FunctionDecl* decl) {
  const auto* method = dyn_cast<CXXMethodDecl>(decl);
  if (is_library(decl)) {
    const bool is_lowered = in_namespace(decl, "std") &&
                            (method != nullptr ? kLoweredClasses.contains(method->getParent()->getName())
                                               : kLoweredFunctions.contains(name_of(decl)));
    if (!is_lowered) return find_model(sema, decl);
  }
  const bool is_runtime = in_system_header(decl) && in_namespace(decl, "ad") && !is_model(decl);
  const bool is_closed =
      method != nullptr && !method->getParent()->isLambda() && !is_simplified(method->getParent());
  if (decl->isVariadic() || (is_runtime && (is_closed || has_mark(decl, "ad.const")))) return nullptr;
  if (!decl->hasBody() && decl->isImplicitlyInstantiable()) {
    sema.InstantiateFunctionDefinition(decl->getLocation(), const_cast<FunctionDecl*>(decl), true);
  }
  const FunctionDecl* definition = nullptr;
  return decl->hasBody(definition) && definition->getBody() != nullptr ? definition : nullptr;
}

const ir::Function* Unit::function(const FunctionDecl* decl) {
  if (const auto found = functions_.find(decl->getCanonicalDecl()); found != functions_.end()) {
    return found->second;
  }
  const Level level(Level::Of::kCalls, decl->getLocation());
  const FunctionDecl* definition = is_math_function(decl) ? nullptr : definition_to_lower(decl);
  ir::Function* function = declare(definition != nullptr ? definition : decl);
  functions_[decl->getCanonicalDecl()] = function;
  if (definition != nullptr && definition->getCanonicalDecl() != decl->getCanonicalDecl()) {
    function->name = identifier_for(decl);
    function->display = quoted(decl);
  }
  function->is_checkpointed = llvm::any_of(decl->redecls(), [](const FunctionDecl* each) {
    return llvm::any_of(each->attrs(), is_checkpoint_mark);
  });
  attach_rules(*function, decl);
  if (definition == nullptr || (function->has_rule() && in_system_header(decl))) {
    describe_external(*function, decl);
    text_flow.note_external(*function, decl);
    return function;
  }
  const auto* method = dyn_cast<CXXMethodDecl>(decl);
  const bool is_hidden =
      method != nullptr && (method->getParent()->isLambda() || decl->getAccess() != AS_public);
  // The output has its own type for a closure or a local class, which only a template's parameters can take.
  const bool returns_local = ir::has_generated_part(function->result);
  // A lambda that the model's own function puts behind another type would not be the output's closure, and
  // the output has pointers for iterators.
  const auto differs = [&](QualType given) {
    return may_hide_lambda(given) || (!is_library(decl) && is_iterator_class(given));
  };
  const bool has_other_types =
      differs(decl->getReturnType()) ||
      (method != nullptr && may_hide_lambda(type_of(method->getParent()))) ||
      llvm::any_of(decl->parameters(), [&](auto* parameter) { return differs(parameter->getType()); });
  if (is_hidden || returns_local || is_redefined(decl) ||
      (has_other_types && !llvm::is_contained(entries, decl->getCanonicalDecl())) || is_model(decl) ||
      function->is_constructor) {
    function->is_generated = true;
    function->name = module.claim_name(function->name);
    function->scope = module.home;
  }
  if (method != nullptr && method->getParent()->isLambda()) {
    types_.at(type_of(method->getParent()).getCanonicalType().getTypePtr())
        ->call_operators.push_back(function);
  }
  define(*function, definition);
  if (is_runtime_template(decl)) close_if_it_walks_fields(*function, decl);
  return function;
}

// ad::Fields is specialised in the output. Until then such a body does nothing with the user's struct, so it
// must be called and not looked into.
void Unit::close_if_it_walks_fields(ir::Function& function, const FunctionDecl* decl) {
  bool walks = kFieldWalkers.contains(name_of(decl)) &&
               llvm::any_of(function.parameters,
                            [](const ir::Variable* parameter) { return has_users_struct(parameter->type); });
  for (const ir::Statement& statement : function.body) {
    ir::for_each_node(
        statement, [&](const ir::ExprPtr& node) { walks = walks || field_walkers_.contains(node->callee); });
  }
  if (!walks || has_mark(decl, "ad.rule")) return;
  field_walkers_.insert(&function);
  function = *declare(decl);
  describe_external(function, decl);
  function.is_pure = function.is_cheap = false;
  function.obstacle = "it walks the fields of a struct";
  function.advice = "name the fields one by one";
}

const ir::Function* Unit::builder(const CXXConstructorDecl* constructor) {
  const FunctionDecl* definition = definition_to_lower(constructor);
  if (definition == nullptr) return function(constructor);
  if (const auto found = builders_.find(definition); found != builders_.end()) return found->second;
  ir::Function* built = builders_[definition] = declare(definition);
  built->is_constructor = false;
  built->is_generated = true;
  built->name = module.claim_name(ir::snake_case(name_of(constructor->getParent())) + "_build");
  built->scope = module.home;
  define(*built, definition);
  return built;
}

void Unit::define(ir::Function& function, const FunctionDecl* definition) {
  function.has_body = true;
  Body(*this, function, definition).lower();
  ir::classify(function);
  if (const auto origin =
          is_model(definition) ? return_position(function, type(ast.getPointerDiffType())) : std::nullopt)
    result_origins_[&function] = *origin;
  const std::optional<std::size_t> returned = find_returned_parameter(function);
  bool is_recursive = false;
  for (const ir::Statement& statement : function.body) {
    ir::for_each_node(statement, [&](const ir::ExprPtr& node) { is_recursive |= node->callee == &function; });
  }
  if (!returned || is_recursive || function.has_rule()) return;
  returned_parameters_[&function] = *returned;
  function.result = ir::void_type();
  function.returns_reference = false;
  ir::for_each_block(function.body, [](ir::Block& block) {
    for (ir::Statement& statement : block) {
      if (statement.kind == ir::StatementKind::kReturn) statement.value = nullptr;
    }
  });
  if (function.body.back().kind == ir::StatementKind::kReturn) function.body.pop_back();
}

std::optional<std::size_t> Unit::returned_parameter(const ir::Function* function) const {
  const auto found = returned_parameters_.find(function);
  return found == returned_parameters_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::size_t> Unit::result_origin(const ir::Function* function) const {
  const auto found = result_origins_.find(function);
  return found == result_origins_.end() ? std::nullopt : std::optional(found->second);
}

void Unit::finish() {
  while (!put_off_.empty()) {
    const auto [function, definition] = put_off_.back();
    put_off_.pop_back();
    define(*function, definition);
  }
  text_flow.settle();
}

const ir::Variable* Unit::global(const VarDecl* decl) {
  const ir::Variable*& known = globals_[decl->getCanonicalDecl()];
  if (known == nullptr) {
    // A static local is reached through the function that hands it out.
    const auto* owner = decl->isStaticLocal() ? dyn_cast<FunctionDecl>(decl->getDeclContext()) : nullptr;
    std::string name = owner != nullptr ? spelling.name(owner) + "()" : spelling.name(decl);
    if (owner != nullptr && owner->getReturnType()->isPointerType())
      name = "ad::detail::array_at<" + std::to_string(type(decl->getType())->length) + ">(" + name + ')';
    ir::Variable* added =
        variable(std::move(name), decl->getMostRecentDecl()->getType(), ir::Storage::kGlobal);
    added->where = encode(decl->getLocation());
    added->is_static = owner != nullptr ? !owner->isExternallyVisible() : !decl->isExternallyVisible();
    // Without relocatable device code, each source file has its own.
    added->is_static =
        added->is_static || decl->hasAttr<CUDADeviceAttr>() || decl->hasAttr<CUDAConstantAttr>();
    added->is_shared = decl->hasAttr<CUDASharedAttr>();
    if (const ArrayType* dynamic = added->is_shared ? ast.getAsIncompleteArrayType(decl->getType()) : nullptr)
      added->type =
          module.add(ir::Type{.kind = ir::TypeKind::kArray, .element = type(dynamic->getElementType())});
    if (const APValue* value =
            decl->isUsableInConstantExpressions(ast) && decl->hasInit() ? decl->evaluateValue() : nullptr;
        value != nullptr && value->isInt())
      added->value = value->getInt().tryExtValue();
    if (is_private_to_output(decl) && !added->is_const) {
      module.refuse({added->where,
                     "cannot differentiate generated code that keeps a derivative in a global",
                     {{added->where, "let the original function take that memory as an argument"}}});
    }
    module.has_file_state =
        module.has_file_state || (added->is_static && !added->is_const && !added->is_reference &&
                                  !added->is_shared && !in_system_header(decl));
    known = added;
  }
  return known;
}

}  // namespace adtool::frontend
