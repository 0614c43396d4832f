// Lowers launches, and the calls that allocate, copy and free device memory. The forward pass keeps each as
// the user wrote it.
#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;
using ir::Hole;
using ir::Intrinsic;

namespace {

ExprPtr default_stream() {
  return ir::literal(ir::int_type(), "nullptr");
}

bool is_default_stream(const Expr* stream, ASTContext& ast) {
  return stream->isDefaultArgument() ||
         stream->IgnoreParenImpCasts()->isNullPointerConstant(ast, Expr::NPC_NeverValueDependent) != 0;
}

// The number, where C++ makes a dim3 of one.
const Expr* as_written(const Expr* extent) {
  const auto* built = dyn_cast<CXXConstructExpr>(extent->IgnoreImplicit());
  if (built == nullptr || isa<CXXTemporaryObjectExpr>(built)) return extent;
  return built->getNumArgs() == 1 || built->getArg(1)->isDefaultArgument() ? as_written(built->getArg(0))
                                                                           : extent;
}

std::string holes(std::size_t first, std::size_t last) {
  std::string list;
  for (std::size_t i = first; i < last; ++i) list += (i > first ? ", " : "") + ir::hole(Hole::kValue, i);
  return list;
}

}  // namespace

ExprPtr Body::launch(const CUDAKernelCallExpr* source) {
  const FunctionDecl* decl = source->getDirectCallee();
  if (decl == nullptr) {
    refuse(source, "a launch through a pointer", "name the kernel in the launch");
    return nothing();
  }
  const ir::Function* kernel = unit_.function(decl);
  const CallExpr* config = source->getConfig();
  const Expr* stream = without_void_cast(config->getArg(3));
  const bool has_stream = !is_default_stream(stream, unit_.ast);
  const bool has_bytes = has_stream || !config->getArg(2)->isDefaultArgument();
  std::vector<ExprPtr> operands = {load(operand(as_written(config->getArg(0)))),
                                   load(operand(as_written(config->getArg(1)))),
                                   has_bytes ? load(operand(config->getArg(2))) : ir::integer(0),
                                   has_stream ? load(operand(stream)) : default_stream()};
  const std::size_t first = operands.size();
  for (const Expr* argument : source->arguments()) operands.push_back(load(operand(argument)));
  std::string name = unit_.spelling.name(decl);
  if (const TemplateArgumentList* arguments = decl->getTemplateSpecializationArgs())
    name += unit_.spelling.arguments(arguments->asArray());
  const std::string pattern = ir::escape_pattern(name) + "<<<" +
                              holes(0, has_stream  ? 4
                                       : has_bytes ? 3
                                                   : 2) +
                              ">>>(" + holes(first, operands.size()) + ')';
  return located(unknown({.name = kernel->name,
                          .display = kernel->display,
                          .where = kernel->where,
                          .intrinsic = Intrinsic::kLaunch,
                          .launched = kernel},
                         pattern, std::move(operands)),
                 source->getBeginLoc());
}

// The call itself is hidden from the analyses. They see an assignment of new memory, which is never printed.
ExprPtr Body::device_allocation(const CallExpr* source, const std::string& name) {
  const auto* taken = dyn_cast<UnaryOperator>(source->getArg(0)->IgnoreParenCasts());
  if (taken == nullptr || taken->getOpcode() != UO_AddrOf || !ir::is_pointer(type(taken->getSubExpr())))
    return nullptr;
  const bool is_discarded = discarded_ == source;
  const ExprPtr pointer = as_place(operand(taken->getSubExpr()));
  std::vector<ExprPtr> operands = {ir::address_of(pointer)};
  for (const Expr* argument : llvm::drop_begin(source->arguments())) {
    if (!argument->isDefaultArgument()) operands.push_back(operand(argument));
  }
  const ExprPtr bytes = operands[1];
  const std::string pattern = name + '(' + holes(0, operands.size()) + ')';
  ExprPtr status =
      unknown({.name = "allocation", .result = type(source), .is_constant = true, .is_ignored = true},
              pattern, std::move(operands));
  if (is_discarded) emit(ir::evaluate(status));
  status = is_discarded ? nothing() : spill(status, "status");
  const bool is_on_device = name == "cudaMalloc" || name == "cudaMallocAsync";
  emit(ir::assign(pointer,
                  unknown({.name = "memory",
                           .result = pointer->type,
                           .intrinsic = is_on_device ? Intrinsic::kAllocate : Intrinsic::kAllocateManaged,
                           .allocates = true,
                           .is_ignored = true},
                          "nullptr", {bytes})));
  return status;
}

ExprPtr Body::device_copy(const CallExpr* source, const std::string& name) {
  const bool copies = name.starts_with("cudaMemcpy");
  const Expr* to = without_void_cast(source->getArg(0));
  const Expr* from = copies ? without_void_cast(source->getArg(1)) : to;
  const ir::Type* written = type(to)->element;
  const ir::Type* read = type(from)->element;
  if (ir::is_void(written) || ir::is_void(read) || ir::number_in(written) != ir::number_in(read) ||
      (ir::number_in(written) == nullptr && (ir::reaches_reals(written) || ir::reaches_reals(read))))
    return nullptr;
  const Expr* stream = name.ends_with("Async") ? source->getArg(source->getNumArgs() - 1) : nullptr;
  const bool has_stream = stream != nullptr && !is_default_stream(stream, unit_.ast);
  std::vector<ExprPtr> operands = {operand(to)};
  if (copies) operands.push_back(operand(from));
  operands.push_back(operand(source->getArg(2)));
  operands.push_back(has_stream ? operand(stream) : default_stream());
  // The direction of a copy, or the byte to set, comes last: the backward pass has no use for it.
  operands.push_back(operand(source->getArg(copies ? 3 : 1)));
  const std::string pattern = name + '(' + holes(0, 1) + ", " +
                              (copies ? holes(1, 3) + ", " + holes(4, 5) : holes(3, 4) + ", " + holes(1, 2)) +
                              (has_stream ? ", " + ir::hole(Hole::kValue, copies ? 3 : 2) : "") + ')';
  return located(unknown({.name = copies ? "copy" : "set",
                          .display = '\'' + name + '\'',
                          .result = type(source),
                          .intrinsic = copies ? Intrinsic::kCopy : Intrinsic::kSet},
                         pattern, std::move(operands)),
                 source->getExprLoc());
}

ExprPtr Body::host_call(const CallExpr* source, const std::string& name) {
  if (llvm::is_contained(
          {"cudaMalloc", "cudaMallocAsync", "cudaMallocManaged", "cudaMallocHost", "cudaHostAlloc"}, name))
    return device_allocation(source, name);
  if (llvm::is_contained({"cudaMemcpy", "cudaMemcpyAsync", "cudaMemset", "cudaMemsetAsync"}, name))
    return device_copy(source, name);
  if (name.starts_with("cudaMemcpyToSymbol")) {
    refuse(source, "a copy to a variable on the device, which a backward kernel would read too late",
           "pass the values to the kernel as a parameter");
  }
  if (!llvm::is_contained({"cudaFree", "cudaFreeAsync", "cudaFreeHost"}, name)) return nullptr;
  std::vector<ExprPtr> operands;
  for (const Expr* argument : source->arguments()) operands.push_back(operand(without_void_cast(argument)));
  const std::string pattern = name + '(' + holes(0, operands.size()) + ')';
  return unknown({.name = "release", .result = type(source), .is_constant = true, .frees = true}, pattern,
                 std::move(operands));
}

}  // namespace adtool::frontend
