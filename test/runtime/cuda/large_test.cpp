// Tensors of more than 2^31 elements. Each repeats a block whose size is no power of two, so that an index
// that wraps reads another value, and every repeat of a result must match the block's own result.
#include <cuda_runtime_api.h>

#include "against_cpu.h"

using namespace ad;

namespace {

constexpr std::int64_t kRows = 37;
constexpr std::int64_t kWidth = 1000;
constexpr std::int64_t kRepeats = 120000;
static_assert(kRepeats * kRows * kWidth > std::int64_t{1} << 32);

bool lacks_memory() {
  std::size_t available = 0;
  std::size_t total = 0;
  return cudaMemGetInfo(&available, &total) == cudaSuccess && available < std::size_t{60} << 30;
}

Tensor repeated(const Tensor& block) {
  Shape shape{kRepeats};
  for (const std::int64_t size : block.shape()) shape.push_back(size);
  return flatten(contiguous(expand(block, shape)), 0, 1);
}

void check_repeats(const Tensor& result, const Tensor& block) {
  const Tensor repeats = unflatten(result, 0, {kRepeats, -1});
  for (const std::int64_t repeat : {std::int64_t{0}, kRepeats / 2, kRepeats - 1}) {
    CHECK(relative_error(select(repeats, 0, repeat), block) <= tolerance(kBFloat16));
  }
  CHECK(relative_error(amax(repeats, 0), block) <= tolerance(kBFloat16));
  CHECK(relative_error(amin(repeats, 0), block) <= tolerance(kBFloat16));
}

struct Large : Gpu {
  Tensor block = randn({kRows, kWidth}, kBFloat16);
  Tensor x = repeated(block);
};

}  // namespace

TEST_SUITE("large" * doctest::skip(lacks_memory())) {
  TEST_CASE_FIXTURE(Large, "maps") {
    check_repeats(x, block);
    check_repeats(gelu(x), gelu(block));
    check_repeats(slice(x, 1, 1) * 2, slice(block, 1, 1) * 2);
    check_repeats(transpose(contiguous(transpose(x, 0, 1)), 0, 1), block);
    const Tensor dropped = select(dropout(x, 0.5, 1), 0, -1);
    CHECK(all(logical_or(dropped == 0, dropped == 2 * select(block, 0, -1))).item() == 1);
  }

  TEST_CASE_FIXTURE(Large, "reductions") {
    check_repeats(sum(x, 1), sum(block, 1));
    CHECK(relative_error(mean(x, 0), mean(block, 0)) <= tolerance(kBFloat16));
    CHECK(relative_error(mean(abs(x)), mean(abs(block))) <= tolerance(kBFloat16));
    Tensor last = select(flatten(x), 0, -1);
    copy_(last, full({}, 100));
    CHECK(argmax(x).item() == x.numel() - 1);
  }

  TEST_CASE_FIXTURE(Large, "row-wise kernels") {
    check_repeats(softmax(x, 1), softmax(block, 1));
    const Tensor weight = randn({kWidth}, kBFloat16);
    const auto norm_and_adjoint = [&](const Tensor& input) {
      NormSaved saved;
      const Tensor result = layer_norm_forward(input, weight, {}, 1e-5, saved);
      Tensor d_input;
      layer_norm_backward(input, weight, {}, saved, result, d_input, unused, unused);
      return d_input;
    };
    check_repeats(norm_and_adjoint(x), norm_and_adjoint(block));

    const auto loss_adjoint = [](const Tensor& logits, const Tensor& target) {
      CrossEntropySaved saved;
      const Tensor losses = cross_entropy_forward(logits, target, -100, Reduction::kNone, saved);
      Tensor d_logits;
      cross_entropy_backward(logits, target, saved, losses, d_logits);
      return d_logits;
    };
    const Tensor target = randint(kWidth, {kRows});
    check_repeats(loss_adjoint(x, repeated(target)), loss_adjoint(block, target));
  }

  TEST_CASE_FIXTURE(Large, "indexing") {
    const Tensor indices = repeated(arange(kRows));
    check_repeats(embedding(indices, block), block);
    Tensor d_block;
    embedding_backward(indices, block, x, d_block);
    CHECK(relative_error(d_block, block * kRepeats) <= tolerance(kBFloat16));

    const Tensor last_rows = arange(x.size(0) - kRows, x.size(0));
    CHECK(equal(embedding(last_rows, index_add(x, 0, last_rows, block)), 2 * block));
  }

  TEST_CASE_FIXTURE(Large, "products") {
    const Tensor weight = randn({kWidth, kWidth}, kBFloat16);
    check_repeats(linear(x, weight), linear(block, weight));
  }
}
