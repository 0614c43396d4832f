#include "ad/storage.h"

#include "tensor/body.h"

namespace ad {

bool is_shared(const Tensor& x) {
  return x.defined() && !detail::is_sole_owner(x);
}

}  // namespace ad
