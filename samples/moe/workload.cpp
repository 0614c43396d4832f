// The benchmark of the mixture of experts: 4 layers of 8. twin.py has the same sizes.
#include "bench/workload.h"

#include "moe.ad.h"

const bench::Registration kMoe("moe", [] {
  const bool on_gpu = ad::default_device() == ad::kCuda;
  ad::set_default_dtype(on_gpu ? ad::kBFloat16 : ad::kFloat32);
  const ad::Shape shape{on_gpu ? 16384 : 512, 768};
  bench::Workload workload = bench::make_workload(moe::random_model(768, 2048, 8, 4), ad::randn(shape),
                                                  ad::randn(shape), moe::loss, moe::loss_grad);
  workload.reads_on_host = true;
  return workload;
});
