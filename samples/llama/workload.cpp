// The benchmark of the Llama-style model at the size of GPT-2 124M. twin.py has the same sizes.
#include "bench/workload.h"

#include "llama.ad.h"

const bench::Registration kLlama("llama", [] {
  const bool on_gpu = ad::default_device() == ad::kCuda;
  ad::set_default_dtype(on_gpu ? ad::kBFloat16 : ad::kFloat32);
  const ad::Shape shape = on_gpu ? ad::Shape{16, 1024} : ad::Shape{4, 64};
  const llama::Config config{
      .vocabulary = 50304, .positions = 1024, .width = 768, .heads = 12, .layers = 12, .hidden = 2048};
  return bench::make_workload(llama::random_model(config), ad::randint(50257, shape),
                              ad::randint(50257, shape), llama::loss, llama::loss_grad);
});
