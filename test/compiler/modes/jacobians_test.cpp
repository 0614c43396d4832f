#include <doctest/doctest.h>

#include "jacobians.ad.h"

using namespace jacobians;
using Matrix = std::vector<std::vector<double>>;

TEST_CASE("a Jacobian has a row for each output and a block for each input") {
  Matrix by_x;
  CHECK(powers_jacobian(2, 3, by_x) == std::vector<double>{2, 4, 8});
  CHECK(by_x == Matrix{{1}, {4}, {12}});

  Matrix by_q;
  Matrix by_origin;
  CHECK(place_jacobian({2, 3, 5}, {7, 11}, by_q, by_origin).y == 55);
  CHECK(by_q == Matrix{{3, 2, 0}, {0, 0, 11}});
  CHECK(by_origin == Matrix{{1, 0}, {0, 5}});
}

TEST_CASE("written memory is an output of a Jacobian, and is written once") {
  std::vector<double> x = {2, 3, 5, 7};
  std::vector<double> out = {1, 1};
  Matrix by_x;
  residuals_jacobian(x, out, by_x);
  CHECK(out == std::vector<double>{43, 106});
  CHECK(by_x == Matrix{{21, 14, 0, 6}, {0, 35, 21, 15}});
  CHECK_THROWS_AS(residuals_jacobian(x, std::span(x).first(2), by_x), std::invalid_argument);
}

TEST_CASE("the Jacobian of a tensor has the result's dimensions and then the input's") {
  const ad::Tensor w = reshape(ad::tensor({1.0, 2.0, 3.0, 4.0, 5.0, 6.0}), {2, 3});
  ad::Tensor by_w;
  ad::Tensor by_x;
  layer_jacobian(w, ad::tensor({1.0, 0.0, 1.0}), by_w, by_x);
  CHECK(by_w.shape() == ad::Shape{2, 2, 3});
  CHECK(to_vector(by_w) == std::vector<double>{8, 0, 8, 0, 0, 0, 0, 0, 0, 20, 0, 20});
  CHECK(to_vector(by_x) == std::vector<double>{8, 16, 24, 80, 100, 120});
}

TEST_CASE("a tangent that does not fit its value is an error") {
  ad::Tensor d_result;
  CHECK_THROWS_WITH(layer_jvp(ad::ones({2, 3}), ad::ones({3}), ad::ones({3}), {}, d_result),
                    doctest::Contains("the tangent of 'w' does not fit"));
}
