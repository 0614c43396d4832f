// Matrix products by cuBLASLt. It is column-major, so it is asked for the transpose: out' = b' a'.
#include <algorithm>
#include <bit>
#include <memory>
#include <mutex>
#include <string>

#include "ad/error.h"
#include "cuda/context.h"
#include "cuda/cublas_lt.h"
#include "cuda/plan_cache.h"
#include "cuda/product.h"

namespace ad::detail::cuda {
namespace {

constexpr std::size_t kMaxWorkspace = std::size_t{32} << 20;

[[noreturn]] void throw_failure(const ProductCall& call, cublasStatus_t status) {
  throw Error(std::string("matmul: cuBLASLt failed on ") + name_of(call.dtype) + " " +
              to_string(Shape{call.batch, call.m, call.k}) + " times " +
              to_string(Shape{call.batch, call.k, call.n}) + ": " + cublas_lt().GetStatusString(status));
}

cudaDataType_t data_type(DType dtype) {
  if (dtype == kFloat16) return CUDA_R_16F;
  if (dtype == kBFloat16) return CUDA_R_16BF;
  return dtype == kFloat32 ? CUDA_R_32F : CUDA_R_64F;
}

// Capped at what the widest access needs, so that where the allocator put an array never changes the plan.
std::uint32_t alignment_of(const void* data, std::int64_t batch_stride, DType dtype) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(data) | batch_stride * element_size(dtype);
  return 1U << std::countr_zero(bits | 16);
}

struct Alignments {
  explicit Alignments(const ProductCall& call) {
    const std::int64_t batched = call.batch > 1 ? 1 : 0;
    a = alignment_of(call.a.data, batched * call.a.batch_stride, call.dtype);
    b = alignment_of(call.b.data, batched * call.b.batch_stride, call.dtype);
    out = std::min(alignment_of(call.out.data, batched * call.m * call.n, call.dtype),
                   alignment_of(call.out.addend, 0, call.dtype));
  }

  std::uint32_t a, b, out;
};

struct Destroy {
  void operator()(cublasLtMatmulDesc_t operation) const { cublas_lt().MatmulDescDestroy(operation); }
  void operator()(cublasLtMatrixLayout_t layout) const { cublas_lt().MatrixLayoutDestroy(layout); }
  void operator()(cublasLtMatmulPreference_t preference) const {
    cublas_lt().MatmulPreferenceDestroy(preference);
  }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

struct Plan {
  Owned<cublasLtMatmulDesc_t> operation;
  Owned<cublasLtMatrixLayout_t> a, b, out;
  cublasLtMatmulHeuristicResult_t choice;
  bool exists;
};

void point_at_bias(const Plan& plan, const ProductCall& call) {
  const cublasStatus_t status =
      cublas_lt().MatmulDescSetAttribute(plan.operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                         static_cast<const void*>(&call.bias), sizeof(void*));
  if (status != CUBLAS_STATUS_SUCCESS) throw_failure(call, status);
}

Plan make_plan(cublasLtHandle_t handle, const ProductCall& call, const Alignments& alignments) {
  const auto must = [&](cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw_failure(call, status);
  };
  Plan plan{};
  const bool is_double = call.dtype == kFloat64;
  cublasLtMatmulDesc_t operation = nullptr;
  must(cublas_lt().MatmulDescCreate(&operation, is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                    is_double ? CUDA_R_64F : CUDA_R_32F));
  plan.operation.reset(operation);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    must(cublas_lt().MatmulDescSetAttribute(plan.operation.get(), attribute, &value, sizeof(value)));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, call.b.column_major ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB, call.a.column_major ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (call.bias != nullptr) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    point_at_bias(plan, call);
  }

  const auto describe = [&](Owned<cublasLtMatrixLayout_t>& owner, const MatrixBatch& matrix,
                            std::int64_t rows, std::int64_t columns) {
    cublasLtMatrixLayout_t layout = nullptr;
    must(cublas_lt().MatrixLayoutCreate(&layout, data_type(call.dtype), matrix.column_major ? rows : columns,
                                        matrix.column_major ? columns : rows, matrix.leading));
    owner.reset(layout);
    if (call.batch == 1) return;
    const auto batch = static_cast<std::int32_t>(call.batch);
    must(cublas_lt().MatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                              sizeof(batch)));
    must(cublas_lt().MatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                              &matrix.batch_stride, sizeof(matrix.batch_stride)));
  };
  describe(plan.a, call.a, call.m, call.k);
  describe(plan.b, call.b, call.k, call.n);
  describe(plan.out, {nullptr, false, call.n, call.m * call.n}, call.m, call.n);

  cublasLtMatmulPreference_t preference = nullptr;
  must(cublas_lt().MatmulPreferenceCreate(&preference));
  const Owned<cublasLtMatmulPreference_t> preference_owner(preference);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    must(cublas_lt().MatmulPreferenceSetAttribute(preference, attribute, &value, sizeof(value)));
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMaxWorkspace);
  // The other schemes round partial sums to the output's type.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments.b);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments.a);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignments.out);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignments.out);

  int found = 0;
  const cublasStatus_t status =
      cublas_lt().MatmulAlgoGetHeuristic(handle, plan.operation.get(), plan.b.get(), plan.a.get(),
                                         plan.out.get(), plan.out.get(), preference, 1, &plan.choice, &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) must(status);
  plan.exists = found > 0;
  return plan;
}

struct Library {
  std::mutex mutex;
  cublasLtHandle_t handle = nullptr;
  PlanCache<15, Plan> plans{4096};
};

}  // namespace

bool try_library_product(const ProductCall& call) {
  // The library cannot be told of a bias's alignment.
  if (!aligned(call.bias)) return false;
  static auto& library = *new Library;
  const std::lock_guard lock(library.mutex);
  if (library.handle == nullptr) {
    const cublasStatus_t status = cublas_lt().Create(&library.handle);
    if (status != CUBLAS_STATUS_SUCCESS) throw_failure(call, status);
  }

  const Alignments alignments(call);
  Plan& plan = library.plans.find_or_make(
      {call.m, call.n, call.k, call.batch, static_cast<int>(call.dtype), call.bias != nullptr,
       call.a.column_major, call.a.leading, call.a.batch_stride, call.b.column_major, call.b.leading,
       call.b.batch_stride, alignments.a, alignments.b, alignments.out},
      [&] { return make_plan(library.handle, call, alignments); });
  if (!plan.exists && call.bias != nullptr) return false;
  if (!plan.exists) throw_failure(call, CUBLAS_STATUS_NOT_SUPPORTED);
  if (call.bias != nullptr) point_at_bias(plan, call);

  constexpr float kFloats[] = {0, 1};
  constexpr double kDoubles[] = {0, 1};
  const auto number = [&](int value) {
    return call.dtype == kFloat64 ? static_cast<const void*>(&kDoubles[value]) : &kFloats[value];
  };
  const bool adds = call.out.addend != nullptr;
  const Scratch workspace(plan.choice.workspaceSize);
  const cublasStatus_t status = cublas_lt().Matmul(
      library.handle, plan.operation.get(), number(1), call.b.data, plan.b.get(), call.a.data, plan.a.get(),
      number(adds ? 1 : 0), adds ? call.out.addend : call.out.data, plan.out.get(), call.out.data,
      plan.out.get(), &plan.choice.algo, workspace.data(), plan.choice.workspaceSize, context().stream);
  if (status != CUBLAS_STATUS_SUCCESS) throw_failure(call, status);
  return true;
}

}  // namespace ad::detail::cuda
