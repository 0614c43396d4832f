#include "adtool/tune/race.h"

#include <doctest/doctest.h>

#include <bit>
#include <cmath>
#include <random>
#include <stdexcept>

namespace adtool::tune {
namespace {

using Times = std::vector<double>;

// What a machine multiplies the time of its nth run by.
using Noise = std::function<double(std::mt19937_64&, int run)>;

double normal(std::mt19937_64& engine, double deviation) {
  return std::normal_distribution<double>(0, deviation)(engine);
}

std::vector<Noise> machines() {
  return {
      [](std::mt19937_64& engine, int) { return std::exp(normal(engine, 0.5)); },
      [](std::mt19937_64& engine, int) { return 1 + std::abs(std::cauchy_distribution<double>()(engine)); },
      [](std::mt19937_64& engine, int) { return engine() % 3 == 0 ? 2.0 : 1.0; },
      [](std::mt19937_64&, int run) { return std::pow(0.9, run); },  // it warms up
      [](std::mt19937_64&, int run) { return std::pow(1.1, run); },  // it throttles
      [](std::mt19937_64&, int run) { return run % 2 == 0 ? 1.5 : 1.0; },
  };
}

// Of 2000 races in which the candidate truly takes `ratio` of the time.
int races_won(const Noise& noise, double ratio, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  int won = 0;
  for (int i = 0; i < 2000; ++i) {
    int runs = 0;
    const auto run = [&](Runner runner, std::uint64_t) {
      return Times{(runner == Runner::kBest ? 1 : ratio) * noise(engine, runs++)};
    };
    won += Race().run(run, std::ref(engine)) ? 1 : 0;
  }
  return won;
}

bool wins_with(const Times& best, const Times& candidate) {
  return Race().run([&](Runner runner, std::uint64_t) { return runner == Runner::kBest ? best : candidate; },
                    [] { return 0; });
}

TEST_CASE("stopping early gives the answer of the whole sign test, for every sequence of wins") {
  int won = 0;
  int disagreements = 0;
  for (unsigned wins = 0; wins < 1U << kPairs; ++wins) {
    Race race;
    const auto run = [&](Runner runner, std::uint64_t) {
      return Times{runner == Runner::kCandidate && ((wins >> race.pairs().size()) & 1) != 0 ? 0.5 : 1};
    };
    const bool is_faster = race.run(run, [] { return 0; });
    won += is_faster ? 1 : 0;
    if (is_faster != (std::popcount(wins) >= kWinsNeeded) || race.pairs().size() > kPairs) ++disagreements;
  }
  CHECK(disagreements == 0);
  CHECK(won == 121);
}

TEST_CASE("a candidate that is no faster seldom wins, whatever the noise") {
  std::uint64_t seed = 0;
  for (const Noise& noise : machines()) {
    for (const double ratio : {1.0, 1.05}) {
      CAPTURE(++seed);
      CHECK(races_won(noise, ratio, seed) <= 20);  // at most 7.4 are expected, give or take 2.7
    }
  }
}

TEST_CASE("a candidate that is faster beyond the noise nearly always wins") {
  const auto noise_of = [](double deviation) -> Noise {
    return [=](std::mt19937_64& engine, int) { return std::exp(normal(engine, deviation)); };
  };
  CHECK(races_won(noise_of(0.01), 0.95, 1) >= 1960);
  CHECK(races_won(noise_of(0.1), 0.7, 2) >= 1960);
  const Noise rare_stalls = [](std::mt19937_64& engine, int) { return engine() % 100 == 0 ? 1000.0 : 1.0; };
  CHECK(races_won(rare_stalls, 0.9, 3) >= 1960);
}

TEST_CASE("on the same noise, a faster candidate never does worse, and the unit of time does not matter") {
  int won = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto wins = [&](double ratio, double unit) {
      std::mt19937_64 engine(seed);
      const auto run = [&](Runner runner, std::uint64_t) {
        return Times{unit * (runner == Runner::kBest ? 1 : ratio) * std::exp(normal(engine, 0.1))};
      };
      return Race().run(run, std::ref(engine));
    };
    CAPTURE(seed);
    const bool is_faster = wins(0.85, 1);
    won += is_faster ? 1 : 0;
    CHECK(wins(0.8, 1) >= is_faster);
    CHECK(wins(0.85, 0x1p-30) == is_faster);
  }
  CHECK(won > 30);
  CHECK(won < 270);
}

TEST_CASE("a gain within the margin does not count, even without noise") {
  CHECK_FALSE(wins_with({1}, {0.99}));
  CHECK(wins_with({1}, {0.97}));
}

TEST_CASE("every example counts alike, whatever its time") {
  CHECK_FALSE(wins_with({100, 1}, {50, 3}));
  CHECK(wins_with({100, 1}, {150, 0.5}));
}

TEST_CASE("both runs of a pair get its seed, in either order") {
  std::mt19937_64 engine(1);
  std::vector<std::pair<Runner, std::uint64_t>> runs;
  Race race;
  const auto run = [&](Runner runner, std::uint64_t seed) {
    runs.emplace_back(runner, seed);
    return Times{runner == Runner::kBest ? 4.0 : 1.0};
  };
  REQUIRE(race.run(run, std::ref(engine)));
  REQUIRE(runs.size() == 2 * kWinsNeeded);
  CHECK(race.ratio() == doctest::Approx(0.25));
  int best_first = 0;
  for (std::size_t i = 0; i < race.pairs().size(); ++i) {
    const Pair& pair = race.pairs()[i];
    CHECK((runs[2 * i] == std::pair(pair.first, pair.seed)));
    CHECK((runs[2 * i + 1].first != pair.first && runs[2 * i + 1].second == pair.seed));
    best_first += pair.first == Runner::kBest ? 1 : 0;
  }
  CHECK(best_first > 0);
  CHECK(best_first < kWinsNeeded);
}

TEST_CASE("what is no time wins nothing") {
  for (const Times& times : {Times{0}, Times{-1}, Times{NAN}, Times{}, Times{0.1, 0.1}})
    CHECK_THROWS_AS(wins_with({1}, times), std::invalid_argument);
}

}  // namespace
}  // namespace adtool::tune
