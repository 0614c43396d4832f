// Takes the gradient of distance.h between two equal points: distance SCALE.
#include <string>

#include "distance.ad.h"

int main(int /*count*/, char** arguments) {
  const ad::Tensor point = ad::ones({3});
  ad::Tensor d_a;
  ad::Tensor d_b;
  ad::Tensor d_scale;
  distance_grad(point, point, ad::full({}, std::stod(arguments[1])), d_a, d_b, d_scale);
}
