// The handle, factories, host copies, printing and memory statistics.
#include <ad/ad.h>
#include <doctest/doctest.h>

#include <cmath>
#include <sstream>
#include <thread>

using namespace ad;
using Values = std::vector<double>;

TEST_CASE("a tensor describes itself") {
  const Tensor x = transpose(zeros({2, 3, 4}, kFloat64), 0, 2);
  CHECK(x.shape() == Shape{4, 3, 2});
  CHECK(x.strides() == Shape{1, 4, 12});
  CHECK(x.size(-1) == 2);
  CHECK(x.numel() == 24);
  CHECK(x.dtype() == kFloat64);
  CHECK_FALSE(x.is_contiguous());
  CHECK_FALSE(Tensor().defined());
}

TEST_CASE("compound assignment rebinds one handle, and copy_ is seen by all") {
  Tensor x = ones(2);
  const Tensor before = x;
  x += 1;
  x *= x;
  CHECK(to_vector(x) == Values{4, 4});
  CHECK(to_vector(before) == Values{1, 1});

  Tensor last = select(x, 0, 1);
  copy_(last, full({}, 9, kInt32));
  CHECK(to_vector(x) == Values{4, 9});
}

TEST_CASE("copy_ reads an overlapping source as it was") {
  const Tensor x = arange(5000, kFloat32);
  Tensor tail = slice(x, 0, 1);
  copy_(tail, slice(x, 0, 0, -1));
  CHECK(equal(tail, arange(4999, kFloat32)));
}

TEST_CASE("factories") {
  CHECK(to_vector(arange(7, 0, -3)) == Values{7, 4, 1});
  CHECK(arange(3).dtype() == kInt64);
  CHECK(arange(0).numel() == 0);
  CHECK(to_vector(eye(2)) == Values{1, 0, 0, 1});
  CHECK(to_vector(full_like(zeros(2, kInt32), 2.5)) == Values{2, 2});
  CHECK(tensor({1, 2}).dtype() == kInt64);
  CHECK(tensor({1.0, 2.0}, {2, 1}).dtype() == kFloat32);
  constexpr std::int64_t kOdd = (std::int64_t{1} << 60) + 1;
  CHECK(to_vector<std::int64_t>(arange(2) + kOdd) == std::vector{kOdd, kOdd + 1});
}

TEST_CASE("the default dtype applies to factories and to promoted integers") {
  set_default_dtype(kBFloat16);
  const Tensor x = randn(2);
  const Tensor half = arange(2) / 2;
  set_default_dtype(kFloat32);
  CHECK(x.dtype() == kBFloat16);
  CHECK(half.dtype() == kBFloat16);
}

TEST_CASE("random tensors repeat with their seed, and have their distribution") {
  manual_seed(5);
  const Tensor normal = randn(200001, kFloat64);
  const Tensor next = randn(200001, kFloat64);
  manual_seed(5);
  CHECK(equal(randn(200001), to(normal, kFloat32)));
  CHECK(std::abs(mean(normal).item()) < 0.01);
  CHECK(std::abs(mean(normal * next).item()) < 0.01);
  CHECK(std::abs(mean(slice(normal, 0, 1) * slice(normal, 0, 0, -1)).item()) < 0.01);
  CHECK(var(normal).item() == doctest::Approx(1).epsilon(0.01));
  CHECK(mean(pow(normal, 4)).item() == doctest::Approx(3).epsilon(0.03));

  const Tensor uniform = rand(200000, kBFloat16);
  CHECK(amax(uniform).item() < 1);
  CHECK(mean(uniform).item() == doctest::Approx(0.5).epsilon(0.005));
  const Tensor whole = randint(-2, 3, 1000);
  CHECK(amin(whole).item() == -2);
  CHECK(amax(whole).item() == 2);
}

TEST_CASE("every 16-bit value survives float32, and ties round to even") {
  std::vector<std::uint16_t> bits(1 << 16);
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<std::uint16_t>(i);
  for (const DType dtype : {kFloat16, kBFloat16}) {
    const std::size_t infinity = dtype == kFloat16 ? 0x7c00 : 0x7f80;
    const Tensor wide = to(from_host(bits.data(), bits.size(), dtype), kFloat32);
    std::vector<std::uint16_t> back(bits.size());
    to_host(to(wide, dtype), back.data());
    const Tensor finite = to(slice(wide, 0, 0, infinity), kFloat64);
    std::vector<std::uint16_t> rounded(infinity - 1);
    to_host(to((slice(finite, 0, 1) + slice(finite, 0, 0, -1)) / 2, dtype), rounded.data());
    int wrong = 0;
    for (std::size_t i = 0; i < bits.size(); ++i) {
      const bool is_nan = (i & 0x7fff) > infinity;
      if (is_nan ? (back[i] & 0x7fffU) <= infinity : back[i] != i) ++wrong;
      if (i < rounded.size() && rounded[i] != i + i % 2) ++wrong;
    }
    CHECK(wrong == 0);
  }
  CHECK(to_vector(tensor({65519.0, 65520.0, 0x1p-24}, kFloat16)) == Values{65504, INFINITY, 0x1p-24});
}

TEST_CASE("reals saturate when they become integers") {
  CHECK(to_vector(to(tensor({1e20, -1e20, std::nan(""), -1.9}), kInt32)) ==
        Values{INT32_MAX, INT32_MIN, 0, -1});
}

TEST_CASE("printing") {
  std::ostringstream stream;
  stream << tensor({1.5, 2.0, 3.0, 4.0}, {2, 2});
  CHECK(stream.str() == "float32[2, 2] on cpu\n[[1.5, 2],\n [3, 4]]");
  CHECK(to_string(arange(2000)) == "int64[2000] on cpu [0, 1, 2, ..., 1997, 1998, 1999]");
  CHECK(to_string(ones({}, kBool)) == "bool[] on cpu true");
  CHECK(to_string(Tensor()) == "undefined");
}

TEST_CASE("a view keeps its storage alive, and the statistics follow") {
  const std::size_t before = memory_allocated();
  reset_peak_memory_stats();
  Tensor row = select(ones({10, 100}), 0, 3);
  CHECK(memory_allocated() == before + 4000);
  CHECK(to_vector(row) == Values(100, 1));
  row = {};
  CHECK(memory_allocated() == before);
  CHECK(max_memory_allocated() >= before + 4000);
  empty_cache();
  reset_peak_memory_stats();
  CHECK(max_memory_allocated() == before);
}

TEST_CASE("threads may share tensors") {
  const Tensor weight = randn({64, 64});
  const Tensor expected = tanh(matmul(weight, transpose(weight, 0, 1)));
  int wrong[2] = {};
  const auto work = [&](int& count) {
    for (int i = 0; i < 200; ++i)
      count += equal(tanh(matmul(weight, transpose(weight, 0, 1))), expected) ? 0 : 1;
  };
  std::thread other(work, std::ref(wrong[0]));
  work(wrong[1]);
  other.join();
  CHECK(wrong[0] + wrong[1] == 0);
}

TEST_CASE("positions beyond 32 bits") {
  // The pages that are never touched cost nothing.
  constexpr std::int64_t kRow = std::int64_t{1} << 30;
  Tensor far = select(empty({3, kRow + 1}, kBool), 1, kRow);
  copy_(far, tensor({1, 0, 1}));
  CHECK(to_vector(far) == Values{1, 0, 1});
  far = {};
  empty_cache();
}
