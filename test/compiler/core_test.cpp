#include <ad/core.h>
#include <doctest/doctest.h>

#include <complex>
#include <memory>
#include <random>

TEST_CASE("a stack gives back each run of items where it put them, after a move too") {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    ad::Stack<std::shared_ptr<int>> stack;
    const auto token = std::make_shared<int>();
    std::vector<std::pair<std::shared_ptr<int>*, std::size_t>> runs;
    for (int i = 0; i < round * 4; ++i) {
      const std::size_t count = random() % 3 == 0 ? random() % 200 : 1;
      runs.emplace_back(stack.push(count), count);
      std::fill_n(runs.back().first, count, token);
    }
    {
      ad::Stack<std::shared_ptr<int>> moved = std::move(stack);
      for (; runs.size() > static_cast<std::size_t>(round % 2); runs.pop_back()) {
        const std::shared_ptr<int>* items = moved.pop(runs.back().second);
        if (runs.back().second > 0) CHECK(items == runs.back().first);
      }
    }
    CHECK(token.use_count() == 1);
  }
}

TEST_CASE("trip_count agrees with the loop") {
  for (int first = -4; first < 5; ++first) {
    for (int bound = -4; bound < 5; ++bound) {
      for (int stride = 1; stride < 4; ++stride) {
        std::size_t trips = 0;
        for (int i = first; i < bound; i += stride) ++trips;
        CHECK(ad::trip_count(first, bound, stride) == trips);
      }
    }
  }
}

TEST_CASE("adjoints add and clear part by part") {
  using Nested = std::tuple<std::vector<double>, int, std::optional<std::complex<double>>>;
  Nested adjoint{{1}, 5, std::nullopt};
  ad::accumulate(adjoint, Nested{{2, 3}, 6, std::complex(1.0, 2.0)});
  CHECK(adjoint == Nested{{3, 3}, 5, std::complex(1.0, 2.0)});
  ad::clear(adjoint);
  CHECK(adjoint == Nested{{0, 0}, 5, std::complex(0.0, 0.0)});
}

TEST_CASE("digamma and trigamma have their known values") {
  using std::numbers::egamma, std::numbers::ln2, std::numbers::pi;
  CHECK(ad::digamma(1) == doctest::Approx(-egamma).epsilon(1e-14));
  CHECK(ad::digamma(-0.5) == doctest::Approx(2 - egamma - 2 * ln2).epsilon(1e-14));
  CHECK(ad::trigamma(1) == doctest::Approx(pi * pi / 6).epsilon(1e-14));
  CHECK(ad::trigamma(-0.5) == doctest::Approx(pi * pi / 2 + 4).epsilon(1e-14));
}
