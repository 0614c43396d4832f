// What the table of cases cannot reach: the rules that the tape does not call, and the copies that rules
// avoid.
#include <ad/ad.h>
#include <ad/tape.h>
#include <doctest/doctest.h>

using namespace ad;

namespace {

struct Operands {
  Tensor x = rand({3, 4}, kFloat64) + 0.5;
  Tensor seed = randn({3, 4}, kFloat64);
};

}  // namespace

TEST_CASE_FIXTURE(Operands, "a rule for some operands gives the bits of the rule for all") {
  const Tensor row = randn(4, kFloat64);
  Tensor d_x, d_row, d_x_alone, d_row_alone;
  mul_backward(x, row, seed, d_x, d_row);
  mul_left_backward(x, row, seed, d_x_alone);
  mul_right_backward(x, row, seed, d_row_alone);
  CHECK(equal(d_row, d_row_alone));
  div_backward(x, row, x / row, seed, d_x, d_row);
  div_left_backward(x, row, seed, d_x_alone);
  const Tensor weight = randn({4, 4}, kFloat64);
  Tensor d_weight;
  linear_backward(x, weight, row, seed, d_x, d_weight, d_row);
  linear_input_backward(weight, seed, d_x_alone);
  CHECK(equal(d_x, d_x_alone));
}

TEST_CASE_FIXTURE(Operands, "the adjoint of a number agrees with finite differences") {
  constexpr double kNumber = 1.3;
  const auto check = [&](auto function, auto rule) {
    Tensor d_x;
    double d_number = 10;
    rule(d_x, d_number);
    const double slope =
        sum((function(x, kNumber + 1e-6) - function(x, kNumber - 1e-6)) * seed).item() / 2e-6;
    CHECK(d_number - 10 == doctest::Approx(slope).epsilon(1e-7));
    Tensor watched = x;
    Tensor expected;
    Tape tape;
    tape.watch(watched, expected);
    tape.backward(function(watched, kNumber), seed);
    CHECK(equal(d_x, expected));
  };
  check([](const Tensor& t, double s) { return t + s; },
        [&](Tensor& d, double& d_s) { add_scalar_backward(seed, d, d_s); });
  check([](const Tensor& t, double s) { return t - s; },
        [&](Tensor& d, double& d_s) { sub_scalar_backward(seed, d, d_s); });
  check([](const Tensor& t, double s) { return s - t; },
        [&](Tensor& d, double& d_s) { scalar_sub_backward(seed, d_s, d); });
  check([](const Tensor& t, double s) { return s * t; },
        [&](Tensor& d, double& d_s) { mul_scalar_backward(x, kNumber, seed, d, d_s); });
  check([](const Tensor& t, double s) { return t / s; },
        [&](Tensor& d, double& d_s) { div_scalar_backward(x, kNumber, seed, d, d_s); });
  check([](const Tensor& t, double s) { return s / t; },
        [&](Tensor& d, double& d_s) { scalar_div_backward(x, kNumber / x, seed, d_s, d); });
  check([](const Tensor& t, double s) { return pow(t, s); },
        [&](Tensor& d, double& d_s) { pow_scalar_backward(x, kNumber, seed, d, d_s); });

  double d_value = 1;
  full_backward(seed, d_value);
  CHECK(d_value == doctest::Approx(1 + sum(seed).item()));
  Tensor d_one = ones({1, 1});
  item_backward(zeros({1, 1}), 2, d_one);
  CHECK(d_one.item() == 3);
}

TEST_CASE_FIXTURE(Operands, "an absent bias and an empty seed give no adjoint") {
  Tensor d_x, d_bias;
  linear_backward(x, zeros({4, 4}, kFloat64), Tensor(), seed, unused, unused, d_bias);
  tanh_backward(x, {}, d_x);
  chunk_backward<2>(x, 1, {}, d_x);
  cross_entropy_backward({}, {}, {}, {}, d_x);
  CHECK_FALSE(d_bias.defined());
  CHECK_FALSE(d_x.defined());
}

TEST_CASE_FIXTURE(Operands,
                  "accumulate takes a handle, and writes only storage that is the adjoint's alone") {
  Tensor adjoint;
  accumulate(adjoint, x);
  CHECK(adjoint.raw_data() == x.raw_data());
  accumulate(adjoint, seed);
  const void* own = adjoint.raw_data();
  CHECK(own != x.raw_data());
  accumulate(adjoint, seed);
  CHECK(adjoint.raw_data() == own);

  const Tensor first_row = select(adjoint, 0, 0);
  accumulate(adjoint, seed);
  CHECK(equal(first_row, select(x + seed + seed, 0, 0)));

  Tensor expanded = expand(ones(1, kFloat64), x.shape());
  tanh_backward(x, seed, expanded);
  CHECK(allclose(expanded, 1 + seed * (1 - x * x)));
}

TEST_CASE("the rules of slices and embeddings allocate nothing once the adjoint exists") {
  const Tensor table = randn({1000, 8});
  const Tensor seed = randn({2, 8});
  const Tensor indices = tensor({7, 7});
  Tensor adjoint = zeros_like(table);
  reset_peak_memory_stats();
  narrow_backward(table, 0, 7, seed, adjoint);
  embedding_backward(indices, table, seed, adjoint);
  CHECK(max_memory_allocated() == memory_allocated());
  CHECK(allclose(select(adjoint, 0, 7), select(seed, 0, 0) + sum(seed, 0)));
}

TEST_CASE("cross_entropy writes over logits that nothing else holds, with the same bits") {
  Tensor logits = randn({6, 50});
  const Tensor target = tensor({1, -100, 3, 49, 0, 1});
  CrossEntropySaved saved;
  const Tensor seed = unit_seed(cross_entropy_forward(logits, target, -100, Reduction::kMean, saved));
  Tensor beside, over;
  cross_entropy_backward(logits, target, saved, seed, beside);
  const void* storage = logits.raw_data();
  cross_entropy_backward(take(logits), target, saved, seed, over);
  CHECK(over.raw_data() == storage);
  CHECK(equal(over, beside));
}

TEST_CASE("attention on the heads of one projection copies neither its result nor its adjoints") {
  const auto heads = [](const Tensor& x) { return transpose(unflatten(x, 2, {2, 4}), 1, 2); };
  const auto merged = [](const Tensor& x) { return flatten(transpose(x, 1, 2), 2); };
  const Tensor qkv = randn({2, 5, 24});
  const auto [q, k, v] = chunk<3>(qkv, 2);
  AttentionSaved saved;
  const Tensor result = attention_forward(heads(q), heads(k), heads(v), {}, {}, saved);
  CHECK(merged(result).raw_data() == result.raw_data());
  Tensor d_q, d_k, d_v, d_qkv;
  attention_backward(heads(q), heads(k), heads(v), {}, result, saved, result, d_q, d_k, d_v, unused);
  chunk_backward<3>(qkv, 2, {merged(d_q), merged(d_k), merged(d_v)}, d_qkv);
  CHECK(d_qkv.raw_data() == d_q.raw_data());
  CHECK(equal(d_qkv, cat({merged(d_q), merged(d_k), merged(d_v)}, 2)));
}

TEST_CASE("dropout keeps its share of the elements, by seed and position alone") {
  const Tensor x = ones({300, 300});
  const Tensor kept = dropout(x, 0.25, 1);
  CHECK(mean(to(kept == 0, kFloat64)).item() == doctest::Approx(0.25).epsilon(0.005));
  CHECK(amax(kept).item() == doctest::Approx(4.0 / 3));
  CHECK(equal(kept, dropout(transpose(x, 0, 1), 0.25, 1)));
  CHECK(equal(kept == 0, dropout(to(x, kBFloat16), 0.25, 1) == 0));
  CHECK(mean(kept * dropout(x, 0.25, 2)).item() == doctest::Approx(1).epsilon(0.01));
}

TEST_CASE("a convolution that goes in parts equals one of each image") {
  const Tensor images = randn({3, 2, 250, 250});
  const Tensor weight = randn({1, 2, 8, 8});
  const Tensor result = conv2d(images, weight);
  Tensor d_images, d_weight, d_weight_by_image;
  conv2d_backward(images, weight, {}, {}, result, d_images, d_weight, unused);
  for (int i = 0; i < 3; ++i) {
    const Tensor image = select(images, 0, i);
    CHECK(equal(conv2d(image, weight), select(result, 0, i)));
    Tensor d_image;
    conv2d_backward(image, weight, {}, {}, select(result, 0, i), d_image, d_weight_by_image, unused);
    CHECK(equal(d_image, select(d_images, 0, i)));
  }
  CHECK(allclose(d_weight, d_weight_by_image, 1e-5, 1));
}
