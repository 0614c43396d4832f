// The CPU's float32 loops against float64. CTest runs this once for each instruction set.
#include <ad/ad.h>
#include <doctest/doctest.h>

#include <random>

using namespace ad;

namespace {

// Every 4099th float from 0 to `limit`, and its negative.
Tensor floats_up_to(float limit) {
  std::vector<float> values;
  for (std::uint32_t bits = 1; bits < __builtin_bit_cast(std::uint32_t, limit); bits += 4099) {
    values.push_back(__builtin_bit_cast(float, bits));
  }
  return cat({tensor(values), -tensor(values)});
}

// In units of the last place, where the exact value is finite and not nearly subnormal.
double worst_error(Tensor (*function)(const Tensor&), const Tensor& x) {
  const Tensor exact = function(to(x, kFloat64));
  const Tensor error = abs(function(x) - exact) / abs(exact) * 0x1p23;
  return amax(where(logical_and(isfinite(exact), abs(exact) > 1e-37), error, 0)).item();
}

}  // namespace

TEST_CASE("float functions are within a few units in the last place") {
  const Tensor every = floats_up_to(3e38F);
  CHECK(worst_error(exp, floats_up_to(88.7F)) < 2);
  CHECK(worst_error(expm1, floats_up_to(88.7F)) < 2);
  CHECK(worst_error(sin, every) < 2);
  CHECK(worst_error(cos, every) < 2);
  CHECK(worst_error(log, every) < 2);
  CHECK(worst_error(log1p, every) < 3);
  CHECK(worst_error(tanh, every) < 2);
  CHECK(worst_error(erf, every) < 2);
  CHECK(worst_error(sigmoid, every) < 3);
}

TEST_CASE("a long float sum keeps its digits") {
  const Tensor tenths = full({1 << 21, 2}, 0.1);
  CHECK(mean(tenths).item() == doctest::Approx(0.1F).epsilon(1e-7));
  CHECK(amax(mean(tenths, 0)).item() == doctest::Approx(0.1F).epsilon(1e-7));
}

TEST_CASE("a long product keeps most of the small terms that follow a large one") {
  // Beside the first term each small one rounds away, while 64 of them together do not.
  constexpr double kSmall = 0x1p-25;
  const Tensor terms = cat({ones(1), full(255, kSmall), zeros(16128)});
  const Tensor sums = matmul(expand(terms, {130, -1}), ones({terms.size(0), 130}));
  CHECK(amin(sums).item() >= 1 + 192 * kSmall);
}

TEST_CASE("products of any size and layout are exact on whole numbers") {
  std::mt19937 random(2);
  const auto size = [&] {
    return random() % 6 == 0 ? 1 : 1 + static_cast<std::int64_t>(random() % (random() % 4 == 0 ? 600 : 40));
  };
  const auto matrix = [&](std::int64_t rows, std::int64_t columns, DType dtype) {
    if (random() % 2 == 0) return slice(randint(-3, 4, {rows, columns + 3}, dtype), 1, 3);
    return transpose(slice(randint(-3, 4, {columns, rows + 1}, dtype), 1, 1), 0, 1);
  };
  for (int trial = 0; trial < 300; ++trial) {
    const DType dtype = trial % 3 == 0 ? kFloat64 : kFloat32;
    const Tensor x = matrix(size(), size(), dtype);
    const Tensor weight = matrix(size(), x.size(1), dtype);
    const Tensor bias = randint(5, weight.size(0), dtype);
    INFO(to_string(x.shape()), " by ", to_string(weight.shape()));
    // A random combination of the columns checks them all, without another product.
    const Tensor mix = randint(1, 1000, {weight.size(0), 1}, kFloat64);
    const Tensor expected = sum(x * sum(weight * mix, 0), 1) + sum(bias * flatten(mix));
    REQUIRE(equal(sum(linear(x, weight, bias) * flatten(mix), 1), expected));
  }
}
