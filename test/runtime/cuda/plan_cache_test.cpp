#include "cuda/plan_cache.h"

#include <doctest/doctest.h>

TEST_CASE("a full plan cache forgets what was used longest ago") {
  ad::detail::cuda::PlanCache<1, int> cache(8);
  int made = 0;
  const auto plan = [&](int key) { return cache.find_or_make({key}, [&] { return ++made; }); };
  for (int key = 0; key < 100; ++key) {
    CHECK(plan(key) == key + 1);
    CHECK(plan(0) == 1);
  }
  CHECK(made == 100);
  CHECK(plan(99) == 100);
  CHECK(plan(1) == 101);
}
