// Views, on seeded random shapes, against the positions that they should show.
#include <ad/ad.h>
#include <doctest/doctest.h>

#include <random>

using namespace ad;

namespace {

// Walks the strides by hand, so that it shares nothing with the kernels.
std::vector<double> elements_of(const Tensor& x) {
  std::vector<double> values;
  for (std::int64_t i = 0; i < x.numel(); ++i) {
    std::int64_t offset = 0;
    std::int64_t rest = i;
    for (int d = x.dim() - 1; d >= 0; --d) {
      offset += rest % x.size(d) * x.stride(d);
      rest /= x.size(d);
    }
    values.push_back(x.data<double>()[offset]);
  }
  return values;
}

Shape random_factors(std::int64_t count, std::mt19937& random) {
  Shape sizes;
  while (sizes.size() < 4 && random() % 5 != 0) {
    std::int64_t size = 1 + static_cast<std::int64_t>(random() % 6);
    while (count % size != 0) --size;
    sizes.push_back(size);
    count /= size;
  }
  sizes.push_back(count);
  return sizes;
}

Tensor random_view(std::mt19937& random) {
  Tensor x = view(arange(720, kFloat64), random_factors(720, random));
  for (int step = 0; step < 3; ++step) {
    const int d = static_cast<int>(random() % x.dim());
    if (random() % 2 == 0) x = transpose(x, d, static_cast<int>(random() % x.dim()));
    if (random() % 4 == 0) x = slice(x, d, x.size(d) / 3, x.size(d), 1 + static_cast<int>(random() % 2));
    if (random() % 4 == 0 && x.size(d) == 1) {
      Shape shape = x.shape();
      shape[d] = 2;
      x = expand(x, shape);
    }
  }
  return x;
}

}  // namespace

TEST_CASE("reshaping, mapping and summing a view see its elements") {
  std::mt19937 random(1);
  int strided_views = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const Tensor x = random_view(random);
    const Shape shape = random_factors(x.numel(), random);
    INFO(to_string(x.shape()), " with strides ", to_string(x.strides()), " to ", to_string(shape));
    const Tensor reshaped = reshape(x, shape);
    REQUIRE(elements_of(reshaped) == elements_of(x));
    REQUIRE(elements_of((x + x) / 2) == elements_of(x));
    const Dims dims = x.dim() > 2 ? Dims{0, 1 + random() % (x.dim() - 1)} : Dims{random() % x.dim()};
    REQUIRE(equal(sum(x, dims), sum(tensor(elements_of(x), x.shape(), kFloat64), dims)));
    if (!x.is_contiguous() && reshaped.raw_data() == x.raw_data()) ++strided_views;
  }
  CHECK(strided_views > 100);
}
