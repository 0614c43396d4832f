// Faults found in real training code, each beside its right version, in float32 and bfloat16.
#include <ad/ad.h>

#include <cmath>
#include <cstdlib>
#include <map>
#include <vector>

#include "checked.h"

using ad::randn;
using ad::Tensor;
using Tensors = std::vector<Tensor>;

namespace {

using checked::verify::Verdict;
using OfTensors = checked::Function<Tensors, Tensor>;
using Backward = std::function<void(const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty)>;

struct Model {
  std::function<Tensors()> example;
  OfTensors::Body f;
  Backward backward;

  [[nodiscard]] checked::verify::ExampleReport check(bool is_faulty, const std::string& dtype,
                                                     std::uint64_t seed = 0) const {
    checked::verify::TensorSupport* tensors = checked::verify::tensor_support();
    tensors->reset(seed, {"cpu", "float32"});
    const auto vjp = [&](const Tensors& x, const Tensor& d_result, Tensors& d_x) {
      Tensor result = f(x);
      d_x.resize(x.size());
      backward(x, d_result, d_x, is_faulty);
      return result;
    };
    return OfTensors::check(example(), f, vjp, tensors, {"", dtype}, seed);
  }
};

void expect_pass(const checked::verify::ExampleReport& report, const char* words = "") {
  const std::string shown = checked::text(report);
  INFO(shown);
  CHECK(report.verdict() <= Verdict::kNumeric);
  CHECK(shown.find(words) != std::string::npos);
}

// `words` are from the report on the fault.
void expect_caught(const Model& model, const char* words,
                   const std::vector<std::string>& dtypes = {"float32", "bfloat16"}) {
  for (const std::string& dtype : dtypes) {
    for (std::uint64_t seed = 0; seed < checked::seed_count(1, 5); ++seed) {
      expect_pass(model.check(false, dtype, seed));
      checked::expect(model.check(true, dtype, seed), "different", words);
    }
  }
}

Tensors one_matrix() {
  return {randn({6, 8})};
}

Tensor square(const Tensors& x) {
  return x[0] * x[0];
}

Tensor one_hot(const Tensor& targets, const Tensor& logits) {
  return to(unsqueeze(targets, 1) == ad::arange(logits.size(1)), logits.dtype());
}

// `square` with its two passes, of which the first may leave the input in a static.
struct InHalves : OfTensors {
  static inline bool is_faulty = false;
  static inline Tensor last_input;
  struct Saved {
    Tensor input;
  };

  static Tensor forward(auto& a, Saved& saved) {
    (is_faulty ? last_input : saved.input) = std::get<0>(a)[0];
    return square(std::get<0>(a));
  }
  static void backward(auto& /*a*/, Saved& saved, auto& seed, auto& d) {
    std::get<0>(d).resize(1);
    accumulate(std::get<0>(d)[0], 2.0 * (is_faulty ? last_input : saved.input) * seed);
  }
  static Tensor vjp(auto& a, auto& seed, auto& d) {
    Saved saved;
    Tensor result = forward(a, saved);
    backward(a, saved, seed, d);
    return result;
  }
};

}  // namespace

TEST_CASE("= for +=") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    if (is_faulty) d_x[0] = Tensor();
    accumulate(d_x[0], 2.0 * x[0] * d);
  };
  expect_caught({one_matrix, square, backward}, "adjoints that start non-zero");
}

TEST_CASE("a tied weight's second contribution dropped") {
  const auto example = [] { return Tensors{randn({12, 8}), ad::randint(12, {6})}; };
  const auto f = [](const Tensors& x) { return linear(embedding(x[1], x[0]), x[0]); };
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], matmul(transpose(d, 0, 1), embedding(x[1], x[0])));
    if (!is_faulty) embedding_backward(x[1], x[0], matmul(d, x[0]), d_x[0]);
  };
  expect_caught({example, f, backward}, "d_x.0");
}

TEST_CASE("a seed assumed to be 1") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], is_faulty ? 2.0 * x[0] : 2.0 * x[0] * d);
  };
  expect_caught({one_matrix, [](const Tensors& x) { return sum(square(x)); }, backward}, "d_x.0");
}

TEST_CASE("a seed assumed to be uniform") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], 2.0 * x[0] * (is_faulty ? select(d, 0, 0) : unsqueeze(d, 1)));
  };
  expect_caught({one_matrix, [](const Tensors& x) { return sum(square(x), 1); }, backward}, "d_x.0");
}

TEST_CASE("the mean taken over ignored tokens, of which the example has none") {
  const auto example = [] { return Tensors{randn({12, 10}), ad::randint(10, {12})}; };
  const auto f = [](const Tensors& x) { return cross_entropy(x[0], x[1], -1); };
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const Tensor counts = to(unsqueeze(x[1] != -1.0, 1), d.dtype());
    const Tensor count = sum(is_faulty ? ones_like(counts) : counts);
    accumulate(d_x[0], (softmax(x[0], 1) - one_hot(x[1], x[0])) * counts * (d / count));
  };
  expect_caught({example, f, backward}, "on ignored targets in 'x.1'");
}

TEST_CASE("a grouped-query gradient summed on the wrong axis") {
  const auto example = [] { return Tensors{randn({4, 6, 8}), randn({2, 6, 8}), randn({2, 6, 8})}; };
  const auto f = [](const Tensors& x) { return scaled_dot_product_attention(x[0], x[1], x[2]); };
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const std::int64_t heads = x[1].size(0);
    const std::int64_t group = x[0].size(0) / heads;
    const auto repeated = [&](const Tensor& t) {
      return flatten(expand(unsqueeze(t, 1), {heads, group, -1, -1}), 0, 1);
    };
    const auto summed = [&](const Tensor& t) {
      return is_faulty ? sum(unflatten(t, 0, {group, heads}), 0) : sum(unflatten(t, 0, {heads, group}), 1);
    };
    ad::AttentionSaved saved;
    const Tensor result = attention_forward(x[0], repeated(x[1]), repeated(x[2]), {}, {}, saved);
    Tensor d_key;
    Tensor d_value;
    attention_backward(x[0], repeated(x[1]), repeated(x[2]), {}, result, saved, d, d_x[0], d_key, d_value,
                       ad::unused);
    accumulate(d_x[1], summed(d_key));
    accumulate(d_x[2], summed(d_value));
  };
  expect_caught({example, f, backward}, "d_x.1");
}

TEST_CASE("a broadcast gradient summed on the wrong axis of a square") {
  const auto example = [] { return Tensors{randn({8, 8}), randn({8})}; };
  const Backward backward = [](const Tensors&, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], d);
    accumulate(d_x[1], sum(d, is_faulty ? 1 : 0));
  };
  expect_caught({example, [](const Tensors& x) { return x[0] + x[1]; }, backward}, "d_x.1");
}

TEST_CASE("an in-place update of a value still needed") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const Tensor hidden = 2.0 * x[0];
    Tensor buffer = is_faulty ? hidden : clone(hidden);
    copy_(buffer, 2.0 * d);
    accumulate(d_x[0], buffer * cos(hidden));
  };
  expect_caught({one_matrix, [](const Tensors& x) { return sin(2.0 * x[0]); }, backward}, "d_x.0");
}

TEST_CASE("a non-contiguous seed, input or adjoint read as contiguous") {
  for (int culprit = 0; culprit < 3; ++culprit) {
    const Backward backward = [=](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
      Tensors read{d, x[0], d_x[0]};
      Tensor& t = read[culprit];
      if (is_faulty && t.defined()) t = ad::from_host(t.raw_data(), t.shape(), t.dtype(), ad::kCpu);
      accumulate(read[2], 2.0 * read[1] * read[0]);
      d_x[0] = read[2];
    };
    expect_caught({one_matrix, square, backward}, "on transposed tensors");
  }
}

TEST_CASE("a different dropout mask on recomputation") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], d * dropout(ones_like(x[0]), 0.25, is_faulty ? 8 : 7));
  };
  expect_caught({one_matrix, [](const Tensors& x) { return dropout(x[0], 0.25, 7); }, backward}, "d_x.0");
}

TEST_CASE("NaN from a fully masked row, of which the example has none") {
  const auto f = [](const Tensors& x) { return scaled_dot_product_attention(x[0], x[1], x[2], {}, x[3]); };
  const auto example = [] {
    const Tensor causal = unsqueeze(ad::arange(6), 1) >= ad::arange(6);
    return Tensors{randn({1, 6, 8}), randn({1, 6, 8}), randn({1, 6, 8}), causal};
  };
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const double scale = 1 / std::sqrt(static_cast<double>(x[0].size(2)));
    Tensor p = softmax(where(x[3], matmul(x[0], transpose(x[1], 1, 2)) * scale, -HUGE_VAL), 2);
    if (!is_faulty) p = where(x[3], p, 0.0);
    const Tensor d_p = matmul(d, transpose(x[2], 1, 2));
    const Tensor d_scores = p * (d_p - sum(p * d_p, 2, true)) * scale;
    accumulate(d_x[0], matmul(d_scores, x[1]));
    accumulate(d_x[1], matmul(transpose(d_scores, 1, 2), x[0]));
    accumulate(d_x[2], matmul(transpose(p, 1, 2), d));
  };
  expect_caught({example, f, backward}, "on a whole row of 0 in 'x.3'");
}

TEST_CASE("a missing term in layer norm") {
  for (const bool lacks_mean : {false, true}) {
    const Backward backward = [=](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
      const Tensor normed = layer_norm(x[0]);
      Tensor term = d;
      if (!is_faulty || !lacks_mean) term = term - mean(d, 1, true);
      if (!is_faulty || lacks_mean) term = term - normed * mean(d * normed, 1, true);
      accumulate(d_x[0], term * rsqrt(var(x[0], 1, 0, true) + 1e-5));
    };
    const auto example = [] { return Tensors{randn({6, 256})}; };
    expect_caught({example, [](const Tensors& x) { return layer_norm(x[0]); }, backward}, "d_x.0");
  }
}

TEST_CASE("a copy of a weight that is cached by its address") {
  std::map<const void*, std::pair<Tensor, Tensor>> cache;  // it holds the weight, so no address is reused
  const Backward backward = [&](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    Tensor doubled = 2.0 * x[0];
    if (is_faulty) doubled = cache.try_emplace(x[0].raw_data(), x[0], doubled).first->second.second;
    accumulate(d_x[0], doubled * d);
  };
  expect_caught({one_matrix, square, backward}, "on new data at the same addresses");
}

TEST_CASE("a saved value that is kept in a static") {
  for (const char* dtype : {"float32", "bfloat16"}) {
    const auto check = [&](bool is_faulty) {
      InHalves::is_faulty = is_faulty;
      return OfTensors::check<InHalves>(one_matrix(), square, nullptr, checked::verify::tensor_support(),
                                        {"", dtype});
    };
    expect_pass(check(false), "older than the last forward pass");
    checked::expect(check(true), "different", "from f_backward on a Saved struct that is older");
  }
}

TEST_CASE("a changed input, seed, or other handle of an adjoint") {
  const std::vector<const char*> words{"it changed its input 'x.0'", "it changed its seed 'd_result'",
                                       "which another tensor shares"};
  for (int victim = 0; victim < 3; ++victim) {
    const Backward backward = [=](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
      Tensor sum = 2.0 * x[0] * d;
      accumulate(sum, d_x[0]);
      Tensor storage = Tensors{x[0], d, d_x[0]}[victim];
      if (is_faulty && storage.defined()) copy_(storage, sum);
      d_x[0] = sum;
    };
    expect_caught({one_matrix, square, backward}, words[victim]);
  }
}

TEST_CASE("a buffer that is assumed to start at zero") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], (is_faulty ? empty_like(d) : zeros_like(d)) + 2.0 * x[0] * d);
  };
  expect_caught({one_matrix, square, backward}, "is NaN");
}

TEST_CASE("a write just outside a tensor") {
  for (const bool is_before : {false, true}) {
    const Backward backward = [=](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
      Tensor term = clone(2.0 * x[0] * d);
      const auto bytes = term.numel() * static_cast<std::int64_t>(element_size(term.dtype()));
      if (is_faulty) static_cast<char*>(term.mutable_raw_data())[is_before ? -1 : bytes] = 0;
      accumulate(d_x[0], term);
    };
    expect_caught({one_matrix, square, backward},
                  is_before ? "wrote before the start" : "wrote past the end");
  }
}

TEST_CASE("a drop in precision") {
  const Backward through_half = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], 2.0 * (is_faulty ? to(to(x[0], ad::kFloat16), d.dtype()) : x[0]) * d);
  };
  expect_caught({one_matrix, square, through_half}, "d_x.0", {"float32"});

  const Backward running_sum = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const Tensor terms = to(d * x[0], is_faulty ? ad::kBFloat16 : ad::kFloat64);
    Tensor total = select(terms, 0, 0);
    for (std::int64_t row = 1; row < terms.size(0); ++row) total = total + select(terms, 0, row);
    accumulate(d_x[0], expand(d * x[1], x[0].shape()));
    accumulate(d_x[1], to(total, d.dtype()));
  };
  const auto example = [] { return Tensors{1.0 + ad::rand({512, 16}), randn({16})}; };
  expect_caught({example, [](const Tensors& x) { return sum(x[0] * x[1], 0); }, running_sum}, "d_x.1");
}

TEST_CASE("a tail that the example's sizes do not have") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const std::int64_t width = x[0].size(1);
    const Tensor is_done = ad::arange(width) < static_cast<double>(is_faulty ? width / 4 * 4 : width);
    accumulate(d_x[0], where(is_done, 2.0 * x[0] * d, 0.0));
  };
  expect_caught({one_matrix, square, backward}, "on sizes 5 for 6, 7 for 8");
}

TEST_CASE("an axis that is lost at size 1") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    const Tensor term = 2.0 * x[0] * d;
    d_x[0] = d_x[0].defined() ? d_x[0] + term : is_faulty ? squeeze(term) : term;
  };
  expect_caught({one_matrix, square, backward}, "on size 1 for 6");
}

TEST_CASE("code may refuse other sizes, and the report says so") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool) {
    if (x[0].size(1) != 8) throw std::invalid_argument("the width must be 8");
    accumulate(d_x[0], 2.0 * x[0] * d);
  };
  expect_pass(Model{one_matrix, square, backward}.check(false, "float32"), "refuses sizes 5 for 6, 7 for 8");
}

TEST_CASE("a size on which the reference crashes is left out") {
  const auto factor = [](const Tensors& x) {
    if (x[0].size(1) == 1) std::abort();
    return 3.0;
  };
  const Backward backward = [&](const Tensors& x, const Tensor& d, Tensors& d_x, bool) {
    accumulate(d_x[0], d * factor(x));
  };
  const Model model{one_matrix, [&](const Tensors& x) { return x[0] * factor(x); }, backward};
  expect_pass(model.check(false, "float32"), "; size 1 for 6\n");
}

TEST_CASE("a fault confined to a row of small elements") {
  const auto scales = [](const Tensor& x, double first) {
    return unsqueeze(where(ad::arange(x.size(0)) == 0.0, first, ad::ones({1}, x.options())), 1);
  };
  for (const auto& [dtype, small] : {std::pair{"float32", 1e-8}, {"bfloat16", 1e-2}}) {
    const double size = small;
    const Backward backward = [&](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
      accumulate(d_x[0], 2.0 * x[0] * d * scales(d, is_faulty ? size / 2 : size));
    };
    const auto f = [&](const Tensors& x) { return square(x) * scales(x[0], size); };
    expect_caught({one_matrix, f, backward}, "of its row", {dtype});
  }
}

TEST_CASE("a factor that is too near 1 for any one element to show") {
  const Backward backward = [](const Tensors& x, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], x[0] * d * (is_faulty ? 2.04 : 2.0));
  };
  expect_caught({[] { return Tensors{randn({32, 32})}; }, square, backward}, "d_x.0");
}

TEST_CASE("a gradient that underflows is compared with a larger seed") {
  const Backward backward = [](const Tensors&, const Tensor& d, Tensors& d_x, bool is_faulty) {
    accumulate(d_x[0], d * 1e-4 * (is_faulty ? -1e-4 : 1e-4));
  };
  const Model model{one_matrix, [](const Tensors& x) { return x[0] * 1e-4 * 1e-4; }, backward};
  expect_caught(model, "on seeds scaled by 2^12", {"float16"});
  CHECK_FALSE(checked::finding(model.check(false, "float16"), "d_x.0").empty);
}
