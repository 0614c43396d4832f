#include <doctest/doctest.h>

#include "interface.ad.h"

using namespace interface;
using doctest::Approx;

double interface::wave(double phase, double gain) {
  return gain * std::sin(phase);
}

TEST_CASE("each differentiable parameter has an adjoint of its own type, which is added into") {
  float d_a = 1;
  double d_b = 1;
  double d_c = 1;
  CHECK(scalars_grad(2, 3, 5, 7, 2, d_a, d_b, d_c) == 840);
  CHECK(d_a == 841);
  CHECK(d_b == 281);
  CHECK(d_c == 169);
}

TEST_CASE("the adjoint of written memory holds the seed, and then the adjoint of the old contents") {
  std::vector<double> x = {2, 3};
  std::vector<double> y = {9, 9};
  std::vector<double> d_x = {0, 0};
  std::vector<double> d_y = {1, 10};
  square_into_vjp(x.data(), y.data(), 2, d_x.data(), d_y.data());
  CHECK(y == std::vector<double>{6, 6});
  CHECK(d_x == std::vector<double>{33, 22});
  CHECK(d_y == std::vector<double>{0, 0});

  // In place: (a, b) becomes (a b, a b b).
  d_x = {1, 10};
  square_into_vjp(x.data(), x.data(), 2, d_x.data(), d_x.data());
  CHECK(x == std::vector<double>{6, 18});
  CHECK(d_x == std::vector<double>{93, 122});
}

TEST_CASE("an empty adjoint grows as zeros, whatever the struct's defaults") {
  const Molecule molecule{{{3, 5, 2}}, {{1, 2}, {4}}};
  Molecule d_molecule;
  CHECK(weight_grad(molecule, d_molecule) == 96);
  CHECK(d_molecule.atoms.at(0).charge == 60);
  CHECK(d_molecule.bonds == std::vector<std::vector<double>>{{0, 1}, {1}});

  std::vector<std::string> names;
  ad::for_each_parameter([&](const std::string& name, double) { names.push_back(name); }, molecule);
  CHECK(names == std::vector<std::string>{"atoms.0.charge", "bonds.0.0", "bonds.0.1", "bonds.1.0"});
}

TEST_CASE("the two passes can be called apart, with any result type") {
  const std::vector<double> x = {5, 3};
  std::vector<double> d_x(2);
  SpreadSaved saved;
  CHECK(spread_forward(x, saved).high == 15);
  spread_backward(x, saved, Range{1, 10}, d_x);
  CHECK(d_x == std::vector<double>{31, 49});
}

TEST_CASE("a vector that grows has a seed of its new length") {
  std::vector<double> v = {2, 3};
  std::vector<double> d_v = {1, 1, 10};
  extend_vjp(v, d_v);
  CHECK(v == std::vector<double>{2, 3, 6});
  CHECK(d_v == std::vector<double>{31, 21});
}

TEST_CASE("pointers, private fields and templates") {
  const double first[] = {1, 2};
  const double second[] = {3, 4};
  const double* rows[] = {first, second};
  double d_values[2][2] = {};
  double* d_rows[] = {d_values[0], d_values[1]};
  CHECK(table_grad(rows, d_rows) == 6);
  CHECK(d_values[0][1] == 3);
  CHECK(d_values[1][0] == 2);

  Account d_account;
  CHECK(interest_grad(Account(4), d_account) == 16);
  CHECK(d_account.balance() == 8);

  double d_v = 0;
  CHECK(cube_grad(2.0, d_v) == eight());
  CHECK(d_v == 12);
}

TEST_CASE("rules replace bodies, and AD_CONST stops a derivative") {
  double d_a = 0;
  double d_b = 0;
  CHECK(with_rules_grad(2.8, 1, d_a, d_b) == with_rules(2.8, 1));
  CHECK(d_a == Approx(2 * std::sin(1) + std::sin(0.5)));
  CHECK(d_b == Approx(6 * std::cos(1)));
}

TEST_CASE("numbers and tensors mix") {
  Tensor d_x;
  double d_scale = 0;
  CHECK(mixed_grad(ad::full({2}, 3), 2, d_x, d_scale) == 72);
  CHECK(sum(d_x).item() == 48);
  CHECK(d_scale == 72);
}
