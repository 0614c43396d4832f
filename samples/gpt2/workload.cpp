// The benchmark of GPT-2 124M, with the vocabulary padded to a multiple of 64. twin.py has the same sizes.
#include "bench/workload.h"

#include "gpt2.ad.h"

const bench::Registration kGpt2("gpt2", [] {
  const bool on_gpu = ad::default_device() == ad::kCuda;
  ad::set_default_dtype(on_gpu ? ad::kBFloat16 : ad::kFloat32);
  const ad::Shape shape = on_gpu ? ad::Shape{16, 1024} : ad::Shape{4, 64};
  const gpt2::Config config{.vocabulary = 50304, .positions = 1024, .width = 768, .heads = 12, .layers = 12};
  return bench::make_workload(gpt2::random_model(config), ad::randint(50257, shape),
                              ad::randint(50257, shape), gpt2::loss, gpt2::loss_grad);
});
