#include "evaluation.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace ad::detail::verify::structure {
namespace {

constexpr double kMostElements = 0x1p27;
constexpr double kMostProducts = 0x1p32;

double real_function(Op op, double a, double b, double c) {
  switch (op) {
    case Op::kAdd:
      return a + b;
    case Op::kMul:
      return a * b;
    case Op::kInverse:
      return 1 / a;
    case Op::kSelect:
      return a != 0 ? b : c;
    case Op::kLess:
      return a < b ? 1 : 0;
    case Op::kEqual:
      return a == b ? 1 : 0;
    case Op::kFloor:
      return std::floor(a);
    case Op::kToInt32:
      return std::clamp(std::trunc(a), -0x1p31, 0x1p31 - 1);
    case Op::kToInt64:
      return std::trunc(a);
    case Op::kExp:
      return std::exp(a);
    case Op::kLog:
      return std::log(a);
    case Op::kSqrt:
      return std::sqrt(a);
    case Op::kSin:
      return std::sin(a);
    case Op::kCos:
      return std::cos(a);
    case Op::kErf:
      return std::erf(a);
    default:
      return std::pow(a, b);
  }
}

double reduce_run(const Field* /*field*/, Op op, const double* run, Count length) {
  if (op == Op::kSum) return std::accumulate(run, run + length, 0.0);
  const double* largest = std::max_element(run, run + length);
  return op == Op::kMax ? *largest : static_cast<double>(largest - run);
}

Residue reduce_run(const Field* field, Op op, const Residue* run, Count length) {
  return op == Op::kSum ? reduced(std::accumulate(run, run + length, Wide{}))
                        : field->choose(op, run, length);
}

void add_products(double& total, const double* a, Count a_stride, const double* b, Count b_stride,
                  Count count) {
  double sum = 0;
  for (Count i = 0; i < count; ++i) sum += a[i * a_stride] * b[i * b_stride];
  if (std::isnan(sum)) {
    // What a table of zeros and ones does not pick may be infinite.
    sum = 0;
    for (Count i = 0; i < count; ++i) {
      if (a[i * a_stride] != 0 && b[i * b_stride] != 0) sum += a[i * a_stride] * b[i * b_stride];
    }
  }
  total += sum;
}

void add_products(Residue& total, const Residue* a, Count a_stride, const Residue* b, Count b_stride,
                  Count count) {
  constexpr Count kFitting = 15;  // products below 2^124, in 128 bits
  for (Count start = 0; start < count; start += kFitting) {
    Wide sum = total;
    for (Count i = start; i < std::min(count, start + kFitting); ++i) {
      sum += static_cast<Wide>(a[i * a_stride]) * b[i * b_stride];
    }
    total = reduced(sum);
  }
}

// Steps through an indexing, along as much of its last mode at a time as the caller likes.
class Cursor {
 public:
  explicit Cursor(const Indexing& indexing)
      : modes_(indexing.modes()), digits_(modes_.size()), element_(indexing.offset()) {}

  [[nodiscard]] Count element() const { return element_; }
  [[nodiscard]] Count stride() const { return modes_.back().stride; }
  [[nodiscard]] Count room() const { return modes_.back().size - digits_.back(); }

  void advance(Count steps) {
    for (std::size_t i = modes_.size(); i-- > 0; steps = 1) {
      digits_[i] += steps;
      element_ += steps * modes_[i].stride;
      if (digits_[i] < modes_[i].size) return;
      element_ -= std::exchange(digits_[i], 0) * modes_[i].stride;
    }
  }

 private:
  std::vector<Mode> modes_;
  std::vector<Count> digits_;
  Count element_;
};

}  // namespace

template <class T>
std::optional<std::array<Id, 2>> Evaluation<T>::factors_of(const Node& node) const {
  if (node.op != Op::kSum || graph_[node.operands[0]].op != Op::kMul) return std::nullopt;
  const std::array<Id, 3>& operands = graph_[node.operands[0]].operands;
  if (graph_[operands[0]].count != graph_[operands[1]].count) return std::nullopt;
  return {{operands[0], operands[1]}};
}

template <class T>
bool Evaluation<T>::is_decided(Id array) const {
  const Op op = graph_[array].op;
  const bool is_discrete = op == Op::kMax || op == Op::kArgMax || (op >= Op::kLess && op <= Op::kToInt64);
  return reals_ != nullptr && is_discrete && graph_.is_known(array);
}

template <class T>
std::array<Id, 3> Evaluation<T>::needs_of(Id array) const {
  if (is_decided(array)) return {kNoId, kNoId, kNoId};
  const std::optional<std::array<Id, 2>> factors = factors_of(graph_[array]);
  if (!factors) return graph_[array].operands;
  const auto stored = [&](Id factor) {
    return graph_[factor].op == Op::kView ? graph_[factor].operands[0] : factor;
  };
  return {stored((*factors)[0]), stored((*factors)[1]), kNoId};
}

template <class T>
void Evaluation<T>::prepare(const std::vector<Id>& arrays) {
  values_.resize(graph_.size());
  std::set<Id> missing;
  double elements = elements_;
  double products = products_;
  for (std::vector<Id> pending = arrays; !pending.empty();) {
    const Id array = pending.back();
    pending.pop_back();
    if (array == kNoId || !values_[array].empty() || !missing.insert(array).second) continue;
    const Node& node = graph_[array];
    elements += static_cast<double>(node.count);
    if (node.op == Op::kSum) products += static_cast<double>(node.count) * static_cast<double>(node.length);
    if (elements > kMostElements || products > kMostProducts) {
      throw OutOfReach{"the graphs are too large to evaluate element by element"};
    }
    for (const Id need : needs_of(array)) pending.push_back(need);
  }
  elements_ = elements;
  products_ = products;
  for (const Id array : missing) values_[array] = compute(array);
}

template <class T>
const std::vector<T>& Evaluation<T>::operator[](Id array) {
  prepare({array});
  return values_[array];
}

template <class T>
std::vector<T> Evaluation<T>::sum_products(const Node& node, const std::array<Id, 2>& factors) {
  const auto open = [&](Id factor) {
    const Node& view = graph_[factor];
    const bool is_view = view.op == Op::kView;
    return std::pair(values_[is_view ? view.operands[0] : factor].data(),
                     Cursor(is_view ? view.indexing : Indexing::identity(view.count)));
  };
  auto [a, in_a] = open(factors[0]);
  auto [b, in_b] = open(factors[1]);
  std::vector<T> sums(node.count);
  for (T& sum : sums) {
    for (Count left = node.length; left > 0;) {
      const Count steps = std::min({left, in_a.room(), in_b.room()});
      add_products(sum, a + in_a.element(), in_a.stride(), b + in_b.element(), in_b.stride(), steps);
      in_a.advance(steps);
      in_b.advance(steps);
      left -= steps;
    }
  }
  return sums;
}

template <class T>
std::vector<T> Evaluation<T>::apply(const Node& node) {
  std::array<const T*, 3> data{};
  std::array<Count, 3> strides{};
  for (std::size_t i = 0; i < data.size(); ++i) {
    const std::vector<T>& operand = values_[node.operands[node.operands[i] != kNoId ? i : 0]];
    data[i] = operand.data();
    strides[i] = operand.size() == 1 ? 0 : 1;
  }
  std::vector<T> values(node.count);
  if constexpr (std::is_same_v<T, Residue>) {
    if (node.op == Op::kInverse || node.op == Op::kExp || node.op == Op::kLog) {
      values = values_[node.operands[0]];
      field_->apply_to_all(node.op, values);
      return values;
    }
  }
  for (Count i = 0; i < node.count; ++i) {
    const T a = data[0][i * strides[0]], b = data[1][i * strides[1]], c = data[2][i * strides[2]];
    if constexpr (std::is_same_v<T, Residue>) {
      values[i] = field_->apply(node.op, a, b, c);
    } else {
      values[i] = real_function(node.op, a, b, c);
    }
  }
  return values;
}

template <class T>
std::vector<T> Evaluation<T>::compute(Id array) {
  constexpr bool kIsReal = std::is_same_v<T, double>;
  const Node& node = graph_[array];
  std::vector<T> values;
  const auto fill = [&](const auto& element) {
    values.resize(node.count);
    for (Count i = 0; i < node.count; ++i) values[i] = element(i);
  };
  const auto given = [&](double value) -> T {
    if constexpr (kIsReal) {
      return value;
    } else {
      return node.op == Op::kConstant ? field_->constant(value) : field_->datum(value);
    }
  };

  if (is_decided(array)) {
    const std::vector<double>& decided = (*reals_)[array];
    fill([&](Count i) { return given(decided[i]); });
  } else if (node.op == Op::kSymbol && !kIsReal) {
    fill([&](Count i) { return field_->random(mix(static_cast<std::uint64_t>(node.op), array), i); });
  } else if (node.op == Op::kSymbol || node.op == Op::kNumbers) {
    fill([&](Count i) { return given(graph_.source(array)(i)); });
  } else if (node.op == Op::kConstant) {
    values.assign(node.count, given(node.number));
  } else if (node.op == Op::kPosition) {
    fill([](Count i) { return static_cast<T>(i); });
  } else if (node.op == Op::kView) {
    values.reserve(node.count);
    node.indexing.for_each([&](Count element) { values.push_back(values_[node.operands[0]][element]); });
  } else if (node.op == Op::kWrite) {
    values = values_[node.operands[0]];
    const T* next = values_[node.operands[1]].data();
    node.indexing.for_each([&](Count element) { values[element] = *next++; });
  } else if (const std::optional<std::array<Id, 2>> factors = factors_of(node)) {
    values = sum_products(node, *factors);
  } else if (node.op < Op::kAdd) {
    fill([&](Count i) {
      return reduce_run(field_, node.op, &values_[node.operands[0]][i * node.length], node.length);
    });
  } else {
    values = apply(node);
  }
  return values;
}

template class Evaluation<double>;
template class Evaluation<Residue>;

}  // namespace ad::detail::verify::structure
