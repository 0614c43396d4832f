// The benchmark of the MLP, on a batch of 32. twin.py has the same sizes.
#include "bench/workload.h"

#include "mlp.ad.h"

const bench::Registration kMlp("mlp", [] {
  return bench::make_workload(mlp::random_model(32, 64, 8), ad::randn({32, 32}), ad::randn({32, 8}),
                              mlp::loss, mlp::loss_grad);
});
