// Lowers CUDA's types: the thread's coordinates, dim3, the vectors, and the 16-bit numbers. Arithmetic on
// those becomes float arithmetic between conversions, which rounds the same.
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;

namespace {

using Operands = std::vector<ExprPtr>;

bool is_pair(const ir::Type* type) {
  return type->name == "__half2" || type->name == "__nv_bfloat162";
}

bool has_narrow(const ir::Type* type) {
  return ir::is_narrow(type) || is_pair(type);
}

ExprPtr as(const ir::Type* type, ExprPtr value) {
  return value->type == type ? value : ir::cast("static_cast", type, std::move(value));
}

// Applies `compute`, in float, to numbers or to each component of vectors. A number stands for all
// components.
ExprPtr componentwise(const ir::Type* result, const Operands& operands,
                      const std::function<ExprPtr(const Operands&)>& compute) {
  Operands components;
  for (std::size_t i = 0; i < std::max<std::size_t>(result->fields.size(), 1); ++i) {
    Operands parts;
    for (const ExprPtr& each : operands) {
      parts.push_back(
          as(ir::float_type(), ir::is_record(each->type) ? ir::member(each, each->type->fields[i]) : each));
    }
    components.push_back(as(ir::is_record(result) ? result->fields[i]->type : result, compute(parts)));
  }
  return ir::is_record(result) ? construct(result, std::move(components), result->fields) : components[0];
}

ExprPtr arithmetic(const ir::Type* result, const std::string& op, const Operands& operands) {
  return componentwise(result, operands, [&](const Operands& of) {
    if (of.size() == 1) return op == "-" ? ir::unary(op, of[0]) : of[0];
    return result == ir::bool_type() ? ir::compare(op, of[0], of[1])
                                     : ir::binary(ir::float_type(), op, of[0], of[1]);
  });
}

}  // namespace

bool Unit::lower_cuda_class(ir::Type& lowered, const CXXRecordDecl* record) {
  if (!ast.getLangOpts().CUDA || !in_system_header(record)) return false;
  // The toolkit gives each struct a typedef of the same name, which is no ambiguity.
  if (lowered.spelling == "::" + lowered.name) lowered.spelling = lowered.name;
  const bool is_number = lowered.name == "__half" || lowered.name == "__nv_bfloat16";
  if (!is_number && !is_pair(&lowered) && lowered.name != "dim3") return false;
  lowered.kind = is_number ? ir::TypeKind::kReal : ir::TypeKind::kRecord;
  lowered.is_trivial = true;
  if (is_number) return true;
  for (const FieldDecl* decl : record->fields())
    fields_[decl] = module.add_field(lowered, {.name = name_of(decl), .type = type(decl->getType())});
  return true;
}

const ir::Variable* Unit::coordinate(const std::string& name) {
  const ir::Variable*& known = coordinates_[name];
  if (known == nullptr) {
    known = module.add(ir::Variable{
        .name = name, .type = type(ast.UnsignedIntTy), .storage = ir::Storage::kGlobal, .is_const = true});
  }
  return known;
}

ExprPtr Body::cuda_expression(const Expr* source) {
  if (const auto* pseudo = dyn_cast<PseudoObjectExpr>(source)) {
    const auto* property = dyn_cast<MSPropertyRefExpr>(pseudo->getSyntacticForm());
    if (property == nullptr) return nullptr;
    llvm::StringRef owner = cast<CXXRecordDecl>(property->getPropertyDecl()->getDeclContext())->getName();
    if (!owner.consume_front("__cuda_builtin_")) return nullptr;
    return ir::use(unit_.coordinate(owner.drop_back(2).str() + '.' + name_of(property->getPropertyDecl())));
  }
  if (const auto* launched = dyn_cast<CUDAKernelCallExpr>(source)) return launch(launched);
  if (const auto* built = dyn_cast<CXXConstructExpr>(source)) return cuda_construction(built);
  if (const auto* converted = dyn_cast<CastExpr>(source)) return pointer_cast(converted);
  const auto* called = dyn_cast<CallExpr>(source);
  const FunctionDecl* callee = called != nullptr ? called->getDirectCallee() : nullptr;
  if (callee == nullptr || !is_library(callee)) return nullptr;
  if (const auto* op = dyn_cast<CXXOperatorCallExpr>(called)) return narrow_operator(op);
  if (const auto* method = dyn_cast<CXXMemberCallExpr>(called)) {
    const Expr* object = method->getImplicitObjectArgument();
    return isa<CXXConversionDecl>(callee) && ir::is_narrow(type(object)) &&
                   source->getType()->isArithmeticType()
               ? as(type(source), operand(object))
               : nullptr;
  }
  const std::string name = name_of(callee);
  if (name.starts_with("cuda")) return host_call(called, name);
  if (ExprPtr known = device_call(called, name)) return known;
  return narrow_call(called, name);
}

ExprPtr Body::cuda_construction(const CXXConstructExpr* source) {
  const ir::Type* made = type(source);
  if (!has_narrow(made) && !(made->name == "dim3" && ir::is_record(made))) return nullptr;
  if (source->getNumArgs() == 0) return ir::is_narrow(made) ? as(made, ir::integer(0)) : ir::zero(made);
  if (type(source->getArg(0)) == made) return operand(source->getArg(0));
  if (ir::is_record(type(source->getArg(0)))) return nullptr;
  Operands operands;
  std::string pattern;
  for (const Expr* argument : source->arguments()) {
    if (!argument->isDefaultArgument())
      pattern += (operands.empty() ? "" : ", ") + ir::hole(ir::Hole::kValue, operands.size());
    operands.push_back(load(operand(argument)));
  }
  if (ir::is_narrow(made)) return as(made, operands[0]);
  return construct(made, std::move(operands), made->fields, is_pair(made) ? "" : '(' + pattern + ')');
}

// Kernels read rows of numbers as vectors, and carve up their dynamic shared memory. The kernel's own check
// refuses a cast that changes the type of number anywhere else.
ExprPtr Body::pointer_cast(const CastExpr* source) {
  const bool is_reference = source->getCastKind() == CK_LValueBitCast;
  if (source->getCastKind() != CK_BitCast && !is_reference) return nullptr;
  const Expr* from = source->getSubExpr();
  const ir::Type* to =
      is_reference ? ir::pointer_to(type(source), source->getType().isConstQualified()) : type(source);
  const ir::Type* given = is_reference ? ir::pointer_to(type(from)) : type(from);
  if (!ir::is_pointer(to) || !ir::is_pointer(given) || ir::is_void(to->element)) return nullptr;
  const auto* method = dyn_cast<CXXMemberCallExpr>(from->IgnoreParenImpCasts());
  if (method != nullptr && name_of(method->getMethodDecl()).ends_with("raw_data") &&
      ir::is_handle(unit_.type(type_of(method->getRecordDecl())))) {
    ir::Expr data = *value(method);
    ir::Function* typed = module_.add(*data.callee);
    data.type = typed->result = to;
    data.callee = typed;
    data.text = "static_cast<" + ir::escape_pattern(ir::spell(to)) + ">(" + data.text + ')';
    return ir::make(std::move(data));
  }
  const bool is_on_device = decl_->hasAttr<CUDAGlobalAttr>() ||
                            (decl_->hasAttr<CUDADeviceAttr>() && !decl_->hasAttr<CUDAHostAttr>());
  const ir::Type* number = ir::number_in(to->element);
  if (ir::is_void(given->element) ||
      (!is_on_device && (number == nullptr || number != ir::number_in(given->element))))
    return nullptr;
  const ExprPtr pointer = located(
      ir::cast("reinterpret_cast", to, is_reference ? address(from) : operand(from)), source->getExprLoc());
  return is_reference ? ir::deref(pointer) : pointer;
}

ExprPtr Body::narrow_operator(const CXXOperatorCallExpr* source) {
  const Expr* left = source->getArg(0);
  if (!has_narrow(type(left))) return nullptr;
  const std::string op = getOperatorSpelling(source->getOperator());
  const auto part = [&](const Expr* argument) {
    const ExprPtr lowered = load(operand(argument));
    return ir::is_record(lowered->type) && lowered->kind != ExprKind::kConstruct ? as_place(lowered)
                                                                                 : lowered;
  };
  if (source->isAssignmentOp()) {
    const ExprPtr right = part(source->getArg(1));
    if (ir::is_record(right->type) && right->type != type(left)) return nullptr;
    const ExprPtr place = as_place(operand(left));
    const std::string inner = op.substr(0, op.size() - 1);
    emit(ir::assign(place,
                    inner.empty() ? as(place->type, right) : arithmetic(place->type, inner, {place, right})));
    return place;
  }
  if (op == "++" || op == "--" || (source->isComparisonOp() && is_pair(type(left)))) return nullptr;
  Operands operands;
  for (const Expr* argument : source->arguments()) operands.push_back(part(argument));
  return arithmetic(type(source), op, operands);
}

// A call of the toolkit's function of floats.
ExprPtr Body::math_call(const Expr* source, const std::string& name, Operands operands) {
  const std::vector<const NamedDecl*> found = unit_.spelling.lookup(unit_.ast.getTranslationUnitDecl(), name);
  const ir::Function* callee = unit_.function(found.at(0)->getAsFunction());
  std::string pattern = ir::call_pattern(name, *callee, 0, operands.size());
  return ir::make({.kind = ExprKind::kCall,
                   .type = callee->result,
                   .operands = std::move(operands),
                   .text = std::move(pattern),
                   .callee = callee,
                   .where = encode(source->getExprLoc())});
}

ExprPtr Body::narrow_call(const CallExpr* source, const std::string& name) {
  const ir::Type* result = type(source);
  const bool makes_vector = name.starts_with("make_") && source->getNumArgs() == result->fields.size() &&
                            !result->is_library && !result->fields.empty();
  if (source->getNumArgs() == 0 ||
      !(makes_vector || has_narrow(result) || has_narrow(type(source->getArg(0)))))
    return nullptr;
  const auto operands = [&] {
    Operands all;
    for (const Expr* argument : source->arguments()) {
      const ExprPtr lowered = load(operand(argument));
      const bool is_whole = ir::is_record(lowered->type) && lowered->kind != ExprKind::kConstruct;
      all.push_back(is_whole ? as_place(lowered) : lowered);
    }
    return all;
  };
  llvm::StringRef stem = name;
  stem.consume_back("_rn");
  if (makes_vector || stem.starts_with("__floats2") || stem.starts_with("__halves2")) {
    Operands parts = operands();
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = as(result->fields[i]->type, parts[i]);
    return construct(result, std::move(parts), result->fields);
  }
  if (stem.starts_with("__low2") || stem.starts_with("__high2")) {
    const ExprPtr pair = operands()[0];
    return arithmetic(result, "+", {ir::member(pair, pair->type->fields[stem.starts_with("__low") ? 0 : 1])});
  }
  static const llvm::StringSet<> conversions = {
      "__half2float",   "__bfloat162float",   "__float2half",         "__float2bfloat16", "__half22float2",
      "__float22half2", "__bfloat1622float2", "__float22bfloat162",   "__float2half2",    "__float2bfloat162",
      "__half2half2",   "__int2half",         "__bfloat162bfloat162", "__int2bfloat16"};
  if (conversions.contains(stem)) return arithmetic(result, "+", operands());

  static const llvm::StringMap<std::string> operators = {
      {"add", "+"}, {"sub", "-"}, {"mul", "*"}, {"div", "/"}, {"neg", "-"}, {"gt", ">"},
      {"lt", "<"},  {"ge", ">="}, {"le", "<="}, {"eq", "=="}, {"ne", "!="}};
  static const llvm::StringMap<std::string> functions = {
      {"fma", "fmaf"},   {"abs", "fabsf"},     {"max", "fmaxf"},  {"min", "fminf"},  {"exp", "expf"},
      {"exp2", "exp2f"}, {"log", "logf"},      {"log2", "log2f"}, {"sqrt", "sqrtf"}, {"rsqrt", "rsqrtf"},
      {"sin", "sinf"},   {"rcp", "__frcp_rn"}, {"cos", "cosf"},   {"tanh", "tanhf"}};
  const bool has_prefix = stem.consume_front("__");
  if (!stem.consume_front("h")) return nullptr;
  if (!stem.consume_front("2") && has_prefix) stem.consume_back("2");
  if (const auto op = operators.find(stem); op != operators.end()) {
    const bool compares = op->second.find_first_of("<>=") != std::string::npos;
    return compares && result != ir::bool_type() ? nullptr : arithmetic(result, op->second, operands());
  }
  const auto function = functions.find(stem);
  if (function == functions.end()) return nullptr;
  return componentwise(result, operands(),
                       [&](const Operands& of) { return math_call(source, function->second, of); });
}

}  // namespace adtool::frontend
