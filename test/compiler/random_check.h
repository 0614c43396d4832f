// Compares every derivative of a random program with the same program on the scalar tape.
#pragma once

#include <ad/detail/scalar/cmath.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace random_check {

using Taped = ad::detail::scalar::Scalar<double>;

// The eight inputs come first. The four outputs follow them or lie among them.
constexpr int kCells = 12;
using Memory = std::array<double, kCells>;

struct Point {
  Memory memory;
  int count;
  int outputs;
};

constexpr std::array<Point, 4> kPoints{{
    {{0.71, -1.33, 2.13, 0.42, -0.27, 1.58, 0.93, -0.61, 0.15, -1.07, 1.24, 0.56}, 4, 8},
    {{-0.45, 1.17, 0.36, -1.72, 1.41, -0.84, 0.62, 1.93, -0.38, 0.77, -1.51, 1.02}, 3, 8},
    {{0.23, 0.34, -0.88, 0.67, -1.19, 0.12, -0.53, 0.81, 1.36, -0.29, 0.48, -0.95}, 4, 2},
    {{1.49, -0.16, 0.58, 1.11, 0.39, -1.27, 1.83, -0.74, -0.66, 1.62, 0.21, -1.44}, 0, 8},
}};
constexpr Memory kSeeds{0.3, -0.7, 0.5, 1.1, -1.3, 0.9, 0.6, -0.4, 1.2, -0.8, 0.35, 0.75};
constexpr Memory kDirection{-0.9, 0.4, 1.3, -0.6, 0.8, 1.1, -0.5, 0.7, -1.2, 0.45, 0.95, -0.3};
constexpr double kResultSeed = -1.75;

struct Program {
  int seed;
  bool may_overlap;
  Taped (*reference)(const Taped* x, Taped* out, int m);
  double (*grad)(const double* x, double* out, int m, double* d_x, double* d_out);
  double (*vjp)(const double* x, double* out, int m, double d_result, double* d_x, double* d_out);
  double (*jvp)(const double* x, double* out, int m, const double* d_x, double* d_out, double& d_result);
};

class Comparison {
 public:
  Comparison(const Program& program, const Point& point)
      : program_(program), point_(point), outputs_(program.may_overlap ? point.outputs : kPoints[0].outputs) {
    ad::detail::scalar::tape.clear();
    for (int i = 0; i < kCells; ++i) {
      before_[i] = point.memory[i];
      before_[i].watch();
    }
    after_ = before_;
    result_ = program.reference(after_.data(), after_.data() + outputs_, point.count);
  }

  bool agrees() {
    // Now and then a program's own arithmetic overflows at a point, which then shows nothing.
    gradient(1);
    if (!std::isfinite(scale_ + result_.value)) return true;
    reverse("f_grad", 1, [&](double* x, double* d) {
      return program_.grad(x, x + outputs_, point_.count, d, d + outputs_);
    });
    reverse("f_vjp", kResultSeed, [&](double* x, double* d) {
      return program_.vjp(x, x + outputs_, point_.count, kResultSeed, d, d + outputs_);
    });
    forward();
    return agrees_;
  }

 private:
  Memory gradient(double result_seed) {
    std::vector<ad::detail::scalar::Seed> seeds{{result_.node, result_seed}};
    for (int i = 0; i < kCells; ++i) seeds.push_back({after_[i].node, kSeeds[i]});
    const std::vector<long double> adjoints = ad::detail::scalar::tape.adjoints(seeds);
    Memory gradient{};
    scale_ = 1;
    for (int i = 0; i < kCells; ++i) {
      gradient[i] = static_cast<double>(adjoints[before_[i].node]);
      scale_ += std::fabs(gradient[i]);
    }
    return gradient;
  }

  void expect(const char* call, const char* what, int index, double got, double wanted) {
    if (std::fabs(got - wanted) <= 1e-9 * (scale_ + std::fabs(wanted)) || !agrees_) return;
    std::printf("program %d: at point %td, %s gives %s[%d] = %.12g, and the tape %.12g\n", program_.seed,
                &point_ - kPoints.data(), call, what, index, got, wanted);
    agrees_ = false;
  }

  void expect_effects(const char* call, double result, const Memory& memory) {
    expect(call, "result", 0, result, result_.value);
    for (int i = 0; i < kCells; ++i) expect(call, "memory", i, memory[i], after_[i].value);
  }

  void reverse(const char* call, double result_seed, const auto& run) {
    const Memory wanted = gradient(result_seed);
    Memory memory = point_.memory;
    Memory adjoints = kSeeds;
    expect_effects(call, run(memory.data(), adjoints.data()), memory);
    for (int i = 0; i < kCells; ++i) expect(call, "adjoint", i, adjoints[i], wanted[i]);
  }

  // The seeds times the tangents are the gradient times the direction.
  void forward() {
    const Memory slopes = gradient(kResultSeed);
    Memory memory = point_.memory;
    Memory tangents = kDirection;
    double d_result = 7;
    const double result = program_.jvp(memory.data(), memory.data() + outputs_, point_.count, tangents.data(),
                                       tangents.data() + outputs_, d_result);
    expect_effects("f_jvp", result, memory);
    double got = kResultSeed * d_result;
    double wanted = 0;
    for (int i = 0; i < kCells; ++i) {
      got += kSeeds[i] * tangents[i];
      wanted += slopes[i] * kDirection[i];
    }
    expect("f_jvp", "seeded tangent", 0, got, wanted);
  }

  const Program& program_;
  const Point& point_;
  int outputs_;
  std::array<Taped, kCells> before_{}, after_{};
  Taped result_{};
  double scale_ = 1;
  bool agrees_ = true;
};

// Prints a line for each program that disagrees. Each has a process, so that a crash hides no other program.
inline void compare(const std::vector<Program>& programs) {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  for (const Program& program : programs) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      for (const Point& point : kPoints) {
        if (!Comparison(program, point).agrees()) break;
      }
      std::exit(0);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
      std::printf("program %d: it crashes or does not end (status %d)\n", program.seed, status);
  }
}

}  // namespace random_check
