#include "variants.h"

#include <ad/tape.h>

#include <cstdlib>
#include <cstring>
#include <limits>
#include <sstream>

namespace op_cases {
namespace {

using namespace ad;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Size {
  std::int64_t small, large;
};

const std::map<char, Size>& size_table() {
  static const std::map<char, Size> table = {
      {'A', {3, 37}},  {'B', {5, 1031}}, {'C', {2, 3}},   {'D', {4, 2}},   {'M', {3, 70}},
      {'K', {5, 300}}, {'N', {4, 275}},  {'L', {4, 130}}, {'S', {5, 203}}, {'E', {3, 24}},
      {'V', {2, 40}},  {'H', {6, 29}},   {'W', {7, 35}}};
  return table;
}

std::vector<std::string> split_text(const std::string& text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream(text + separator);
  for (std::string piece; std::getline(stream >> std::ws, piece, separator);) pieces.push_back(piece);
  return pieces;
}

Tensor random_mask(const Shape& shape) {
  Tensor mask = rand(shape, kFloat64) < 0.6;
  if (shape.size() < 2) return mask;
  return logical_and(mask, unsqueeze(arange(mask.size(-2)) > 0, 1));
}

Tensor special_values(const Shape& shape) {
  const Tensor values =
      tensor({0.0, -0.0, kInfinity, -kInfinity, kInfinity + -kInfinity, 1.0, -1.0, 200.0, -200.0});
  return reshape(index_select(values, 0, randint(values.numel(), shape.numel())), shape);
}

Tensor make_input(const std::string& kind, const Shape& shape, const std::map<char, std::int64_t>& sizes) {
  if (kind.empty()) return randn(shape);
  if (kind == "positive") return rand(shape) + 0.5;
  if (kind == "ties") return randint(-2, 3, shape, default_dtype());
  if (kind == "wide") return randn(shape) * 20;
  if (kind == "special") return special_values(shape);
  if (kind == "mask") return random_mask(shape);
  if (kind == "bias") return where(random_mask(shape), randn(shape), -kInfinity);
  if (kind.starts_with("index") || kind.starts_with("target")) {
    Tensor indices = randint(std::max<std::int64_t>(sizes.at(kind.back()), 1), shape);
    if (kind.starts_with("index")) return indices;
    const Tensor position = reshape(arange(shape.numel(), kFloat64), shape);
    return masked_fill(indices, floor(position / 3) * 3 == position, -100);
  }
  for (const DType dtype : {kBool, kInt32, kInt64, kFloat16, kBFloat16, kFloat32, kFloat64}) {
    if (kind == name_of(dtype)) return randint(dtype == kBool ? 0 : -4, dtype == kBool ? 2 : 5, shape, dtype);
  }
  throw std::logic_error("unknown kind of input: " + kind);
}

}  // namespace

std::string Variant::name() const {
  constexpr const char* kLayouts[] = {"contiguous", "reversed", "stepped"};
  std::string text = std::string(test->source) + " on (" + test->inputs + "),";
  for (const auto& [letter, size] : sizes) text += std::string(" ") + letter + '=' + std::to_string(size);
  return text + ' ' + kLayouts[static_cast<int>(layout)];
}

bool Variant::has_input(const char* kind) const {
  return std::strstr(test->inputs, kind) != nullptr;
}

Tensors Variant::inputs() const {
  manual_seed(1);
  Tensors tensors;
  std::size_t count = 0;
  for (const std::string& input : split_text(test->inputs, ';')) {
    const std::size_t colon = input.find(':');
    Shape shape;
    for (const std::string& size : split_text(input.substr(colon + 1), ',')) {
      if (!size.empty()) shape.push_back(sizes.contains(size[0]) ? sizes.at(size[0]) : std::stoll(size));
    }
    const std::string kind = colon == std::string::npos ? "" : input.substr(0, colon);
    tensors.at(count++) = with_layout(make_input(kind, shape, sizes), layout);
  }
  return tensors;
}

Tensor Variant::run(const Tensors& inputs) const {
  return test->run(inputs[0], inputs[1], inputs[2], inputs[3]);
}

Tensor Variant::seed_for(const Tensor& result) const {
  return result.is_floating_point() ? with_layout(randn_like(result), layout) : Tensor();
}

void Variant::differentiate(Tensors inputs, const Tensor& seed, Tensors& adjoints) const {
  if (!seed.defined()) return;
  Tape tape;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined() && inputs[i].is_floating_point()) tape.watch(inputs[i], adjoints[i]);
  }
  tape.backward(run(inputs), seed);
}

void for_each_variant(const std::function<void(const Variant&)>& visit) {
  for (const auto& cases : {elementwise_cases(), shape_cases(), network_cases()}) {
    for (const Case& test : cases) {
      std::map<char, std::int64_t> small;
      std::map<char, std::int64_t> large;
      for (const auto& [letter, size] : size_table()) {
        if (std::strchr(test.inputs, letter) == nullptr) continue;
        small[letter] = size.small;
        large[letter] = size.large;
      }
      for (const Layout layout : {Layout::kContiguous, Layout::kReversed, Layout::kStepped}) {
        visit({&test, small, layout, false, false});
        if (layout == Layout::kStepped) continue;
        if (!large.empty()) visit({&test, large, layout, true, false});
        for (const auto& [letter, size] : small) {
          auto sizes = small;
          sizes[letter] = 1;
          visit({&test, sizes, layout, false, false});
          sizes[letter] = 0;
          if (layout == Layout::kContiguous) visit({&test, sizes, layout, false, true});
        }
      }
    }
  }
}

Tensor with_layout(const Tensor& x, Layout layout) {
  if (layout == Layout::kContiguous) return clone(x);
  if (layout == Layout::kStepped) return select(stack({zeros_like(x), x}, -1), -1, 1);
  Dims order;
  for (int d = x.dim() - 1; d >= 0; --d) order.push_back(d);
  return permute(clone(permute(x, order)), order);
}

void use_test_device() {
  const char* name = std::getenv("AD_TEST_DEVICE");
  if (name == nullptr || name == std::string("cpu")) return;
  if (name != std::string("cuda")) throw std::invalid_argument("AD_TEST_DEVICE must be cpu or cuda");
  if (!is_available(kCuda)) std::exit(77);
  set_default_device(kCuda);
  set_deterministic(true);
}

}  // namespace op_cases
