// The benchmark of the LSTM: 32 steps of 32 x 256. twin.py has the same sizes.
#include "bench/workload.h"

#include "lstm.ad.h"

const bench::Registration kLstm("lstm", [] {
  return bench::make_workload(lstm::random_model(256), ad::randn({32, 32, 256}), ad::randn({32, 256}),
                              lstm::loss, lstm::loss_grad);
});
