#include <ad/tape.h>
#include <doctest/doctest.h>

#include "hooks.ad.h"

using namespace hooks;

TEST_CASE("a hook clips the adjoint of the later uses alone") {
  double d_x = 0;
  CHECK(clipped_grad(3, 0.5, d_x) == 909);
  CHECK(d_x == 9);
}

TEST_CASE("a hook may be an object, and its variable a vector") {
  double d_x = 0;
  CHECK(reversed_grad(3, d_x) == 63);
  CHECK(d_x == 6 - 6 - 60);
}

TEST_CASE("a hook may pass a struct to the runtime") {
  Line d_line{};
  double d_x = 0;
  CHECK(frozen_grad({2, 5}, 3, d_line, d_x) == 217);
  CHECK(d_line.slope == 200);
  CHECK(d_line.offset == 10);
  CHECK(d_x == 4);
}

TEST_CASE("hooks in a checkpointed loop run once, in reverse order") {
  double d_x = 0;
  CHECK(damped_grad(1, 4, d_x) == 81);
  CHECK(d_x == 5.0625);
  CHECK(trace.str() == "3:1 2:1.5 1:2.25 0:3.375 ");
}

TEST_CASE("the tape runs hooks as generated code does") {
  ad::manual_seed(1);
  Tensor w = ad::randn({4, 4});
  Tensor x = ad::randn({2, 4});
  std::vector<double> log;
  Tensor d_w;
  Tensor d_x;
  recurrent_grad(w, x, log, d_w, d_x);
  CHECK(log == std::vector<double>{2, 1, 0});

  log.clear();
  Tensor taped_w;
  Tensor taped_x;
  ad::Tape tape;
  tape.watch(w, taped_w);
  tape.watch(x, taped_x);
  tape.backward(recurrent(w, x, log));
  CHECK(log == std::vector<double>{2, 1, 0});
  CHECK(equal(d_w, taped_w));
  CHECK(equal(d_x, taped_x));
  CHECK(amax(abs(d_x)).item() <= 0.125 * sum(abs(w)).item());
}
