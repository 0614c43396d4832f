#include "cuda/attention_mask.h"
#include "cuda/team.cuh"

namespace ad::detail::cuda {
namespace {

// Nearer rows cost the log-sum-exp no digit that a 16-bit result shows, and shifting them would round them.
constexpr float kFarFromZero = 1024;

template <class T>
__global__ void __launch_bounds__(kMaxTeam)
    level_rows(Predecessor predecessor, const AttentionCall call, int64_t rows, Divisor by_queries,
               Divisor by_heads, void* out, bool packed) {
  predecessor.wait();
  int64_t batch = team_number();
  if (batch >= rows) return;
  const int64_t query = by_queries.peel(batch);
  const int64_t head = by_heads.peel(batch);
  const T* in = static_cast<const T*>(call.mask.data) + batch * call.mask.batch_stride +
                head * call.mask.head_stride + query * call.mask.row_stride;
  const int64_t visible = call.causal ? min(query + 1, call.keys) : call.keys;

  float maximum = -kInfinity<float>;
  Row<T>(0, visible, packed).read(in, [&]<int N>(const Pack<float, N>& x, int64_t) {
#pragma unroll
    for (int i = 0; i < N; ++i) maximum = fmax(maximum, x[i]);
  });
  maximum = combine_team(maximum, [](float a, float b) { return fmax(a, b); });
  const float shift = isfinite(maximum) && fabs(maximum) >= kFarFromZero ? maximum : 0;
  Row<T>(0, call.keys, packed).read(in, [&]<int N>(Pack<float, N> x, int64_t key) {
#pragma unroll
    for (int i = 0; i < N; ++i) x[i] = key + i < visible ? x[i] - shift : 0;
    store<T>(out, team_number() * call.keys + key, x);
  });
}

}  // namespace

LevelledMask::LevelledMask(const AttentionCall& call)
    : batch_(call.mask.batch_stride != 0 ? call.batch : 1),
      heads_(call.mask.head_stride != 0 ? call.heads : 1),
      queries_(call.mask.row_stride != 0 || call.causal ? call.queries : 1),
      keys_(call.keys),
      storage_(batch_ * heads_ * queries_ * keys_ * element_size(call.dtype)) {
  constexpr int kPack = kPackSize<__half>;
  const auto [data, batch_stride, head_stride, row_stride] = call.mask;
  const bool packed = aligned(data) && (batch_stride | head_stride | row_stride | keys_) % kPack == 0;
  const int64_t rows = batch_ * heads_ * queries_;
  launch_teams(
      "scaled_dot_product_attention", call.dtype == kFloat16 ? level_rows<__half> : level_rows<__nv_bfloat16>,
      rows, ceil_div(keys_, kPack), call, rows, Divisor(queries_), Divisor(heads_), storage_.data(), packed);
}

HeadArray LevelledMask::array() const {
  return {storage_.data(), batch_ > 1 ? heads_ * queries_ * keys_ : 0, heads_ > 1 ? queries_ * keys_ : 0,
          queries_ > 1 ? keys_ : 0};
}

}  // namespace ad::detail::cuda
