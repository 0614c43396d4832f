#include <doctest/doctest.h>

#include "../check_case.h"
#include "plain.ad.h"

using namespace plain;
using doctest::Approx;

double vendor_cube(double t) {
  return t * t * t;
}
double vendor::norm(const Point& p) {
  return std::hypot(p.x, p.y);
}
double vendor::norm(double a, double b, double c) {
  return std::hypot(a, b, c);
}
void vendor::stretch(double* values, int n, double offset) {
  for (int i = 0; i < n; ++i) values[i] = 2 * values[i] + offset;
}
Point vendor::rotate(const Point& p, double angle) {
  return {p.x * std::cos(angle) - p.y * std::sin(angle), p.x * std::sin(angle) + p.y * std::cos(angle)};
}
double vendor::Spline::operator()(double t) const {
  return std::pow(t, order_);
}

namespace {

constexpr check::Point kStart = {0.7, -1.3, 0.4, 0.9};
constexpr check::Point kDirection = {0.3, -0.7, 0.5, 1.1};

template <class F>
double curvature(const F& f, int i) {
  check::Point axis{};
  axis.at(i) = 1;
  const auto partial = [&](const check::Point& at) { return check::slope(f, at, axis, 1e-3); };
  return check::slope(partial, kStart, kDirection, 1e-3);
}

}  // namespace

TEST_CASE("rules for a library's functions, overloads, templates and methods serve in every mode") {
  check::run(
      {"third_party", third_party, third_party_grad, third_party_jvp, third_party_hvp, {kStart}, {}, [] {
         return 0L;
       }});
  CHECK(check::failures == 0);
}

TEST_CASE("a user's rule replaces the built-in one") {
  double d_x = 0;
  quantised_grad(2.25, d_x);
  CHECK(d_x == 4.25);
  quantised_jvp(2.25, 2, d_x);
  CHECK(d_x == 8.5);
}

TEST_CASE("detach stops the derivative of a number in every mode") {
  double d_x = 0;
  CHECK(stopped_grad(3, d_x) == 81);
  CHECK(d_x == 54);
  stopped_jvp(3, 2, d_x);
  CHECK(d_x == 108);
  d_x = 0;
  stopped_hvp(3, 1, d_x);
  CHECK(d_x == 18);
}

TEST_CASE("a hook that only looks runs in the backward pass of reverse mode alone") {
  std::vector<double> log;
  double d_x = 0;
  watched(2, log);
  watched_jvp(2, log, 1, d_x);
  CHECK(d_x == 32);
  d_x = 0;
  watched_hvp(2, log, 1, d_x);
  CHECK(d_x == 48);
  CHECK(log.empty());
  d_x = 0;
  watched_grad(2, log, d_x);
  CHECK(d_x == 32);
  CHECK(log == std::vector<double>{2, 1, 1, 2, 0, 4});
}

TEST_CASE("a Hessian-vector product of a function that writes through a pointer and a reference") {
  const auto f = [](check::Point x) { return in_place(x.data(), 3, x[3]); };
  check::Point x = kStart;
  check::Point direction = kDirection;
  check::Point product{};
  CHECK(in_place_hvp(x.data(), 3, x[3], direction.data(), direction[3], product.data(), product[3]) ==
        f(kStart));
  for (int i = 0; i < 4; ++i) CHECK(product.at(i) == Approx(curvature(f, i)).epsilon(1e-7));
  check::Point written = kStart;
  in_place(written.data(), 3, written[3]);
  CHECK(x == written);
}

TEST_CASE("a Hessian-vector product of a function that grows its caller's vector") {
  const auto f = [](const check::Point& at) {
    std::vector<double> x(at.begin(), at.end());
    return grown(x);
  };
  std::vector<double> x(kStart.begin(), kStart.end());
  std::vector<double> direction(kDirection.begin(), kDirection.end());
  std::vector<double> product;
  grown_hvp(x, direction, product);
  REQUIRE(product.size() == 4);
  for (int i = 0; i < 4; ++i) CHECK(product.at(i) == Approx(curvature(f, i)).epsilon(1e-7));
  CHECK(x.size() == 5);
}
