#include "against_cpu.h"

using namespace ad;

TEST_CASE_FIXTURE(Gpu, "embedding, with rare, frequent and equal indices") {
  for (const DType dtype : kRealTypes) {
    for (const int width : {1, 13, 72}) {
      for (const Tensor& indices : {randint(500, {7}), randint(500, {20, 300}), randint(497, 500, {1000}),
                                    zeros({64}, kInt64), randint(500, {33}, kInt32)}) {
        check_against_cpu({randn({500, width}, dtype), indices},
                          [](const Tensors& x) { return embedding(x[1], x[0]); });
      }
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "index_select and gather along an inner dimension") {
  for (const DType dtype : kRealTypes) {
    const Tensor x = randn({5, 9, 16}, dtype);
    for (const Tensor& input : {x, misaligned(x)}) {
      check_against_cpu({input, randint(9, {400})},
                        [](const Tensors& in) { return index_select(in[0], 1, in[1]); });
      check_against_cpu({input, randint(9, {5, 400, 16})},
                        [](const Tensors& in) { return gather(in[0], 1, in[1]); });
    }
  }
}

TEST_CASE_FIXTURE(Gpu, "a bad index is thrown once, by the next wait, and the device stays usable") {
  const Tensor table = ones({10, 8});
  const Tensor picked = embedding(tensor({3, 10, 4}), table);
  CHECK_THROWS_WITH_AS(synchronize(), "embedding: index 10 at position 1 is out of range for size 10", Error);
  CHECK(sum(table).item() == 80);

  const Tensor loss = cross_entropy(ones({2, 5}), tensor({-1, 2}));
  CHECK_THROWS_WITH_AS(loss.item(), "cross_entropy: index -1 at position 0 is out of range for size 5",
                       Error);

  const Tensor added = index_add(table, 0, full({100000}, 1e12, kInt64), ones({100000, 8}));
  CHECK_THROWS_WITH_AS(synchronize(), doctest::Contains("index_add: index 1000000000000 at position"), Error);
  CHECK(equal(added, table));
}
