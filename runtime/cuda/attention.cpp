// Fused attention by cuDNN. This is the only file that sees its frontend, which is slow to compile.
#include <cudnn_frontend.h>

#include <bit>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ad/error.h"
#include "cuda/attention_mask.h"
#include "cuda/cuda_backend.h"
#include "cuda/plan_cache.h"

namespace ad::detail::cuda {
namespace {

namespace frontend = cudnn_frontend;
using Graph = frontend::graph::Graph;
using Node = std::shared_ptr<frontend::graph::Tensor_attributes>;

enum class Pass { kForward, kBackward };

// cuDNN's identifiers for the arrays of a call.
enum Id { kQuery = 1, kKey, kValue, kMask, kResult, kLogsumexp, kDResult, kDQuery, kDKey, kDValue };

struct Operand {
  Id id;
  HeadArray array;
  std::int64_t batch, heads, rows, size;
};

std::vector<Operand> operands_of(const AttentionCall& call, Pass pass) {
  const auto per_query = [&](Id id, const HeadArray& array, std::int64_t size) {
    return Operand{id, array, call.batch, call.heads, call.queries, size};
  };
  const auto per_key = [&](Id id, const HeadArray& array, std::int64_t size) {
    return Operand{id, array, call.batch, call.kv_heads, call.keys, size};
  };
  std::vector<Operand> operands{
      per_query(kQuery, call.query, call.key_size), per_key(kKey, call.key, call.key_size),
      per_key(kValue, call.value, call.value_size), per_query(kResult, call.result, call.value_size),
      per_query(kLogsumexp, {call.logsumexp, call.heads * call.queries, call.queries, 1}, 1)};
  if (call.mask.data != nullptr) {
    Operand& mask = operands.emplace_back(per_query(kMask, call.mask, call.keys));
    if (call.mask.batch_stride == 0) mask.batch = 1;
    if (call.mask.head_stride == 0) mask.heads = 1;
  }
  if (pass == Pass::kBackward) {
    operands.insert(
        operands.end(),
        {per_query(kDResult, call.d_result, call.value_size), per_query(kDQuery, call.d_query, call.key_size),
         per_key(kDKey, call.d_key, call.key_size), per_key(kDValue, call.d_value, call.value_size)});
  }
  // The stride of a dimension of size 1 may be anything, but cuDNN looks at it.
  for (auto& [id, array, batch, heads, rows, size] : operands) {
    if (rows == 1) array.row_stride = size;
    if (heads == 1) array.head_stride = std::max(size, rows * array.row_stride);
    if (batch == 1) array.batch_stride = std::max(heads * array.head_stride, rows * array.row_stride);
  }
  return operands;
}

// cuDNN loads 16 bytes at a time from rows that do not overlap, and checks little of that itself.
bool is_usable(const Operand& operand) {
  if (operand.id == kLogsumexp) return aligned(operand.array.data);
  const auto [data, batch_stride, head_stride, row_stride] = operand.array;
  const bool repeats = batch_stride == 0 || head_stride == 0 || row_stride == 0;
  return aligned(data) && (batch_stride | head_stride | row_stride | operand.size) % 8 == 0 &&
         (!repeats || operand.id == kMask);
}

// Null if cuDNN has no kernel for the call.
std::unique_ptr<Graph> make_graph(cudnnHandle_t handle, const AttentionCall& call, Pass pass,
                                  const std::vector<Operand>& operands) {
  auto graph = std::make_unique<Graph>();
  graph
      ->set_io_data_type(call.dtype == kFloat16 ? frontend::DataType_t::HALF : frontend::DataType_t::BFLOAT16)
      .set_intermediate_data_type(frontend::DataType_t::FLOAT)
      .set_compute_data_type(frontend::DataType_t::FLOAT);

  const auto describe = [&](Id id, const Node& node) {
    const Operand& operand = *std::ranges::find(operands, id, &Operand::id);
    node->set_uid(id)
        .set_dim({operand.batch, operand.heads, operand.rows, operand.size})
        .set_stride({operand.array.batch_stride, operand.array.head_stride, operand.array.row_stride, 1});
    if (id == kLogsumexp) node->set_data_type(frontend::DataType_t::FLOAT);
    return node;
  };
  const auto input = [&](Id id) { return describe(id, graph->tensor(frontend::graph::Tensor_attributes())); };
  const auto output = [&](Id id, const Node& node) { describe(id, node)->set_output(true); };
  const auto configure = [&](auto options) {
    options.set_attn_scale(static_cast<float>(call.scale)).set_causal_mask(call.causal);
    if (call.mask.data != nullptr) options.set_bias(input(kMask));
    return options;
  };

  if (pass == Pass::kForward) {
    const auto [result, logsumexp] =
        graph->sdpa(input(kQuery), input(kKey), input(kValue),
                    configure(frontend::graph::SDPA_attributes()).set_generate_stats(true));
    output(kResult, result);
    output(kLogsumexp, logsumexp);
  } else {
    const auto [d_query, d_key, d_value] = graph->sdpa_backward(
        input(kQuery), input(kKey), input(kValue), input(kResult), input(kDResult), input(kLogsumexp),
        configure(frontend::graph::SDPA_backward_attributes()).set_deterministic_algorithm(deterministic()));
    output(kDQuery, d_query);
    output(kDKey, d_key);
    output(kDValue, d_value);
  }
  if (graph->build(handle, {frontend::HeurMode_t::A}).is_bad()) return nullptr;
  return graph;
}

constexpr std::size_t kSizesInKey = 12;
using Plans = PlanCache<kSizesInKey + 3 * kDValue, std::unique_ptr<Graph>>;

Plans::Key key_of(const AttentionCall& call, Pass pass, const std::vector<Operand>& operands) {
  Plans::Key key{
      call.queries,
      call.keys,
      call.batch,
      call.heads,
      call.kv_heads,
      call.key_size,
      call.value_size,
      std::bit_cast<std::int64_t>(call.scale),
      static_cast<int>(call.dtype),
      call.causal,
      pass == Pass::kForward ? 0
      : deterministic()      ? 1
                             : 2,
      call.mask.data == nullptr ? 0 : 1 + (call.mask.batch_stride != 0) + 2 * (call.mask.head_stride != 0)};
  for (const Operand& operand : operands) {
    std::int64_t* strides = &key[kSizesInKey + 3 * static_cast<std::size_t>(operand.id - kQuery)];
    strides[0] = operand.array.batch_stride;
    strides[1] = operand.array.head_stride;
    strides[2] = operand.array.row_stride;
  }
  return key;
}

[[noreturn]] void throw_failure(const std::string& cause) {
  throw Error("scaled_dot_product_attention: cuDNN failed: " + cause);
}

struct Library {
  std::mutex mutex;
  cudnnHandle_t handle = nullptr;
  Plans plans{256};
};

bool try_attention(AttentionCall call, Pass pass) {
  if (call.dtype != kFloat16 && call.dtype != kBFloat16) return false;
  // cuDNN promises nothing for other scales, which a kernel that masks before it scales would get wrong.
  if (!(call.scale > 0)) return false;
  // cuDNN plans for more, and then fails to launch.
  constexpr std::int64_t kMaxGridSide = 65535;
  if (std::max(call.batch, call.heads) > kMaxGridSide) return false;
  std::optional<LevelledMask> mask;
  if (call.mask.data != nullptr) call.mask = mask.emplace(call).array();
  const std::vector<Operand> operands = operands_of(call, pass);
  if (!std::ranges::all_of(operands, is_usable)) return false;

  static auto& library = *new Library;
  const std::lock_guard lock(library.mutex);
  if (library.handle == nullptr) {
    cudnnHandle_t handle = nullptr;
    cudnnStatus_t status = cudnnCreate(&handle);
    if (status == CUDNN_STATUS_SUCCESS) status = cudnnSetStream(handle, context().stream);
    if (status != CUDNN_STATUS_SUCCESS) throw_failure(cudnnGetErrorString(status));
    library.handle = handle;
  }
  const auto& graph = library.plans.find_or_make(
      key_of(call, pass, operands), [&] { return make_graph(library.handle, call, pass, operands); });
  if (graph == nullptr) return false;

  std::unordered_map<std::int64_t, void*> addresses;
  for (const Operand& operand : operands) addresses[operand.id] = operand.array.data;
  const Scratch workspace(graph->get_workspace_size());
  auto status = graph->execute(library.handle, addresses, workspace.data());
  if (status.is_bad()) throw_failure(status.get_message());
  return true;
}

}  // namespace

bool CudaBackend::attention(const AttentionCall& call) {
  return try_attention(call, Pass::kForward);
}

bool CudaBackend::attention_backward(const AttentionCall& call) {
  return try_attention(call, Pass::kBackward);
}

}  // namespace ad::detail::cuda
