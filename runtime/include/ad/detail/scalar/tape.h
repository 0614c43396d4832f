// The tape of the recording scalar: the partial derivatives of every operation, in the order that they ran.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace ad::detail::scalar {

// A place on the tape. Zero is a constant, so that memory which is set to zero holds constants.
using Node = std::uint32_t;

struct Term {
  Node node = 0;
  double partial = 0;
};

struct Seed {
  Node node;
  double adjoint;
};

class Tape {
 public:
  static constexpr std::size_t kMostOperations = std::size_t{1} << 23;

  // `epsilon` is that of the type that the operation rounds to. An input is an operation without terms.
  Node record(Term first, Term second, float epsilon) {
    if (operations_.size() > kMostOperations) throw std::length_error("it takes too many operations");
    operations_.push_back({first.node, second.node, first.partial, second.partial, epsilon});
    return static_cast<Node>(operations_.size() - 1);
  }

  // In a sweep, `hook` gets the adjoints of the last `count` operations, and may change them.
  using Hook = std::function<void(std::span<long double>)>;
  void record_hook(std::size_t count, Hook hook) {
    hooks_.push_back({operations_.size(), count, std::move(hook)});
  }

  // Every scalar that is not a constant becomes invalid.
  void clear() {
    operations_.resize(1);
    hooks_.clear();
    has_stops_ = false;
  }

  // The model has cut or changed a derivative on purpose.
  void note_stop() { has_stops_ = true; }
  [[nodiscard]] bool has_stops() const { return has_stops_; }

  // That of the narrowest type that an operation rounded to.
  [[nodiscard]] double epsilon() const {
    float largest = 0;
    for (const Operation& operation : operations_) largest = std::max(largest, operation.epsilon);
    return largest;
  }

  // The adjoint of every node. A `noise` other than zero seeds a rounding error in each product and sum,
  // which shows how far a right gradient may stray when it is computed in the operations' own types.
  [[nodiscard]] std::vector<long double> adjoints(const std::vector<Seed>& seeds,
                                                  std::uint64_t noise = 0) const {
    std::vector<long double> adjoints(operations_.size());
    for (const Seed& seed : seeds) adjoints.at(seed.node) += seed.adjoint;
    auto hook = hooks_.rbegin();
    for (std::size_t i = adjoints.size() - 1; i > 0; --i) {
      for (; hook != hooks_.rend() && hook->end == i + 1; ++hook)
        hook->run(std::span(adjoints).subspan(hook->end - hook->count, hook->count));
      // A value that is never used may have a partial derivative that is NaN.
      if (adjoints[i] == 0) continue;
      const Operation& operation = operations_[i];
      const auto rounded = [&](long double value) {
        if (noise == 0) return value;
        noise = noise * 6364136223846793005U + 1442695040888963407U;  // Knuth's generator
        return value + value * operation.epsilon * (static_cast<double>(noise >> 11) * 0x1p-52 - 1);
      };
      const auto add = [&](Node node, double partial) {
        if (node != 0) adjoints.at(node) = rounded(adjoints.at(node) + rounded(adjoints[i] * partial));
      };
      add(operation.first, operation.by_first);
      add(operation.second, operation.by_second);
    }
    return adjoints;
  }

 private:
  struct Operation {
    Node first, second;
    double by_first, by_second;
    float epsilon;
  };

  struct PlacedHook {
    std::size_t end, count;
    Hook run;
  };

  std::vector<PlacedHook> hooks_;
  std::vector<Operation> operations_ = std::vector<Operation>(1);
  bool has_stops_ = false;
};

inline Tape tape;

// Partial derivatives are held in double, so a long double is no more exact than that.
template <class T>
constexpr float kEpsilon = sizeof(T) < sizeof(double) ? std::numeric_limits<float>::epsilon()
                                                      : std::numeric_limits<double>::epsilon();

}  // namespace ad::detail::scalar
