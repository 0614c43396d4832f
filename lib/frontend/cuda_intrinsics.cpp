// Lowers what only device code has: shared memory, barriers, shuffles, atomics and special loads.
#include <llvm/ADT/StringMap.h>

#include "frontend/body.h"
#include "frontend/marks.h"

namespace adtool::frontend {

using namespace clang;
using ir::ExprPtr;
using ir::Intrinsic;

namespace {

Intrinsic intrinsic_named(llvm::StringRef name) {
  static const llvm::StringMap<Intrinsic> table = {{"__syncthreads", Intrinsic::kBarrier},
                                                   {"__syncwarp", Intrinsic::kWarpBarrier},
                                                   {"__shfl_sync", Intrinsic::kShuffle},
                                                   {"__shfl_up_sync", Intrinsic::kShuffleUp},
                                                   {"__shfl_down_sync", Intrinsic::kShuffleDown},
                                                   {"__shfl_xor_sync", Intrinsic::kShuffleXor},
                                                   {"__ballot_sync", Intrinsic::kVote},
                                                   {"__all_sync", Intrinsic::kVote},
                                                   {"__any_sync", Intrinsic::kVote},
                                                   {"__activemask", Intrinsic::kUnrepeatable},
                                                   {"__trap", Intrinsic::kSilent},
                                                   {"__nanosleep", Intrinsic::kSilent}};
  if (name.starts_with("__threadfence")) return Intrinsic::kSilent;
  if (name.starts_with("__reduce_") && name.ends_with("_sync")) return Intrinsic::kVote;
  return table.lookup(name);
}

}  // namespace

// Returns whether that was all there is to the declaration.
bool Body::cuda_declaration(const VarDecl* decl) {
  const QualType declared = decl->getType();
  const bool is_on_device = decl_->hasAttr<CUDAGlobalAttr>() || decl_->hasAttr<CUDADeviceAttr>();
  if (is_on_device && declared->isPointerType() && declared->getPointeeType().isVolatileQualified()) {
    const NullStmt where(decl->getLocation());
    refuse(&where, "threads that exchange values through a volatile pointer",
           "order them with __syncwarp(), use shuffles");
  }
  if (!decl->hasAttr<CUDASharedAttr>()) return false;
  ir::Variable* variable = unit_.variable(name_of(decl), declared, ir::Storage::kLocal);
  if (const ArrayType* dynamic = unit_.ast.getAsIncompleteArrayType(declared)) {
    variable->type =
        module_.add(ir::Type{.kind = ir::TypeKind::kArray, .element = unit_.type(dynamic->getElementType())});
  }
  variable->where = encode(decl->getLocation());
  variable->is_users = variable->is_shared = true;
  places_[decl] = ir::use(variable);
  return true;
}

ExprPtr Body::intrinsic_call(const CallExpr* source, Intrinsic intrinsic) {
  const std::string name = name_of(source->getDirectCallee());
  std::vector<ExprPtr> operands;
  for (const Expr* argument : source->arguments()) {
    if (!argument->isDefaultArgument()) operands.push_back(load(operand(argument)));
  }
  const ir::Function description{
      .name = ir::is_void(type(source)) ? name : "other",
      .display = '\'' + name + '\'',
      .result = type(source),
      .intrinsic = intrinsic,
      .advice = "move it into a __device__ function with an AD_RULE, or give the host function one"};
  std::string pattern = ir::call_pattern(name, description, 0, operands.size());
  return located(unknown(description, std::move(pattern), std::move(operands)), source->getExprLoc());
}

// A sum is the same in any order, as long as nobody looks at the old value.
ExprPtr Body::atomic_call(const CallExpr* source, const std::string& name) {
  const bool adds = name.starts_with("atomicAdd");
  if (discarded_ != source || !(adds || name.starts_with("atomicSub")))
    return intrinsic_call(source, Intrinsic::kUnrepeatable);
  const ExprPtr place = ir::deref(operand(source->getArg(0)));
  const ExprPtr term = load(operand(source->getArg(1)));
  const auto add = [&](ExprPtr to, ExprPtr value) {
    ir::Statement sum = ir::assign(std::move(to), std::move(value), adds ? "+=" : "-=");
    sum.is_atomic = true;
    emit(std::move(sum));
  };
  if (!ir::is_record(place->type)) add(place, term);
  const ExprPtr whole = ir::is_record(place->type) ? as_place(term) : nullptr;
  for (const ir::Field* field : place->type->fields) add(ir::member(place, field), ir::member(whole, field));
  return nothing();
}

ExprPtr Body::device_call(const CallExpr* source, const std::string& name) {
  if (const Intrinsic intrinsic = intrinsic_named(name); intrinsic != Intrinsic::kNone)
    return intrinsic_call(source, intrinsic);
  if (!decl_->hasAttr<CUDAGlobalAttr>() && !decl_->hasAttr<CUDADeviceAttr>()) return nullptr;
  if (name == "clock" || name == "clock64") return intrinsic_call(source, Intrinsic::kUnrepeatable);
  if (name.starts_with("atomic") && source->getNumArgs() >= 2) return atomic_call(source, name);
  if (llvm::is_contained({"__ldg", "__ldcg", "__ldca", "__ldcs", "__ldlu", "__ldcv"}, name))
    return ir::deref(operand(source->getArg(0)));
  if (llvm::is_contained({"__stwb", "__stcg", "__stcs", "__stwt"}, name)) {
    const ExprPtr stored = operand(source->getArg(1));
    emit(ir::assign(ir::deref(operand(source->getArg(0))), stored));
    return nothing();
  }
  if (name == "sincosf" || name == "__sincosf") {
    const ExprPtr angle = spill(operand(source->getArg(0)), "angle");
    const std::string prefix = name.starts_with("__") ? "__" : "";
    emit(ir::assign(ir::deref(operand(source->getArg(1))), math_call(source, prefix + "sinf", {angle})));
    emit(ir::assign(ir::deref(operand(source->getArg(2))), math_call(source, prefix + "cosf", {angle})));
    return nothing();
  }
  return nullptr;
}

}  // namespace adtool::frontend
