// Measures one workload in one mode and prints a line of JSON. run.py calls it, and so can a profiler.
#include <ad/graph.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#include "bench/workload.h"

namespace {

constexpr int kSamples = 9;

double seconds_per_step(const std::function<void()>& step, std::int64_t repeats) {
  const auto start = std::chrono::steady_clock::now();
  for (std::int64_t i = 0; i < repeats; ++i) step();
  ad::synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
}

void measure(const bench::Workload& workload, const std::string& mode, double seconds) {
  const std::function<void()>& plain_step = mode == "tape" ? workload.tape : workload.generated;
  ad::StepGraph graph(plain_step);
  const std::function<void()> step =
      mode == "graph" && !workload.reads_on_host ? std::ref(graph) : plain_step;
  const double first_seconds = seconds_per_step(step, 1);
  seconds_per_step(step, 3);
  const auto repeats =
      static_cast<std::int64_t>(std::max(1.0, seconds / kSamples / seconds_per_step(step, 1)));
  std::array<double, kSamples> samples{};
  for (double& sample : samples) sample = seconds_per_step(step, repeats);
  std::ranges::sort(samples);

  const double products = ad::default_device() == ad::kCpu ? bench::share_of_products(plain_step) : 0;
  ad::reset_peak_memory_stats();
  plain_step();
  std::printf(
      R"({"seconds": %.6g, "first_seconds": %.3g, "products": %.3g, "peak_bytes": %zu, "parameters": %s, )"
      R"("dtype": "%s", "input": %s})"
      "\n",
      samples[kSamples / 2], first_seconds, products, ad::max_memory_allocated(),
      std::to_string(workload.parameters).c_str(), name_of(ad::default_dtype()),
      to_string(workload.input).c_str());
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, ad::Device> devices{{"cpu", ad::kCpu}, {"cuda", ad::kCuda}};
  const std::string mode = argc == 5 ? argv[1] : "";
  const double seconds = argc == 5 ? std::strtod(argv[4], nullptr) : 0;
  if ((mode != "generated" && mode != "graph" && mode != "tape") || !bench::workloads.contains(argv[2]) ||
      !devices.contains(argv[3]) || !(seconds > 0 && seconds <= 3600)) {
    std::fprintf(stderr, "usage: %s generated|graph|tape WORKLOAD cpu|cuda SECONDS\nworkloads:", argv[0]);
    for (const auto& [name, make] : bench::workloads) std::fprintf(stderr, " %s", name.c_str());
    std::fputs("\n", stderr);
    return 2;
  }
  try {
    ad::set_default_device(devices.at(argv[3]));
    measure(bench::workloads.at(argv[2])(), mode, seconds);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
