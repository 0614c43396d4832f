// Strided maps against the lists of elements that they stand for.
#include "verify/structure/indexing.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

using namespace ad::detail::verify::structure;

namespace {

std::vector<Count> elements_of(const Indexing& indexing) {
  std::vector<Count> elements;
  indexing.for_each([&](Count element) { elements.push_back(element); });
  return elements;
}

// A box inside an array of 360 elements under a random shape, perhaps with steps. Unless `is_region`, its
// modes come in any order, and some repeat or overlap.
Indexing random_box(std::mt19937& random, bool is_region) {
  const auto below = [&](Count bound) { return static_cast<Count>(random() % bound); };
  std::vector<Mode> modes;
  Count offset = 0;
  for (Count stride = 360; stride > 1;) {
    Count extent = 2 + below(8);
    while (stride % extent != 0) extent = extent % 9 + 2;
    stride /= extent;
    const Count start = below(2) * below(extent);
    const Count step = below(4) == 0 ? 2 : 1;
    const Count most = (extent - 1 - start) / step + 1;
    modes.push_back({below(2) == 0 ? most : 1 + below(most), stride * step});
    offset += start * stride;
  }
  if (!is_region) {
    if (below(3) == 0) modes.push_back({2, below(2)});
    std::shuffle(modes.begin(), modes.end(), random);
  }
  return {offset, modes};
}

}  // namespace

TEST_CASE("a composition picks the same elements as its two steps") {
  std::mt19937 random(1);
  int composed = 0;
  for (int i = 0; i < 4000; ++i) {
    std::vector<Mode> modes{{4, 1}, {9, 4}, {2, 0}, {5, 100}};
    std::shuffle(modes.begin(), modes.end(), random);
    const Indexing outer(7, modes);
    const Indexing inner = random_box(random, false);
    const std::optional<Indexing> direct = inner.last() < 360 ? compose(outer, inner) : std::nullopt;
    if (!direct) continue;
    ++composed;
    const std::vector<Count> table = elements_of(outer);
    std::vector<Count> expected = elements_of(inner);
    for (Count& element : expected) element = table[element];
    REQUIRE(elements_of(*direct) == expected);
  }
  CHECK(composed > 400);
}

TEST_CASE("what is said to be inside or outside a region is, and a cut has two parts") {
  std::mt19937 random(2);
  int inside = 0, outside = 0, cuts = 0;
  for (int i = 0; i < 8000; ++i) {
    const Indexing region = random_box(random, true);
    const Indexing indexing = random_box(random, false);
    const std::vector<Count> written = elements_of(region);
    const std::vector<Count> read = elements_of(indexing);
    const Overlap where = overlap(region, indexing);
    if (where.kind == Overlap::Kind::kInside) {
      ++inside;
      std::vector<Count> found = elements_of(where.inside);
      for (Count& element : found) element = written.at(element);
      REQUIRE(found == read);
    } else if (where.kind == Overlap::Kind::kOutside) {
      ++outside;
      REQUIRE(std::ranges::find_first_of(read, written) == read.end());
    } else if (where.cut) {
      ++cuts;
      std::vector<Count> positions = elements_of(where.cut->part(true, indexing.count()));
      const std::vector<Count> rest = elements_of(where.cut->part(false, indexing.count()));
      REQUIRE(where.cut->boundary > 0);
      REQUIRE(where.cut->boundary < where.cut->period);
      positions.insert(positions.end(), rest.begin(), rest.end());
      std::ranges::sort(positions);
      REQUIRE(positions == elements_of(Indexing::identity(indexing.count())));
    }
  }
  CHECK(std::min({inside, outside, cuts}) > 50);
}
