#include <cmath>

#include "against_cpu.h"

using namespace ad;

namespace {

struct Problem {
  int batch, heads, kv_heads, queries, keys, key_size, value_size;
};

Tensors random_operands(const Problem& p, DType dtype) {
  return {randn({p.batch, p.heads, p.queries, p.key_size}, dtype),
          randn({p.batch, p.kv_heads, p.keys, p.key_size}, dtype),
          randn({p.batch, p.kv_heads, p.keys, p.value_size}, dtype)};
}

bool is_fused(const Tensors& x, const AttentionOptions& options, const Tensor& mask = {}) {
  AttentionSaved saved;
  attention_forward(x[0], x[1], x[2], options, mask, saved);
  return saved.logsumexp.defined();
}

// cuDNN has other backward kernels for deterministic mode.
void check_in_both_modes(const Tensors& inputs, const std::function<Tensor(const Tensors&)>& function) {
  for (const bool is_deterministic : {false, true}) {
    CAPTURE(is_deterministic);
    set_deterministic(is_deterministic);
    check_against_cpu(inputs, function);
  }
}

}  // namespace

TEST_CASE_FIXTURE(Gpu, "fused attention: causal, grouped and of awkward lengths") {
  for (const Problem& problem : {Problem{2, 3, 3, 256, 256, 64, 64}, Problem{2, 6, 2, 77, 77, 32, 32},
                                 Problem{1, 2, 1, 50, 131, 128, 128}, Problem{3, 1, 1, 140, 20, 40, 24}}) {
    for (const bool causal : {true, false}) {
      CAPTURE(causal);
      const Tensors operands = random_operands(problem, causal ? kBFloat16 : kFloat16);
      CHECK(is_fused(operands, {.is_causal = causal}) == HAS_FUSED_ATTENTION);
      check_in_both_modes(operands, [&](const Tensors& x) {
        return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = causal});
      });
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "fused attention over views of one projection") {
  const auto attend = [](const Tensors& x) {
    const auto [q, k, v] = chunk<3>(transpose(unflatten(x[0], 2, {12, 32}), 1, 2), 1);
    return flatten(transpose(scaled_dot_product_attention(q, k, v, {.is_causal = true}), 1, 2), 2);
  };
  check_in_both_modes({randn({2, 200, 384}, kBFloat16)}, attend);
}

TEST_CASE_FIXTURE(Gpu, "fused attention over sequences that are padded on the left") {
  const Tensor is_token = arange(136) >= view(tensor({0, 70}), {2, 1, 1, 1});
  const Tensor rows = transpose(is_token, 2, 3);
  // The last is the lowest bfloat16, which transformers uses.
  for (const double hidden : {-HUGE_VAL, -1e4, -1e9, -0x1.fep127}) {
    CAPTURE(hidden);
    Tensors operands = random_operands({2, 2, 2, 136, 136, 64, 64}, kBFloat16);
    operands.push_back(where(is_token, zeros({1}, kBFloat16), hidden));
    operands.push_back(rows);
    check_in_both_modes(operands, [](const Tensors& x) {
      return where(x[4], scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true}, detach(x[3])),
                   0.0);
    });
  }
}

TEST_CASE_FIXTURE(Gpu, "fused attention where a finite mask covers whole rows" *
                           doctest::skip(!HAS_FUSED_ATTENTION)) {
  // The second sequence has only padding, and with the causal mask so have the first one's first rows.
  const Tensor is_token = arange(136) >= view(tensor({70, 136}), {2, 1, 1, 1});
  const Tensor mask = where(is_token, zeros({1}, kBFloat16), -1e9);
  Tensors operands = random_operands({2, 2, 2, 136, 136, 64, 64}, kBFloat16);
  for (const Tensor& layout : {mask, misaligned(expand(mask, {2, 2, 136, 136}))}) {
    operands.resize(3);
    operands.push_back(layout);
    for (const bool causal : {true, false}) {
      CHECK(is_fused(operands, {.is_causal = causal}, layout));
      check_against_cpu(operands, [&](const Tensors& x) {
        return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = causal}, detach(x[3]));
      });
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "fused attention under masks, some of whose rows hide every key") {
  const Tensors operands = random_operands({2, 4, 2, 72, 136, 64, 64}, kBFloat16);
  for (const Shape& shape :
       {Shape{2, 4, 72, 136}, Shape{72, 136}, Shape{2, 1, 72, 136}, Shape{2, 1, 1, 136}}) {
    INFO("mask ", to_string(shape));
    const Tensor mask = logical_and(rand(shape) < 0.7, slice(rand(shape), -1, 0, 1) < 0.7);
    CHECK(is_fused(operands, {}, mask) == HAS_FUSED_ATTENTION);
    check_in_both_modes({operands[0], operands[1], operands[2], mask}, [](const Tensors& x) {
      return scaled_dot_product_attention(x[0], x[1], x[2], {}, x[3]);
    });
  }
  const Tensor bias = randn({4, 72, 136}, kBFloat16);
  check_against_cpu({operands[0], operands[1], operands[2], bias}, [](const Tensors& x) {
    return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true, .scale = 0.1}, detach(x[3]));
  });
}

TEST_CASE_FIXTURE(Gpu, "attention that cuDNN cannot take works from products") {
  const auto attend = [](const Tensors& x) {
    return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true});
  };
  const Tensors usable = random_operands({2, 2, 2, 24, 24, 16, 16}, kBFloat16);
  for (const Tensors& operands : {random_operands({2, 4, 2, 33, 45, 32, 16}, kFloat32),
                                  random_operands({2, 2, 2, 9, 9, 5, 5}, kBFloat16),
                                  random_operands({70000, 1, 1, 3, 3, 8, 8}, kFloat16),
                                  Tensors{misaligned(usable[0]), usable[1], usable[2]}}) {
    CHECK(!is_fused(operands, {.is_causal = true}));
    check_against_cpu(operands, attend);
  }
  check_against_cpu(usable, [](const Tensors& x) {
    return scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true, .scale = -0.25});
  });
  check_against_cpu(random_operands({2, 2, 2, 1, 40, 16, 16}, kBFloat16),
                    [](const Tensors& x) { return scaled_dot_product_attention(x[0], x[1], x[2]); });
}
