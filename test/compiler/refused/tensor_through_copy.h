// Helpers change a tensor's storage through a copy of its handle.
#pragma once

#include <ad/ad.h>

inline void overwrite(const ad::Tensor& given) {
  ad::Tensor handle = given;
  copy_(handle, given + given);
}

inline void poke(ad::Tensor handle) {
  handle.mutable_data<float>()[0] = 1;
}

inline ad::Tensor f(const ad::Tensor& x, AD_CONST const ad::Tensor& scale) {
  ad::Tensor y = x * scale;
  overwrite(scale);  // refused here
  poke(scale);       // refused here
  return y;
}
