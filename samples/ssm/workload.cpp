// The benchmark of the state-space model: 2 layers over 64 times. twin.py has the same sizes.
#include "bench/workload.h"

#include "ssm.ad.h"

const bench::Registration kSsm("ssm", [] {
  const bool on_gpu = ad::default_device() == ad::kCuda;
  ad::set_default_dtype(on_gpu ? ad::kBFloat16 : ad::kFloat32);
  const ad::Shape shape{64, on_gpu ? 256 : 8};
  return bench::make_workload(ssm::random_model(256, 768, 1536, 2), ad::randint(256, shape),
                              ad::randint(256, shape), ssm::loss, ssm::loss_grad);
});
