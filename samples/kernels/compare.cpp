// Times the generated backward passes of shapes.cu beside those of by_hand.cu, after checking that they
// agree.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <utility>
#include <vector>

#include "by_hand.h"
#include "shapes.ad.h"

namespace {

constexpr int kRows = 16384, kColumns = by_hand::kColumns, kCount = kRows * kColumns;
constexpr int kWords = 50000, kWidth = 256, kPairs = 512, kSize = 1024, kBodies = 16384;
constexpr std::size_t kBytes = sizeof(float) * kCount;

// Three inputs, the output, and the adjoints of all four.
struct Arrays {
  float *a, *b, *c, *y, *d_a, *d_b, *d_c, *d_y;
};

struct Case {
  const char* name;
  std::function<void()> forward, generated;
  std::function<void(bool)> by_hand;
};

std::vector<Case> cases_for(const Arrays& m, const int* ids) {
  using namespace shapes;
  return {{"element-wise", [] {}, [=] { swiglu_backward(m.a, m.b, m.y, kCount, m.d_a, m.d_b, m.d_y); },
           [=](bool clears) { by_hand::swiglu(m.a, m.b, kCount, m.d_a, m.d_b, m.d_y, clears); }},
          {"bias",
           [=] {
             BiasSaved saved;
             bias_forward(m.a, m.b, m.y, kRows, kColumns, saved);
           },
           [=] { bias_backward(m.a, m.b, m.y, kRows, kColumns, m.d_a, m.d_b, m.d_y); },
           [=](bool clears) { by_hand::bias(m.y, kRows, m.d_a, m.d_b, m.d_y, clears); }},
          {"dot product", [] {}, [=] { dot_backward(m.a, m.b, m.y, kCount, m.d_a, m.d_b, m.d_y); },
           [=](bool) { by_hand::dot(m.a, m.b, kCount, m.d_a, m.d_b, m.d_y); }},
          {"softmax",
           [=] {
             SoftmaxSaved saved;
             softmax_forward(m.a, m.y, kRows, kColumns, saved);
           },
           [=] { softmax_backward(m.a, m.y, kRows, kColumns, m.d_a, m.d_y); },
           [=](bool clears) { by_hand::softmax(m.y, kRows, m.d_a, m.d_y, clears); }},
          {"layer norm", [] {},
           [=] { layer_norm_backward(m.a, m.b, m.c, m.y, kRows, kColumns, m.d_a, m.d_b, m.d_c, m.d_y); },
           [=](bool clears) { by_hand::norm(m.a, m.b, kRows, m.d_a, m.d_b, m.d_c, m.d_y, clears); }},
          {"RMS norm", [] {}, [=] { rms_norm_backward(m.a, m.b, m.y, kRows, kColumns, m.d_a, m.d_b, m.d_y); },
           [=](bool clears) { by_hand::norm(m.a, m.b, kRows, m.d_a, m.d_b, nullptr, m.d_y, clears); }},
          {"rotary", [] {}, [=] { rotary_backward(m.a, m.y, kRows, kPairs, m.d_a, m.d_y); },
           [=](bool clears) { by_hand::rotary(kRows, kPairs, m.d_a, m.d_y, clears); }},
          {"stencil", [] {}, [=] { stencil_backward(m.a, m.y, kCount, m.d_a, m.d_y); },
           [=](bool clears) { by_hand::stencil(m.a, kCount, m.d_a, m.d_y, clears); }},
          {"gather", [] {}, [=] { gather_backward(m.a, ids, m.y, kCount / kWidth, kWidth, m.d_a, m.d_y); },
           [=](bool clears) { by_hand::gather(ids, kCount / kWidth, kWidth, m.d_a, m.d_y, clears); }},
          {"tiled product", [] {},
           [=] { product_backward(m.a, m.b, m.y, kSize, kSize, kSize, m.d_a, m.d_b, m.d_y); },
           [=](bool clears) { by_hand::product(m.a, m.b, kSize, m.d_a, m.d_b, m.d_y, clears); }},
          {"n bodies", [] {}, [=] { forces_backward(m.a, m.y, kBodies, m.d_a, m.d_y); },
           [=](bool clears) { by_hand::forces(m.a, kBodies, m.d_a, m.d_y, clears); }}};
}

template <class T, class Draw>
T* on_device(ad::cuda::Buffer<T>& buffer, int count, Draw draw) {
  std::vector<T> values(count);
  std::ranges::generate(values, draw);
  cudaMemcpy(buffer.allocate(sizeof(T) * count), values.data(), sizeof(T) * count, cudaMemcpyHostToDevice);
  return buffer.data();
}

// A pass clears its seed, and the next would have zeros to skip, so each starts from the same adjoints.
void reset(const Arrays& m, const float* seeds) {
  for (float* adjoint : {m.d_y, m.d_a, m.d_b, m.d_c})
    cudaMemcpy(adjoint, seeds, kBytes, cudaMemcpyDeviceToDevice);
}

std::vector<float> adjoints_after(const Arrays& m, const float* seeds, const std::function<void()>& pass) {
  reset(m, seeds);
  pass();
  std::vector<float> all(std::size_t{4} * kCount);
  float* next = all.data();
  for (const float* adjoint : {m.d_a, m.d_b, m.d_c, m.d_y})
    cudaMemcpy(std::exchange(next, next + kCount), adjoint, kBytes, cudaMemcpyDeviceToHost);
  return all;
}

// Each difference is measured against how far the pass moves that array.
bool agree(const std::vector<float>& ours, const std::vector<float>& theirs,
           const std::vector<float>& start) {
  for (std::size_t first = 0; first < ours.size(); first += kCount) {
    float change = 0;
    for (std::size_t i = first; i < first + kCount; ++i)
      change = std::max(change, std::abs(theirs[i] - start[i]));
    for (std::size_t i = first; i < first + kCount; ++i) {
      if (!(std::abs(ours[i] - theirs[i]) <= 1e-3F * change)) return false;
    }
  }
  return true;
}

float microseconds(const Arrays& m, const float* seeds, const std::function<void()>& pass) {
  std::array<cudaEvent_t, 2> events{};
  for (cudaEvent_t& event : events) cudaEventCreate(&event);
  std::array<float, 15> times{};
  for (float& time : times) {
    reset(m, seeds);
    cudaEventRecord(events[0]);
    pass();
    cudaEventRecord(events[1]);
    cudaEventSynchronize(events[1]);
    cudaEventElapsedTime(&time, events[0], events[1]);
  }
  for (cudaEvent_t event : events) cudaEventDestroy(event);
  std::ranges::sort(times);
  return 1000 * times[times.size() / 2];
}

int run() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::array<ad::cuda::Buffer<float>, 9> buffers;
  const auto filled = [&](int index) {
    return on_device(buffers.at(index), kCount,
                     [&] { return std::uniform_real_distribution(-1.0F, 1.0F)(random); });
  };
  const Arrays m{filled(0), filled(1), filled(2), filled(3), filled(4), filled(5), filled(6), filled(7)};
  const float* seeds = filled(8);
  ad::cuda::Buffer<int> words;
  const int* ids = on_device(words, kCount / kWidth, [&] { return static_cast<int>(random() % kWords); });
  const std::vector<float> start = adjoints_after(m, seeds, [] {});

  std::printf("%-14s %12s %12s %7s %22s\n", "microseconds", "generated", "by hand", "ratio",
              "ratio, keeping the seed");
  int status = 0;
  for (const Case& each : cases_for(m, ids)) {
    each.forward();
    if (!agree(adjoints_after(m, seeds, each.generated),
               adjoints_after(m, seeds, [&] { each.by_hand(true); }), start)) {
      std::printf("%-14s differs\n", each.name);
      status = 1;
      continue;
    }
    const float ours = microseconds(m, seeds, each.generated);
    const float theirs = microseconds(m, seeds, [&] { each.by_hand(true); });
    std::printf("%-14s %12.1f %12.1f %7.2f %22.2f\n", each.name, ours, theirs, ours / theirs,
                ours / microseconds(m, seeds, [&] { each.by_hand(false); }));
  }
  return status;
}

}  // namespace

int main() {
  try {
    return run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
