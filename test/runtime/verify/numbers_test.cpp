// Finite differences, on plain C++.
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "checked.h"

using checked::expect;
using checked::finding;
using Numbers = std::vector<double>;
using Scalar = std::function<double(double)>;
using OfNumbers = checked::Function<Numbers, double>;

namespace {

// The sum of `f` over the elements, with `slope` as its derivative.
auto check_sum(const Numbers& point, const Scalar& f, const Scalar& slope) {
  const auto body = [&](const Numbers& x) {
    double sum = 0;
    for (const double element : x) sum += f(element);
    return sum;
  };
  return OfNumbers::check(point, body, [&](const Numbers& x, double d_result, Numbers& d_x) {
    for (std::size_t i = 0; i < x.size(); ++i) d_x[i] += slope(x[i]) * d_result;
    return body(x);
  });
}

double square(double x) {
  return x * x;
}

double twice(double x) {
  return 2 * x;
}

double first_squared(const Numbers& x) {
  return x[0] * x[0];
}

struct Case {
  const char* name;
  Scalar f, slope;
  double low, high;
};

std::vector<Case> cases() {
  using std::cos, std::exp, std::sin;
  return {
      {"sine", [](double x) { return sin(x); }, [](double x) { return cos(x); }, -3, 3},
      {"fast sine", [](double x) { return sin(3000 * x); }, [](double x) { return 3000 * cos(3000 * x); }, 1,
       3},
      {"large", [](double x) { return exp(x); }, [](double x) { return exp(x); }, 100, 102},
      {"small inputs", [](double x) { return std::log(x); }, [](double x) { return 1 / x; }, 1e-12, 1e-11},
      {"near the domain's edge", [](double x) { return std::sqrt(x - 1); },
       [](double x) { return 0.5 / std::sqrt(x - 1); }, 1.001, 1.01},
      {"near a kink", [](double x) { return std::abs(x - 1) + x * x; },
       [](double x) { return std::copysign(1, x - 1) + 2 * x; }, 0.99, 1.01},
      {"near a jump", [](double x) { return x + std::floor(8 * x); }, [](double) { return 1.0; }, 1, 2},
      {"narrow peak", [](double x) { return exp(-square(1e4 * (x - 1))); },
       [](double x) { return -2e8 * (x - 1) * exp(-square(1e4 * (x - 1))); }, 0.9999, 1.0001},
      {"cancellation", [](double x) { return (1e4 + sin(x)) - 1e4; }, [](double x) { return cos(x); }, -1, 1},
  };
}

}  // namespace

TEST_CASE("at random points a right slope passes, and one that is off by a ten-thousandth does not") {
  std::mt19937 random(1);
  for (const Case& c : cases()) {
    const std::string name = c.name;
    CAPTURE(name);
    for (int i = 0; i < 20; ++i) {
      Numbers point(3);
      for (double& x : point) x = c.low + (c.high - c.low) * std::ldexp(random(), -32);
      expect(check_sum(point, c.f, c.slope), "numeric", "by finite differences");
      expect(check_sum(point, c.f, [&](double x) { return 1.0001 * c.slope(x); }), "different", "d_x");
    }
  }
}

TEST_CASE("a float inside a function of doubles is not taken for a constant") {
  const Scalar f = [](double x) { return x + std::sin(static_cast<float>(x)); };
  for (int i = 1; i <= 20; ++i) {
    expect(check_sum({0.07 * i}, f, [](double x) { return 1 + std::cos(x); }), "numeric");
    expect(check_sum({0.07 * i}, f, [](double) { return 1.0; }), "different");
  }
}

TEST_CASE("a point on a kink is undecided, unless the slope is none of its subgradients") {
  const Scalar f = [](double x) { return std::abs(x); };
  expect(check_sum({0}, f, [](double) { return 1.0; }), "undecided", "kink");
  expect(check_sum({0}, f, [](double) { return 100.0; }), "different");
}

TEST_CASE("the worst element is named") {
  const auto report = check_sum({1, 2, 3}, square, [](double x) { return x == 2 ? -4 : 2 * x; });
  expect(report, "different", "element [1]");
  CHECK(finding(report, "d_x").element == 1);
}

TEST_CASE("one wrong element among thousands is found") {
  Numbers point(3000);
  for (std::size_t i = 0; i < point.size(); ++i) point[i] = 1 + static_cast<double>(i) / 4096;
  expect(check_sum(point, square, [&](double x) { return x == point[1234] ? 2.001 * x : 2 * x; }),
         "different");
}

TEST_CASE("an adjoint that is overwritten, and a seed that is ignored") {
  const auto overwrites = [](const Numbers& x, double d_result, Numbers& d_x) {
    d_x[0] = 2 * x[0] * d_result;
    return first_squared(x);
  };
  expect(OfNumbers::check({1e20}, first_squared, overwrites), "different", "adjoints that start non-zero");
  const auto ignores = [](const Numbers& x, double /*d_result*/, Numbers& d_x) {
    d_x[0] += 2 * x[0];
    return first_squared(x);
  };
  expect(OfNumbers::check({3}, first_squared, ignores), "different", "d_x");
}

TEST_CASE("an output may be rounded differently, but not be wrong") {
  const auto returning = [](double factor) {
    return OfNumbers::check({0.3}, first_squared, [=](const Numbers& x, double d_result, Numbers& d_x) {
      d_x[0] += 2 * x[0] * d_result;
      return first_squared(x) * factor;
    });
  };
  CHECK(to_string(finding(returning(1), "result").verdict) == std::string("bitwise"));
  CHECK(to_string(finding(returning(1 + 0x1p-51), "result").verdict) == std::string("numeric"));
  expect(returning(1 + 1e-13), "different", "in result");
}

TEST_CASE("NaN never passes") {
  expect(check_sum({1}, square, [](double) { return std::nan(""); }), "different", "NaN");
  expect(check_sum(
             {-1}, [](double x) { return std::log(x); }, [](double x) { return 1 / x; }),
         "undecided", "NaN");
}

TEST_CASE("an example on which every gradient is zero shows nothing") {
  expect(
      check_sum({1}, [](double) { return 1.0; }, [](double) { return 0.0; }), "undecided", "shows nothing");
}

TEST_CASE("an exception is blamed on the side that threw it") {
  const Scalar throws = [](double) -> double { throw std::runtime_error("no luck"); };
  expect(check_sum({1}, square, throws), "different", "f_vjp failed: no luck");
  expect(check_sum({1}, throws, twice), "undecided", "the reference f failed: no luck");
}

TEST_CASE("a reference that does not repeat itself is undecided") {
  int calls = 0;
  expect(
      check_sum({1}, [&](double x) { return x * ++calls; }, twice), "undecided", "not the same on two calls");
}

TEST_CASE("numbers that the example does not own are never written") {
  Numbers backing{3};
  using OfSpan = checked::Function<std::span<double>, double>;
  expect(OfSpan::check(backing, [](auto x) { return x[0]; }, {}), "undecided", "does not own");
  using OfPointer = checked::Function<double*, double>;
  expect(OfPointer::check(backing.data(), [](auto x) { return x[0]; }, {}), "undecided", "std::vector");
  CHECK(backing[0] == 3);
}
