// Lowers the functions of C that count in bytes to operations on whole elements.
#include <clang/Basic/TargetInfo.h>

#include <utility>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprKind;
using ir::ExprPtr;
using ir::Hole;

namespace {

llvm::StringRef without_builtin(llvm::StringRef name) {
  name.consume_front("__builtin_");
  return name;
}

bool has_fields(const ir::Type* type) {
  return type->kind == ir::TypeKind::kArray ? has_fields(type->element) : ir::is_record(type);
}

// The `index`th `unit` of the memory that starts at `first`. Only a literal index can pick a field.
ExprPtr unit_at(const ExprPtr& first, const ExprPtr& index, const ir::Type* unit) {
  const ir::Type* type = first->type->element;
  if (type == unit) return ir::deref(ir::offset(first, index));
  const auto each = static_cast<std::int64_t>(type->bytes / unit->bytes);
  std::int64_t number = 0;
  const bool is_literal = ir::integer_value(index, number);
  const ExprPtr whole =
      ir::deref(ir::offset(first, is_literal ? ir::integer(number / each)
                                             : ir::binary(index->type, "/", index, ir::integer(each))));
  if (!ir::is_record(type)) {
    return unit_at(
        ir::address_of(ir::element(whole, ir::integer(0))),
        is_literal ? ir::integer(number % each) : ir::binary(index->type, "%", index, ir::integer(each)),
        unit);
  }
  number %= each;
  auto field = type->fields.begin();
  for (; std::cmp_greater_equal(number, (*field)->type->bytes / unit->bytes); ++field)
    number -= static_cast<std::int64_t>((*field)->type->bytes / unit->bytes);
  return unit_at(ir::address_of(ir::member(whole, *field)), ir::integer(number), unit);
}

}  // namespace

const Expr* without_void_cast(const Expr* pointer) {
  pointer = pointer->IgnoreParens();
  const auto* cast = dyn_cast<CastExpr>(pointer);
  const bool is_erased = cast != nullptr && pointer->getType()->isVoidPointerType() &&
                         cast->getSubExpr()->getType()->isPointerType();
  return is_erased ? without_void_cast(cast->getSubExpr()) : pointer;
}

// The number of elements in `bytes`, where that is certain to be whole.
ExprPtr Body::element_count(const Expr* bytes, QualType element) {
  const auto size = unit_.ast.getTypeSizeInChars(element).getQuantity();
  const std::function<bool(const Expr*)> is_multiple = [&](const Expr* expr) {
    Expr::EvalResult result;
    if (expr->EvaluateAsInt(result, unit_.ast)) return result.Val.getInt().getExtValue() % size == 0;
    expr = expr->IgnoreParenCasts();
    const auto* name = dyn_cast<DeclRefExpr>(expr);
    if (const auto* named = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr) {
      return (named->getType().isConstQualified() || is_only_read(named)) && !isa<ParmVarDecl>(named) &&
             named->hasInit() && is_multiple(named->getInit());
    }
    const auto* product = dyn_cast<BinaryOperator>(expr);
    if (product != nullptr && product->isAdditiveOp())
      return is_multiple(product->getLHS()) && is_multiple(product->getRHS());
    return product != nullptr && product->getOpcode() == BO_Mul &&
           (is_multiple(product->getLHS()) || is_multiple(product->getRHS()));
  };
  if (!is_multiple(bytes)) return nullptr;
  Expr::EvalResult result;
  if (bytes->EvaluateAsInt(result, unit_.ast)) return ir::integer(result.Val.getInt().getExtValue() / size);
  if (const auto* product = dyn_cast<BinaryOperator>(bytes->IgnoreParenImpCasts())) {
    for (const auto& [factor, other] :
         {std::pair(product->getLHS(), product->getRHS()), {product->getRHS(), product->getLHS()}}) {
      if (factor->EvaluateAsInt(result, unit_.ast) && result.Val.getInt() == size) return operand(other);
    }
  }
  return ir::binary(ir::size_type(), "/", operand(bytes), ir::integer(size));
}

ExprPtr Body::typed_allocation(const CastExpr* source) {
  const auto* request = dyn_cast<CallExpr>(source->getSubExpr()->IgnoreParenImpCasts());
  const FunctionDecl* callee = request != nullptr ? request->getDirectCallee() : nullptr;
  if (callee == nullptr || !is_library(callee) || !source->getType()->isPointerType()) return nullptr;
  const std::string name = without_builtin(name_of(callee)).str();
  const QualType element = source->getType()->getPointeeType();
  if ((name != "malloc" && name != "calloc" && name != "aligned_alloc") || element->isIncompleteType())
    return nullptr;
  ExprPtr count = element_count(request->getArg(request->getNumArgs() - 1), element);
  if (!count) return nullptr;
  if (name == "calloc") {
    std::int64_t each = 0;
    const ExprPtr items = operand(request->getArg(0));
    count =
        ir::integer_value(count, each) && each == 1 ? items : ir::binary(ir::size_type(), "*", items, count);
  }
  const std::string size = "sizeof(" + ir::escape_pattern(unit_.spelling.type(element)) + ')';
  std::string arguments = name == "calloc" ? ir::hole(Hole::kValue, 0) + ", " + size
                                           : ir::hole(Hole::kTightValue, 0) + " * " + size;
  std::vector<ExprPtr> operands = {count};
  if (name == "aligned_alloc") {
    operands.push_back(operand(request->getArg(0)));
    arguments.insert(0, ir::hole(Hole::kValue, 1) + ", ");
  }
  return allocate(type(source), std::move(operands),
                  "static_cast<" + ir::escape_pattern(unit_.spelling.type(source->getType())) +
                      ">(std::" + name + '(' + arguments + "))");
}

ExprPtr Body::memory_call(const CallSite& site) {
  const llvm::StringRef name = without_builtin(site.name);
  if (name == "free")
    return release(operand(without_void_cast(site.arguments[0])),
                   "std::free(" + ir::hole(Hole::kValue, 0) + ')');
  if (name != "memcpy" && name != "memmove" && name != "memset") return nullptr;
  const Expr* to = without_void_cast(site.arguments[0]);
  const Expr* from = without_void_cast(site.arguments[1]);
  QualType element = to->getType()->getPointeeType();
  if (element->isIncompleteType()) return nullptr;
  const ir::Type* written = unit_.type(element);
  const ir::Type* read = name == "memset" ? written : unit_.type(from->getType()->getPointeeType());
  Expr::EvalResult byte;
  const bool is_zeroed = from->EvaluateAsInt(byte, unit_.ast) && byte.Val.getInt().isZero();
  if (!ir::holds_reals(written) || written->hides_reals || (name == "memset" && !is_zeroed)) return nullptr;

  // Where the two sides have different shapes, or the count ends inside an element, it goes number by number.
  const ir::Type* unit = written;
  ExprPtr count = read == written && (name != "memset" || written->starts_at_zero)
                      ? element_count(site.arguments[2], element)
                      : nullptr;
  constexpr std::int64_t kLongestUnrolled = 64;
  std::int64_t unrolled = -1;
  if (!count) {
    unit = ir::number_in(written);
    if (unit == nullptr || unit != ir::number_in(read)) return nullptr;
    Expr::EvalResult bytes;
    if (has_fields(written) || has_fields(read)) {
      if (!site.arguments[2]->EvaluateAsInt(bytes, unit_.ast) || name == "memmove") return nullptr;
      unrolled = bytes.Val.getInt().getExtValue() / static_cast<std::int64_t>(unit->bytes);
      if (unrolled > kLongestUnrolled) return nullptr;
    }
    element = unit_.ast.getRealTypeForBitwidth(unit->bytes * CHAR_BIT, FloatModeKind::NoFloat);
    count = element.isNull() ? nullptr : element_count(site.arguments[2], element);
    if (!count) return nullptr;
  }
  const ExprPtr target = operand(to);
  ExprPtr source = name == "memset" ? nullptr : operand(from);
  if (name == "memmove") {
    const ir::Variable* buffer = module_.local("moved", unit_.vector_of(unit));
    emit(ir::declare(buffer, ir::make({.kind = ExprKind::kFill, .type = buffer->type, .operands = {count}})));
    repeat(count, [&](const ExprPtr& i) { copy(ir::element(ir::use(buffer), i), unit_at(source, i, unit)); });
    source = elements(ir::use(buffer)).first;
  }
  const auto copy_one = [&](const ExprPtr& i) {
    copy(unit_at(target, i, unit), source ? unit_at(source, i, unit) : ir::zero(unit));
  };
  if (unrolled < 0) repeat(count, copy_one);
  for (std::int64_t i = 0; i < unrolled; ++i) copy_one(ir::integer(i));
  return target;
}

}  // namespace adtool::frontend
