// Cases of products, norms, losses, attention, convolution and pooling.
#include "cases.h"

namespace op_cases {

using namespace ad;

namespace {

Tensor self_attention(const Tensor& qkv) {
  const auto heads = [](const Tensor& x) { return transpose(unflatten(x, 2, {2, 64}), 1, 2); };
  const auto [q, k, v] = chunk<3>(qkv, 2);
  return flatten(
      transpose(scaled_dot_product_attention(heads(q), heads(k), heads(v), {.is_causal = true}), 1, 2), 2);
}

}  // namespace

std::vector<Case> network_cases() {
  return {
      AD_CASE("M,K; K,N", "a @ b", matmul(a, b)),
      AD_CASE("K; K", "a @ b", matmul(a, b)),
      AD_CASE("K; K,N", "a @ b", matmul(a, b)),
      AD_CASE("C,M,K; K", "a @ b", matmul(a, b)),
      AD_CASE("K; C,K,N", "a @ b", matmul(a, b)),
      AD_CASE("C,M,K; K,N", "a @ b", matmul(a, b)),
      AD_CASE("M,K; C,K,N", "a @ b", matmul(a, b)),
      AD_CASE("C,D,M,E; C,D,E,V", "a @ b", matmul(a, b)),
      AD_CASE("C,1,M,E; D,E,V", "a @ b", matmul(a, b)),
      AD_CASE("M,K; N,K", "a @ b.T", matmul(a, transpose(b, 0, 1))),
      AD_CASE("M,M", "a @ a", matmul(a, a)),
      AD_CASE("1,K; K,1", "a.expand(3, -1) @ b.expand(-1, 2)",
              matmul(expand(a, {3, -1}), expand(b, {-1, 2}))),
      AD_CASE("C,M,K; N,K; N", "F.linear(a, b, c)", linear(a, b, c)),
      AD_CASE("M,K; N,K", "F.linear(a, b)", linear(a, b)),
      AD_CASE("K; N,K; N", "F.linear(a, b, c)", linear(a, b, c)),
      AD_CASE("M,K; N,K; N", "F.linear(a, b, c).sum(0)", sum(linear(a, b, c), 0)),
      AD_CASE("401,390; 395,390; 395", "F.linear(a, b, c)", linear(a, b, c)),

      AD_CASE("A,B", "torch.softmax(a, -1)", softmax(a, -1)),
      AD_CASE("wide:A,B,C", "torch.softmax(a, 1)", softmax(a, 1)),
      AD_CASE("bias:A,B", "torch.softmax(a, 1)", softmax(a, 1)),
      AD_CASE(":", "torch.softmax(a, 0)", softmax(a, 0)),
      AD_CASE("wide:A,B", "torch.log_softmax(a, 1)", log_softmax(a, 1)),
      AD_CASE("A,B,C", "torch.log_softmax(a, 0)", log_softmax(a, 0)),
      AD_CASE("A,50; 50; 50", "F.layer_norm(a, b.shape, b, c)", layer_norm(a, b, c)),
      AD_CASE("A,B; B; B", "F.layer_norm(a, b.shape, b, c, 0.125)", layer_norm(a, b, c, 0.125)),
      AD_CASE("A,D,V", "F.layer_norm(a, a.shape[-1:], eps=0.125)", layer_norm(a, {}, {}, 0.125)),
      AD_CASE("A,D,E; D,E", "F.layer_norm(a, b.shape, b)", layer_norm(a, b)),
      AD_CASE("A,B; B", "F.layer_norm(a, b.shape, None, b)", layer_norm(a, {}, b)),
      AD_CASE("B", "F.layer_norm(a, a.shape, a, a)", layer_norm(a, a, a)),
      AD_CASE("A,B; B", "F.layer_norm(a, b.shape, b, b) + a", layer_norm(a, b, b) + a),
      AD_CASE("A,B; B", "F.rms_norm(a, b.shape, b, 0.125)", rms_norm(a, b, 0.125)),
      AD_CASE("C,A,5", "F.rms_norm(a, (5,))", rms_norm(a)),

      AD_CASE("A,B; indexB:A", "F.cross_entropy(a, b)", cross_entropy(a, b)),
      AD_CASE("wide:A,B; targetB:A", "F.cross_entropy(a, b)", cross_entropy(a, b)),
      AD_CASE("A,B; targetB:A", "F.cross_entropy(a * 2, b, reduction='none')",
              cross_entropy(a * 2, b, -100, Reduction::kNone)),
      AD_CASE("A,D; indexD:A", "F.cross_entropy(a, b, ignore_index=1, reduction='sum')",
              cross_entropy(a, b, 1, Reduction::kSum)),
      AD_CASE("C,E,H,W; targetE:C,H,W", "F.cross_entropy(a, b)", cross_entropy(a, b)),
      AD_CASE("B; indexB:", "F.cross_entropy(a, b)", cross_entropy(a, b)),
      AD_CASE("A,B; A,B", "F.mse_loss(a, b)", mse_loss(a, b)),
      AD_CASE("A,E; A,E", "F.mse_loss(a, b, reduction='sum')", mse_loss(a, b, Reduction::kSum)),
      AD_CASE("A,B; A,B", "F.mse_loss(a, b, reduction='none')", mse_loss(a, b, Reduction::kNone)),

      AD_CASE("C,D,L,E; C,D,S,E; C,D,S,V", "attend(a, b, c)", scaled_dot_product_attention(a, b, c)),
      AD_CASE("C,D,L,E; C,D,S,E; C,D,S,V", "attend(a, b, c, is_causal=True)",
              scaled_dot_product_attention(a, b, c, {.is_causal = true})),
      AD_CASE("S,E; L,E; L,V", "attend(a, b, c, is_causal=True, scale=0.25)",
              scaled_dot_product_attention(a, b, c, {.is_causal = true, .scale = 0.25})),
      AD_CASE("C,6,L,E; C,2,S,E; C,2,S,V", "attend(a, b, c, enable_gqa=True)",
              scaled_dot_product_attention(a, b, c)),
      AD_CASE("C,4,L,64; C,2,L,64; C,2,L,64", "attend(a, b, c, is_causal=True, enable_gqa=True)",
              scaled_dot_product_attention(a, b, c, {.is_causal = true})),
      AD_CASE("2,C,2,L,E; 1,C,1,S,E; 2,1,1,S,V", "attend(a, b, c)", scaled_dot_product_attention(a, b, c)),
      AD_CASE("C,D,L,E; C,D,S,E; C,D,S,V; mask:L,S", "attend(a, b, c, d)",
              scaled_dot_product_attention(a, b, c, {}, d)),
      AD_CASE("C,D,L,64; C,D,S,64; C,D,S,64; mask:C,1,L,S", "attend(a, b, c, d)",
              scaled_dot_product_attention(a, b, c, {}, d)),
      AD_CASE("C,4,L,E; C,2,S,E; C,2,S,V; bias:4,L,S", "attend(a, b, c, d, enable_gqa=True)",
              scaled_dot_product_attention(a, b, c, {}, d)),
      AD_CASE("D,L,E; D,S,E; D,S,V; S", "attend(a, b, c, d)", scaled_dot_product_attention(a, b, c, {}, d)),
      AD_CASE("D,L,E; mask:L,L", "attend(a, a, a, b.tril())",
              scaled_dot_product_attention(a, a, a, {.is_causal = true}, b)),
      AD_CASE("C,4,L,E; C,2,S,E; C,2,S,V; bias:L,S", "",
              scaled_dot_product_attention(a, b, c, {.dropout_p = 0.25, .seed = 3}, d)),
      AD_CASE("C,L,384",
              "attend(*(t.unflatten(2, (2, 64)).transpose(1, 2) for t in a.chunk(3, 2)), "
              "is_causal=True).transpose(1, 2).flatten(2)",
              self_attention(a)),

      AD_CASE("C,9,H,W; D,9,3,3; D", "F.conv2d(a, b, c, padding=1)", conv2d(a, b, c, {.padding = 1})),
      AD_CASE("C,4,H,W; 6,2,3,2", "F.conv2d(a, b, None, (2, 1), (1, 2), (1, 3), 2)",
              conv2d(a, b, {}, {.stride = {2, 1}, .padding = {1, 2}, .dilation = {1, 3}, .groups = 2})),
      AD_CASE("3,H,W; 3,1,2,2; 3", "F.conv2d(a, b, c, 3, groups=3)",
              conv2d(a, b, c, {.stride = 3, .groups = 3})),
      AD_CASE("C,3,H,W; 2,3,1,1", "F.conv2d(a, b)", conv2d(a, b)),
      AD_CASE("C,E,H,W", "F.max_pool2d(a, 2)", max_pool2d(a, 2)),
      AD_CASE("ties:C,E,H,W", "F.max_pool2d(a, 3, 2, 1)", max_pool2d(a, 3, 2, 1)),
      AD_CASE("D,H,W", "F.max_pool2d(a, (3, 2), 1, (0, 1))", max_pool2d(a, {3, 2}, 1, {0, 1})),
      AD_CASE("C,E,H,W", "F.avg_pool2d(a, 2)", avg_pool2d(a, 2)),
      AD_CASE("D,H,W", "F.avg_pool2d(a, (3, 2), (2, 1), 1)", avg_pool2d(a, {3, 2}, {2, 1}, 1)),
  };
}

}  // namespace op_cases
