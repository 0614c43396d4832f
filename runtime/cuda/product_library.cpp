// Matrix products by cuBLASLt. It is column-major, so it is asked for the transpose: out' = b' a'.
#include <algorithm>
#include <bit>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "ad/error.h"
#include "cuda/context.h"
#include "cuda/cublas_lt.h"
#include "cuda/plan_cache.h"
#include "cuda/product.h"
#include "cuda/race.h"

namespace ad::detail::cuda {
namespace {

using Kind = Epilogue::Kind;

constexpr std::size_t kMaxWorkspace = std::size_t{32} << 20;
constexpr int kMostCandidates = 8;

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
  std::vector<cublasLtMatmulHeuristicResult_t> choices;  // one, once they have raced
};

void point_at_arrays(const Plan& plan, const ProductCall& call, const Epilogue& epilogue) {
  const auto point = [&](cublasLtMatmulDescAttributes_t attribute, const void* array) {
    if (array == nullptr) return;
    const cublasStatus_t status = cublas_lt().MatmulDescSetAttribute(
        plan.operation.get(), attribute, static_cast<const void*>(&array), sizeof(array));
    if (status != CUBLAS_STATUS_SUCCESS) throw_failure(call, status);
  };
  point(CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias);
  point(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, epilogue.hidden);
}

cublasLtEpilogue_t library_epilogue(Kind kind, bool has_bias) {
  if (kind == Kind::kRelu) return has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  if (kind == Kind::kGelu) return has_bias ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX;
  if (kind == Kind::kGeluBackward) return CUBLASLT_EPILOGUE_DGELU;
  return has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

DType output_dtype(const ProductCall& call, const Epilogue& epilogue) {
  return epilogue.kind == Kind::kWiden ? kFloat32 : call.dtype;
}

Plan make_plan(cublasLtHandle_t handle, const ProductCall& call, const Epilogue& epilogue,
               const Alignments& alignments, int candidates) {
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
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, library_epilogue(epilogue.kind, call.bias != nullptr));
  if (epilogue.hidden != nullptr) set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, call.n);
  point_at_arrays(plan, call, epilogue);

  const auto describe = [&](Owned<cublasLtMatrixLayout_t>& owner, const MatrixBatch& matrix,
                            std::int64_t rows, std::int64_t columns, DType dtype) {
    cublasLtMatrixLayout_t layout = nullptr;
    must(cublas_lt().MatrixLayoutCreate(&layout, data_type(dtype), matrix.column_major ? rows : columns,
                                        matrix.column_major ? columns : rows, matrix.leading));
    owner.reset(layout);
    if (call.batch == 1) return;
    const auto batch = static_cast<std::int32_t>(call.batch);
    must(cublas_lt().MatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch,
                                              sizeof(batch)));
    must(cublas_lt().MatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                              &matrix.batch_stride, sizeof(matrix.batch_stride)));
  };
  describe(plan.a, call.a, call.m, call.k, call.dtype);
  describe(plan.b, call.b, call.k, call.n, call.dtype);
  describe(plan.out, {nullptr, false, call.n, call.m * call.n}, call.m, call.n, output_dtype(call, epilogue));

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
  plan.choices.resize(candidates);
  const cublasStatus_t status = cublas_lt().MatmulAlgoGetHeuristic(
      handle, plan.operation.get(), plan.b.get(), plan.a.get(), plan.out.get(), plan.out.get(), preference,
      candidates, plan.choices.data(), &found);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) must(status);
  plan.choices.resize(found);
  return plan;
}

struct Library {
  std::mutex mutex;
  cublasLtHandle_t handle = nullptr;
  PlanCache<17, Plan> plans{4096};
  std::set<std::array<std::int64_t, 8>> raced;
};

cublasStatus_t multiply(const Library& library, const Plan& plan, int choice, const ProductCall& call) {
  constexpr float kFloats[] = {0, 1};
  constexpr double kDoubles[] = {0, 1};
  const auto number = [&](int value) {
    return call.dtype == kFloat64 ? static_cast<const void*>(&kDoubles[value]) : &kFloats[value];
  };
  const bool adds = call.out.addend != nullptr;
  const cublasLtMatmulHeuristicResult_t& chosen = plan.choices[choice];
  const Scratch workspace(chosen.workspaceSize);
  return cublas_lt().Matmul(
      library.handle, plan.operation.get(), number(1), call.b.data, plan.b.get(), call.a.data, plan.a.get(),
      number(adds ? 1 : 0), adds ? call.out.addend : call.out.data, plan.out.get(), call.out.data,
      plan.out.get(), &chosen.algo, workspace.data(), chosen.workspaceSize, context().stream);
}

// Sizes that follow the data would never stop racing, so only the first of those that are alike does.
bool deserves_race(Library& library, const ProductCall& call, const Epilogue& epilogue) {
  constexpr double kLeastMultiplications = 1 << 28;
  const auto roughly = [](std::int64_t size) {
    const int dropped = std::max(0, static_cast<int>(std::bit_width<std::uint64_t>(size)) - 2);
    return size >> dropped << dropped;
  };
  return call.is_measured &&
         static_cast<double>(call.batch * call.m * call.n) * static_cast<double>(call.k) >=
             kLeastMultiplications &&
         !is_capturing() &&
         library.raced
             .insert({roughly(call.m), roughly(call.n), roughly(call.k), roughly(call.batch),
                      static_cast<int>(call.dtype), static_cast<int>(epilogue.kind), call.bias != nullptr,
                      2 * call.a.column_major + call.b.column_major})
             .second;
}

void keep_fastest(const Library& library, Plan& plan, ProductCall call, DType output_dtype) {
  const bool is_in_place = call.out.addend == call.out.data;
  const Scratch spare(is_in_place ? call.batch * call.m * call.n * element_size(output_dtype) : 0);
  if (is_in_place) call.out.data = spare.data();
  const int fastest = race(static_cast<int>(plan.choices.size()), [&](int choice) {
    return multiply(library, plan, choice, call) == CUBLAS_STATUS_SUCCESS;
  });
  plan.choices = {plan.choices[fastest]};
}

}  // namespace

bool try_library_product(const ProductCall& call, const Epilogue& epilogue) {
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
       call.b.batch_stride, alignments.a, alignments.b, alignments.out, static_cast<int>(epilogue.kind),
       call.is_measured},
      [&] {
        return make_plan(library.handle, call, epilogue, alignments,
                         deserves_race(library, call, epilogue) ? kMostCandidates : 1);
      });
  if (plan.choices.empty() && (call.bias != nullptr || epilogue.kind != Kind::kNone)) return false;
  if (plan.choices.empty()) throw_failure(call, CUBLAS_STATUS_NOT_SUPPORTED);
  point_at_arrays(plan, call, epilogue);
  if (plan.choices.size() > 1) keep_fastest(library, plan, call, output_dtype(call, epilogue));
  const cublasStatus_t status = multiply(library, plan, 0, call);
  if (status != CUBLAS_STATUS_SUCCESS) throw_failure(call, status);
  return true;
}

}  // namespace ad::detail::cuda
