#include <ad/graph.h>
#include <ad/optim.h>

#include "compare.h"

namespace {

using ad::Tensor;

// On the CPU, a StepGraph only calls its step.
std::int64_t on_cuda(std::int64_t replays) {
  return ad::default_device() == ad::kCuda ? replays : 0;
}

TEST_CASE_FIXTURE(OnTestDevice,
                  "a replay reads new arguments and new weights, and refills what the step made") {
  Tensor w = ad::randn({16, 8});
  Tensor made;
  ad::StepGraph step([&](const Tensor& x) {
    made = {};
    made = tanh(linear(x, w));
    return sum(made);
  });
  Tensors results, expected;
  for (int i = 0; i < 5; ++i) {
    const Tensor x = ad::randn({4, 8});
    results.push_back(step(x));
    expected.push_back(sum(tanh(linear(x, w))));
    CHECK(equal(made, tanh(linear(x, w))));
    copy_(w, w * 0.9);
  }
  for (int i = 0; i < 5; ++i) CHECK(equal(results[i], expected[i]));
  CHECK(step.replays() == on_cuda(3));
}

TEST_CASE_FIXTURE(OnTestDevice, "a step is captured again for new shapes and for a replaced weight") {
  Tensor w = ad::randn({8});
  ad::StepGraph step([&](const Tensor& x) { return x * w; });
  for (int i = 0; i < 12; ++i) {
    if (i == 3 || i == 10) w = ad::randn({8});
    const Tensor x = ad::randn({i < 6 ? 2 : 5, 8});
    CHECK(equal(step(x), x * w));
  }
  CHECK(step.replays() == on_cuda(6));
}

TEST_CASE_FIXTURE(OnTestDevice, "a step that replaces its own state is never replayed on the old one") {
  Tensor total = ad::zeros({3});
  ad::StepGraph step([&] { total = total + 1; });
  for (int i = 0; i < 6; ++i) step();
  CHECK(to_vector(total) == std::vector<double>{6, 6, 6});
}

TEST_CASE_FIXTURE(OnTestDevice, "a replay leaves later tensors alone") {
  ad::StepGraph step([](const Tensor& x) { return sum(exp(x * 2) + 1); });
  Tensors bystanders;
  for (int i = 0; i < 5; ++i) {
    step(ad::randn({1000}));
    bystanders.push_back(ad::full({1000}, i));
    ad::empty_cache();
  }
  for (int i = 0; i < 5; ++i) CHECK(equal(bystanders[i], ad::full({1000}, i)));
}

TEST_CASE_FIXTURE(OnTestDevice, "what a replay would get wrong is refused, and the device stays usable") {
  const Tensor x = ad::ones({8});
  Tensors model = {clone(x)};
  Tensors d_model = {x};
  ad::AdamW optimizer;
  const std::function<void()> steps[] = {[&] { dropout(x, 0.5, 1); }, [] { ad::randn({4}); },
                                         [&] { optimizer.step(model, d_model); }, [&] { sum(x).item(); }};
  for (const std::function<void()>& each : steps) {
    ad::StepGraph step(each);
    if (ad::default_device() == ad::kCuda) {
      CHECK_THROWS_AS((step(), step()), ad::Error);
    } else {
      CHECK_NOTHROW((step(), step()));
    }
    CHECK(sum(x).item() == 8);
  }
}

}  // namespace
