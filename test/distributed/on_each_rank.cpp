// Runs under mpirun, with any number of ranks. AD_TEST_DEVICE=cuda moves it to NCCL.
#define DOCTEST_CONFIG_IMPLEMENT
#include <ad/ad.h>
#include <ad/mpi.h>
#include <doctest/doctest.h>

#include <cstdlib>
#include <string>

struct Pair {
  ad::Tensor first, second;
};

template <>
struct ad::Fields<Pair> {
  static void parameters(auto&& visit, auto&... s) {
    visit("first", s.first...);
    visit("second", s.second...);
  }
};

namespace {

using namespace ad::distributed;
using ad::Tensor;

Tensor drawn_by(int owner, const ad::Shape& shape, ad::DType dtype = ad::kFloat64) {
  ad::manual_seed(owner + 1);
  return to(ad::randint(-9, 9, shape), dtype);
}

TEST_CASE("each collective, along each dimension and in each type") {
  const ad::Shape shape(2 * world_size(), world_size(), 3 * world_size());
  for (const ad::DType dtype :
       {ad::kFloat64, ad::kFloat32, ad::kBFloat16, ad::kFloat16, ad::kInt64, ad::kInt32}) {
    std::vector<Tensor> all(world_size());
    for (int owner = 0; owner < world_size(); ++owner)
      all[owner] = transpose(drawn_by(owner, shape, dtype), 0, 2);
    const Tensor total = to(sum(stack(all), 0), dtype);
    CHECK(equal(all_reduce(all[rank()]), total));
    for (const int dim : {0, 1, -1}) {
      CHECK(equal(all_gather(all[rank()], dim), cat(all, dim)));
      CHECK(equal(reduce_scatter(all[rank()], dim), chunk(total, world_size(), dim)[rank()]));
    }
  }
  CHECK(all_reduce(ad::zeros({0, 3})).shape() == ad::Shape(0, 3));
}

TEST_CASE("each rule is the transpose of its collective, over all ranks") {
  const Tensor x = drawn_by(rank(), {3, 2 * world_size()});
  const auto check = [&](const Tensor& y, const auto& backward) {
    const Tensor seed = drawn_by(rank() + 100, y.shape());
    Tensor d_x;
    backward(seed, d_x);
    CHECK(all_reduce(sum(y * seed)).item() == all_reduce(sum(x * d_x)).item());
  };
  check(all_reduce(x), all_reduce_backward);
  check(all_gather(x, 1), [](const Tensor& seed, Tensor& d_x) { all_gather_backward(1, seed, d_x); });
  check(reduce_scatter(x, 1), [](const Tensor& seed, Tensor& d_x) { reduce_scatter_backward(1, seed, d_x); });
  check(shard(x, 1), [&](const Tensor& seed, Tensor& d_x) { shard_backward(x, 1, seed, d_x); });
}

TEST_CASE("an early sum is not used once its gradient has changed") {
  Pair d{ad::ones({4}), ad::ones({4})};
  const Traffic before = traffic();
  GradientSum gradients;
  ad::detail::distributed::start_sum(d.first);
  ad::detail::distributed::start_sum(d.second);
  accumulate(d.second, ad::ones({4}));
  gradients.finish(d);
  CHECK(equal(d.first, ad::full({4}, world_size())));
  CHECK(equal(d.second, ad::full({4}, 2 * world_size())));
  CHECK(traffic().early_bytes - before.early_bytes == 16);
}

TEST_CASE("a stored checkpoint of version 1 opens") {
  if (world_size() > 1) return;
  const ad::StateDict saved = load_checkpoint(AD_TEST_FORMATS "/1").value();
  CHECK(to_vector(saved.at("w.weight")) == std::vector{1.5, -2.0});
  CHECK(saved.at("step").item() == 7);
  CHECK_FALSE(load_checkpoint(AD_TEST_FORMATS));
}

TEST_CASE("ranks that disagree all throw, and can go on") {
  if (world_size() == 1) return;
  CHECK_THROWS_WITH(all_reduce(ad::ones({rank() == 1 ? 3 : 2})),
                    doctest::Contains("all_reduce of float32[3]"));
  CHECK_THROWS_WITH(shard(ad::ones({world_size() + 1}), 0), doctest::Contains("does not divide"));
  Pair d;
  (rank() == 0 ? d.first : d.second) = ad::ones({2});
  CHECK_THROWS_WITH(GradientSum().finish(d), doctest::Contains("its own list of gradients"));
  CHECK(all_reduce(ad::ones({})).item() == world_size());
}

}  // namespace

// With `leave`, the last rank returns while the others still need it.
int main(int argc, char** argv) {
  const Job job;
  const char* device = std::getenv("AD_TEST_DEVICE");
  if (device != nullptr && std::string(device) == "cuda") ad::set_default_device(ad::kCuda);
  if (argc < 2 || std::string(argv[1]) != "leave") return doctest::Context(argc, argv).run();
  try {
    if (rank() + 1 < world_size()) all_reduce(ad::ones({}));
  } catch (const ad::Error& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
