// Tensors as text.
#include <ostream>

#include "ad/host.h"
#include "ad/ops/slice.h"
#include "tensor/errors.h"

namespace ad {
namespace {

constexpr std::int64_t kMostShownInFull = 1000;
constexpr std::int64_t kShownAtEachEnd = 3;

std::string element_text(const Tensor& x) {
  if (x.is_floating_point()) return detail::Text(x.item()).text;
  const std::int64_t value = to_vector<std::int64_t>(x)[0];
  if (x.dtype() == kBool) return value != 0 ? "true" : "false";
  return std::to_string(value);
}

void append_elements(std::string& text, const Tensor& x, int depth, bool abridged) {
  if (x.dim() == 0) {
    text += element_text(x);
    return;
  }
  const std::string separator = x.dim() == 1 ? ", " : ",\n" + std::string(depth + 1, ' ');
  text += '[';
  for (std::int64_t i = 0; i < x.size(0); ++i) {
    if (i > 0) text += separator;
    if (abridged && i == kShownAtEachEnd && x.size(0) > 2 * kShownAtEachEnd) {
      text += "..." + separator;
      i = x.size(0) - kShownAtEachEnd;
    }
    append_elements(text, select(x, 0, i), depth + 1, abridged);
  }
  text += ']';
}

}  // namespace

std::string describe(const Spec& spec) {
  if (!spec.defined) return "undefined";
  return name_of(spec.dtype) + to_string(spec.shape) + " on " + name_of(spec.device);
}

std::string to_string(const Tensor& x) {
  const detail::PauseRecording pause;
  std::string text = describe(x);
  if (x.defined() && x.numel() > 0) {
    text += x.dim() > 1 ? '\n' : ' ';
    append_elements(text, x, 0, x.numel() > kMostShownInFull);
  }
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) {
  return stream << to_string(x);
}

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << to_string(shape);
}

}  // namespace ad
