// Times one kernel's generated gradient beside its hand-written one. The include path chooses the kernel.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include "baseline.h"
#include "model.ad.h"

namespace {

using Values = std::vector<double>;
using Call = double (*)(const double*, const Problem&, double*);

double value_only(const double* x, const Problem& p, double* /*d_x*/) {
  return f(x, p);
}

double seconds(Call given, const Values& x, const Problem& p, Values& d_x) {
  const volatile Call call = given;  // so that it is not inlined and moved past the clock
  const auto start = std::chrono::steady_clock::now();
  call(x.data(), p, d_x.data());
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

long peak_kib() {
  const std::string key = "VmHWM:";
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stol(line.substr(key.size()));
  }
  return 0;
}

bool near(double a, double b, double tolerance) {
  return std::fabs(a - b) <= tolerance;
}

// The baseline against a central difference, then the generated gradient against the baseline.
const char* fault(const Values& x, const Problem& p) {
  constexpr double kStep = 1e-6;
  Values wanted(x.size());
  Values got(x.size());
  Values above = x;
  Values below = x;
  const double value = f(x.data(), p);
  const double slack = 1e-10 * (1 + std::fabs(value));
  if (!near(baseline_grad(x.data(), p, wanted.data()), value, slack)) return "the baseline's value is wrong";
  double slope = 0;
  double largest = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double along = (wanted[i] < 0 ? -1 : 1) * (1 + std::cos(1.7 * static_cast<double>(i)) / 2);
    above[i] += kStep * along;
    below[i] -= kStep * along;
    slope += wanted[i] * along;
    largest = std::max(largest, std::fabs(wanted[i]));
  }
  const double difference = (f(above.data(), p) - f(below.data(), p)) / (2 * kStep);
  if (!near(slope, difference, 1e-4 * std::fabs(difference))) return "the baseline's gradient is wrong";
  if (!near(f_grad(x.data(), p, got.data()), value, slack)) return "the generated value is wrong";
  const auto agree = [&](double a, double b) { return near(a, b, 1e-8 * largest); };
  return std::ranges::equal(got, wanted, agree) ? nullptr : "the generated gradient is wrong";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: compare SCALE SECONDS time|hand-memory|generated-memory\n", stderr);
    return 2;
  }
  const Problem p = make_problem(std::stoi(argv[1]));
  const std::string job = argv[3];
  Values x(p.inputs());
  Values d_x(p.inputs());
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = 0.1 * std::sin(1 + 0.61 * static_cast<double>(i * (1 + i % 7)));
  if (job != "time") {
    seconds(job == "hand-memory" ? baseline_grad : f_grad, x, p, d_x);
    std::printf("%ld\n", peak_kib());
    return 0;
  }
  if (const char* message = fault(x, p)) {
    std::fprintf(stderr, "%s\n", message);
    return 1;
  }
  const std::array<Call, 3> calls = {value_only, baseline_grad, f_grad};
  std::array<double, 3> best = {INFINITY, INFINITY, INFINITY};
  double left = std::stod(argv[2]);
  for (int round = 0; round < 5 || left > 0; ++round) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const double taken = seconds(calls[i], x, p, d_x);
      best[i] = std::min(best[i], taken);
      left -= taken;
    }
  }
  std::printf("%g %g %g\n", best[0], best[1], best[2]);
}
