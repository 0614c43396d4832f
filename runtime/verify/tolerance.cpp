#include "tolerance.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace ad::detail::verify {
namespace {

// The implementation may be this many times as far from the precise run as the reference is.
constexpr double kErrorMultiple = 4;

double gap(double a, double b) {
  return std::isfinite(a) && std::isfinite(b) ? a - b : 0;
}

std::size_t worst_element(const Values& a, const Values& b, std::size_t begin, std::size_t count) {
  std::size_t worst = begin;
  for (std::size_t i = begin; i < begin + count; ++i) {
    if (std::abs(gap(a[i], b[i])) > std::abs(gap(a[worst], b[worst]))) worst = i;
  }
  return worst;
}

bool is_worse(const Deviation& a, const Deviation& b) {
  return a.is_excessive() && (!b.is_excessive() || a.error / a.allowed > b.error / b.allowed);
}

}  // namespace

std::string Deviation::text() const {
  constexpr std::array kNames{"error ", "RMS error ", "relative error of scale ", "RMS error of its row "};
  return kNames[static_cast<std::size_t>(measure)] + number_text(error) + ", allowed " + number_text(allowed);
}

Tolerance::Tolerance(Values precise, const Layout& layout, double epsilon)
    : precise_(std::move(precise)),
      row_length_(
          layout.shape.size() < 2 || precise_.empty() ? 1 : static_cast<std::size_t>(layout.shape.back())),
      epsilon_(epsilon),
      size_(measure(Values(precise_.size()), precise_)),
      own_{epsilon * size_.largest, epsilon / 2 * size_.rms, epsilon / 2, size_.rows} {
  for (double& row : own_.rows) row *= epsilon;
}

Tolerance::Errors Tolerance::measure(const Values& values, const Values& precise) const {
  // Squares are taken in this unit, so that they neither overflow nor vanish.
  const double unit = power_of_two_near(largest_finite_magnitude(precise));
  Errors errors{.rows = Values(precise.size() / row_length_)};
  double norm = 0;
  for (std::size_t row = 0; row < errors.rows.size(); ++row) {
    double squares = 0;
    for (std::size_t i = row * row_length_; i < (row + 1) * row_length_; ++i) {
      const double error = gap(values[i], precise[i]);
      const double value = gap(precise[i], 0) / unit;
      errors.largest = std::max(errors.largest, std::abs(error));
      squares += (error / unit) * (error / unit);
      errors.scale += error / unit * value;
      norm += value * value;
    }
    errors.rms += squares;
    errors.rows[row] = unit * std::sqrt(squares / static_cast<double>(row_length_));
  }
  if (!precise.empty()) errors.rms = unit * std::sqrt(errors.rms / static_cast<double>(precise.size()));
  errors.scale = norm > 0 ? std::abs(errors.scale) / norm : 0;
  return errors;
}

void Tolerance::admit(const Values& rounded, const Values& precise) {
  if (rounded.size() != precise_.size() || precise.size() != precise_.size()) return;
  const Errors errors = measure(rounded, precise);
  own_.largest = std::max(own_.largest, errors.largest);
  own_.rms = std::max(own_.rms, errors.rms);
  own_.scale = std::max(own_.scale, errors.scale);
  std::ranges::transform(own_.rows, errors.rows, own_.rows.begin(),
                         [](double a, double b) { return std::max(a, b); });
}

Deviation Tolerance::largest(const Values& actual) const {
  if (precise_.empty()) return {};
  const std::size_t element = worst_element(actual, precise_, 0, precise_.size());
  return {Deviation::Measure::kLargest, std::abs(gap(actual[element], precise_[element])),
          kErrorMultiple * own_.largest, element};
}

Deviation Tolerance::finest(const Values& actual, double multiple, double least_row_error) const {
  if (is_empty()) return {Deviation::Measure::kRms};
  const Errors errors = measure(actual, precise_);
  const std::size_t element = largest(actual).element;
  Deviation worst{Deviation::Measure::kRms, errors.rms, multiple * own_.rms, element};
  const Deviation scale{Deviation::Measure::kScale, errors.scale, multiple * own_.scale, element};
  if (is_worse(scale, worst)) worst = scale;
  for (std::size_t i = 0; i < errors.rows.size(); ++i) {
    // Where a row's terms cancel, another formula leaves the rounding of those terms.
    const bool cancels = kErrorMultiple * own_.rows[i] >= size_.rows[i];
    const double own = std::max(own_.rows[i], cancels ? own_.largest : least_row_error);
    Deviation row{Deviation::Measure::kRow, errors.rows[i], multiple * own};
    if (!is_worse(row, worst)) continue;
    row.element = worst_element(actual, precise_, i * row_length_, row_length_);
    worst = row;
  }
  return worst;
}

Deviation Tolerance::suspicious(const Values& actual) const {
  return finest(actual, kErrorMultiple, epsilon_ * epsilon_ * size_.largest);
}

Deviation Tolerance::conclusive(const Values& actual) const {
  return finest(actual, 2 * kErrorMultiple, 2 * own_.rms);
}

bool Tolerance::is_empty() const {
  return kErrorMultiple * own_.largest >= size_.largest;
}

}  // namespace ad::detail::verify
