#include "importer/helpers.h"

#include <algorithm>
#include <ranges>
#include <string_view>
#include <vector>

namespace adtool::importer {
namespace {

struct Helper {
  std::string_view name, code;
};

// Each follows those that it calls.
const std::vector<Helper> kHelpers = {
    {"floor_remainder", R"(inline std::int64_t floor_remainder(std::int64_t a, std::int64_t b) {
return (a % b + b) % b;
})"},
    {"floor_quotient", R"(inline std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
return (a - floor_remainder(a, b)) / b;
})"},
    {"pad", R"(// A negative amount cuts.
inline Tensor pad(const Tensor& x, int dim, std::int64_t before, std::int64_t after, double value) {
ad::Shape front = x.shape();
ad::Shape back = x.shape();
front[dim] = std::max<std::int64_t>(before, 0);
back[dim] = std::max<std::int64_t>(after, 0);
Tensor kept = slice(x, dim, front[dim] - before, x.size(dim) + after);
return ad::cat({full(front, value, x.options()), kept, full(back, value, x.options())}, dim);
})"},
    {"replicate_pad",
     R"(inline Tensor replicate_pad(const Tensor& x, int dim, std::int64_t before, std::int64_t after) {
const std::int64_t last = x.size(dim) - 1;
Tensor places = ad::arange(-before, last + 1 + after, 1, x.device());
return index_select(x, dim, where(places < 0, 0, where(places > last, last, places)));
})"},
    {"reflect_pad",
     R"(inline Tensor reflect_pad(const Tensor& x, int dim, std::int64_t before, std::int64_t after) {
const std::int64_t last = x.size(dim) - 1;
Tensor places = ad::arange(-before, last + 1 + after, 1, x.device());
return index_select(x, dim, where(places < 0, -places, where(places > last, 2 * last - places, places)));
})"},
    {"circular_pad",
     R"(inline Tensor circular_pad(const Tensor& x, int dim, std::int64_t before, std::int64_t after) {
return ad::cat({narrow(x, dim, x.size(dim) - before, before), x, narrow(x, dim, 0, after)}, dim);
})"},
    {"repeat_interleave", R"(inline Tensor repeat_interleave(const Tensor& x, std::int64_t count, int dim) {
Tensor single = unsqueeze(x, dim + 1);
ad::Shape shape = single.shape();
shape[dim + 1] = count;
return flatten(expand(single, shape), dim, dim + 1);
})"},
    {"cumsum", R"(inline Tensor cumsum(const Tensor& x, int dim) {
Tensor sums = x;
for (std::int64_t shift = 1; shift < x.size(dim); shift *= 2) sums = sums + pad(sums, dim, shift, -shift, 0);
return sums;
})"},
    {"flip", R"(inline Tensor flip(const Tensor& x, int dim) {
return index_select(x, dim, ad::arange(x.size(dim) - 1, -1, -1, x.device()));
})"},
    {"roll", R"(inline Tensor roll(const Tensor& x, std::int64_t shift, int dim) {
const std::int64_t cut = floor_remainder(-shift, x.size(dim));
return ad::cat({slice(x, dim, cut), slice(x, dim, 0, cut)}, dim);
})"},
    {"slice_scatter",
     R"(inline Tensor slice_scatter(const Tensor& x, const Tensor& part, int dim, std::int64_t start) {
const std::int64_t first = start < 0 ? std::max<std::int64_t>(start + x.size(dim), 0) : start;
return ad::cat({slice(x, dim, 0, first), part, slice(x, dim, first + part.size(dim))}, dim);
})"},
    {"from_start", R"(// A negative index counts from the end.
AD_CONST inline Tensor from_start(const Tensor& index, std::int64_t size) {
return where(index < 0, index + size, index);
})"},
    {"padded_embedding", R"(// The row `padding` gets no gradient.
inline Tensor padded_embedding(AD_CONST const Tensor& ids, const Tensor& weight, std::int64_t padding) {
Tensor rows = embedding(ids, weight);
return where(unsqueeze(ids == static_cast<double>(padding), -1), detach(rows), rows);
})"},
    {"scale_channels", R"(// `x` is [batch, channels, positions].
inline Tensor scale_channels(const Tensor& x, const Tensor& weight, const Tensor& bias) {
Tensor scaled = weight.defined() ? x * unsqueeze(weight, 1) : x;
return bias.defined() ? scaled + unsqueeze(bias, 1) : scaled;
})"},
    {"batch_norm",
     R"(inline Tensor batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, AD_CONST const Tensor& running_mean,
AD_CONST const Tensor& running_var, double eps) {
Tensor rows = reshape(x, {x.size(0), x.size(1), -1});
Tensor normed = (rows - unsqueeze(running_mean, 1)) * rsqrt(unsqueeze(running_var, 1) + eps);
return reshape(scale_channels(normed, weight, bias), x.shape());
})"},
    {"training_batch_norm", R"(// Each call moves the running statistics.
inline Tensor training_batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, AD_CONST Tensor& running_mean,
AD_CONST Tensor& running_var, double momentum, double eps) {
Tensor rows = reshape(x, {x.size(0), x.size(1), -1});
Tensor average = mean(rows, {0, 2}, true);
Tensor centred = rows - average;
Tensor variance = mean(square(centred), {0, 2}, true);
const auto count = static_cast<double>(rows.size(0) * rows.size(2));
running_mean = (1 - momentum) * running_mean + momentum * flatten(detach(average));
running_var = (1 - momentum) * running_var + momentum * count / (count - 1) * flatten(detach(variance));
return reshape(scale_channels(centred * rsqrt(variance + eps), weight, bias), x.shape());
})"},
    {"stateless_batch_norm",
     R"(inline Tensor stateless_batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double eps) {
Tensor rows = reshape(x, {x.size(0), x.size(1), -1});
Tensor normed = (rows - mean(rows, {0, 2}, true)) * rsqrt(var(rows, {0, 2}, 0, true) + eps);
return reshape(scale_channels(normed, weight, bias), x.shape());
})"},
    {"group_norm",
     R"(inline Tensor group_norm(const Tensor& x, std::int64_t groups, const Tensor& weight, const Tensor& bias, double eps) {
Tensor normed = layer_norm(reshape(x, {x.size(0), groups, -1}), {}, {}, eps);
return reshape(scale_channels(reshape(normed, {x.size(0), x.size(1), -1}), weight, bias), x.shape());
})"},
    {"spread", R"(// Puts `stride - 1` zeros between neighbours, and others at the ends.
inline Tensor spread(const Tensor& x, int dim, std::int64_t stride, std::int64_t before, std::int64_t after) {
Tensor apart = flatten(pad(unsqueeze(x, dim + 1), dim + 1, 0, stride - 1, 0), dim, dim + 1);
return pad(apart, dim, before, after + 1 - stride, 0);
})"},
    {"conv_transpose2d",
     R"(inline Tensor conv_transpose2d(const Tensor& x, const Tensor& weight, const Tensor& bias,
const ad::Conv2dOptions& options, ad::Size2d extra) {
const std::int64_t top = options.dilation.height * (weight.size(2) - 1) - options.padding.height;
const std::int64_t left = options.dilation.width * (weight.size(3) - 1) - options.padding.width;
Tensor rows = spread(x, x.dim() - 2, options.stride.height, top, top + extra.height);
Tensor image = spread(rows, x.dim() - 1, options.stride.width, left, left + extra.width);
Tensor filters = flatten(transpose(unflatten(weight, 0, {options.groups, -1}), 1, 2), 0, 1);
return conv2d(image, flip(flip(filters, 2), 3), bias, {.dilation = options.dilation, .groups = options.groups});
})"},
    {"scaled_length", R"(AD_CONST inline std::int64_t scaled_length(std::int64_t length, double factor) {
const auto count = static_cast<std::int64_t>(static_cast<double>(length) * factor);
if (length > 1 && factor != 1 && factor != 2 && (count == length || count == 2 * length))
throw ad::Error("PyTorch's kernels disagree on a scale_factor so close to 1 or 2; give a size");
return count;
})"},
    {"resize_nearest",
     R"(// To `size`, or else by `factor`. The places are rounded as PyTorch's are, in float32.
inline Tensor resize_nearest(const Tensor& x, int dim, std::int64_t size, double factor) {
const auto length = static_cast<double>(x.size(dim));
const std::int64_t count = size > 0 ? size : scaled_length(x.size(dim), factor);
const double step = size > 0 ? length / static_cast<double>(size) : 1 / factor;
Tensor places = floor(ad::arange(count, {ad::kFloat32, x.device()}) * static_cast<float>(step));
return index_select(x, dim, to(clamp_max(places, length - 1), ad::kInt64));
})"},
    {"resize_linear", R"(// To `size`, or else by `factor`.
inline Tensor resize_linear(const Tensor& x, int dim, std::int64_t size, double factor, bool aligns_corners) {
const auto length = static_cast<double>(x.size(dim));
const std::int64_t count = size > 0 ? size : scaled_length(x.size(dim), factor);
const double step = size > 0 ? length / static_cast<double>(size) : 1 / factor;
Tensor numbers = ad::arange(count, {ad::kFloat64, x.device()});
Tensor unbounded = aligns_corners ? numbers * (length - 1) / static_cast<double>(std::max<std::int64_t>(count - 1, 1))
: (numbers + 0.5) * step - 0.5;
Tensor places = clamp(unbounded, 0, length - 1);
Tensor low = index_select(x, dim, to(floor(places), ad::kInt64));
Tensor high = index_select(x, dim, to(clamp_max(floor(places) + 1, length - 1), ad::kInt64));
Tensor share = to(places - floor(places), x.dtype());
for (int later = dim + 1; later < x.dim(); ++later) share = unsqueeze(share, -1);
return low * (1 - share) + high * share;
})"},
    {"pixel_shuffle", R"(inline Tensor pixel_shuffle(const Tensor& x, std::int64_t factor) {
ad::Shape shape = x.shape();
shape[x.dim() - 3] /= factor * factor;
shape[x.dim() - 2] *= factor;
shape[x.dim() - 1] *= factor;
return reshape(permute(reshape(x, {-1, factor, factor, x.size(-2), x.size(-1)}), {0, 3, 1, 4, 2}), shape);
})"},
    {"lstm_cell", R"(// `gates` is the input's part of them. Returns h and c.
inline std::array<Tensor, 2> lstm_cell(const Tensor& gates, const Tensor& h, const Tensor& c, const Tensor& weight, const Tensor& bias) {
auto [input, forget, candidate, output] = ad::chunk<4>(gates + linear(h, weight, bias), -1);
Tensor cell = sigmoid(forget) * c + sigmoid(input) * tanh(candidate);
return {sigmoid(output) * tanh(cell), cell};
})"},
    {"lstm_steps", R"(// Time runs along `dim`. Returns each h, the last h and the last c.
inline std::array<Tensor, 3> lstm_steps(const Tensor& gates, Tensor h, Tensor c, const Tensor& weight, const Tensor& bias, int dim, bool reverses) {
const std::int64_t length = gates.size(dim);
std::vector<Tensor> outputs(length);
for (std::int64_t step = 0; step < length; ++step) {
const std::int64_t t = reverses ? length - 1 - step : step;
auto [next_h, next_c] = lstm_cell(select(gates, dim, t), h, c, weight, bias);
h = next_h;
c = next_c;
outputs[t] = h;
}
return {ad::stack(outputs, dim), h, c};
})"},
    {"gru_cell", R"(// `gates` is the input's part of them.
inline Tensor gru_cell(const Tensor& gates, const Tensor& h, const Tensor& weight, const Tensor& bias) {
auto [input_reset, input_update, input_new] = ad::chunk<3>(gates, -1);
auto [hidden_reset, hidden_update, hidden_new] = ad::chunk<3>(linear(h, weight, bias), -1);
Tensor candidate = tanh(input_new + sigmoid(input_reset + hidden_reset) * hidden_new);
return candidate + sigmoid(input_update + hidden_update) * (h - candidate);
})"},
    {"gru_steps", R"(// Time runs along `dim`. Returns each h, and the last.
inline std::array<Tensor, 2> gru_steps(const Tensor& gates, Tensor h, const Tensor& weight, const Tensor& bias, int dim, bool reverses) {
const std::int64_t length = gates.size(dim);
std::vector<Tensor> outputs(length);
for (std::int64_t step = 0; step < length; ++step) {
const std::int64_t t = reverses ? length - 1 - step : step;
h = gru_cell(select(gates, dim, t), h, weight, bias);
outputs[t] = h;
}
return {ad::stack(outputs, dim), h};
})"},
    {"glu", R"(inline Tensor glu(const Tensor& x, int dim) {
auto [value, gate] = ad::chunk<2>(x, dim);
return value * sigmoid(gate);
})"},
    {"hardtanh", R"(inline Tensor hardtanh(const Tensor& x, double low, double high) {
return where(x <= low, low, where(x >= high, high, x));
})"},
    {"euclidean_norm", R"(// Its gradient at zero is zero.
inline Tensor euclidean_norm(const Tensor& x, const ad::Dims& dims, bool keepdim) {
Tensor squares = sum(square(x), dims, keepdim);
return masked_fill(sqrt(masked_fill(squares, squares == 0, 1)), squares == 0, 0);
})"},
    {"unit_vectors", R"(// As in PyTorch, the bound on the norm does not stop its gradient.
inline Tensor unit_vectors(const Tensor& x, int dim, double eps) {
Tensor norm = euclidean_norm(x, dim, true);
return x / (norm + detach(clamp_min(norm, eps) - norm));
})"},
    {"huber_losses", R"(inline Tensor huber_losses(const Tensor& error, double bend) {
return where(abs(error) < bend, 0.5 * square(error), bend * (abs(error) - 0.5 * bend));
})"},
    {"soft_losses",
     R"(inline Tensor soft_losses(const Tensor& logits, const Tensor& probabilities, double smoothing) {
Tensor target = (1 - smoothing) * probabilities + smoothing / static_cast<double>(logits.size(1));
return -sum(log_softmax(logits, 1) * target, 1);
})"},
    {"nll_losses", R"(// Zero for a target that is ignored.
inline Tensor nll_losses(const Tensor& logs, AD_CONST const Tensor& target, double ignore_index) {
Tensor classes = unsqueeze(masked_fill(target, target == ignore_index, 0), 1);
return masked_fill(-squeeze(gather(logs, 1, classes), 1), target == ignore_index, 0);
})"},
    {"smoothed_losses",
     R"(inline Tensor smoothed_losses(const Tensor& logits, double smoothing, AD_CONST const Tensor& target, double ignore_index) {
Tensor logs = log_softmax(logits, 1);
return (1 - smoothing) * nll_losses(logs, target, ignore_index) - smoothing * masked_fill(mean(logs, 1), target == ignore_index, 0);
})"},
};

}  // namespace

bool is_helper(const std::string& name) {
  return std::ranges::count(kHelpers, name, &Helper::name) > 0;
}

std::string helper_definitions(const std::set<std::string>& names) {
  std::string text;
  for (const Helper& helper : std::views::reverse(kHelpers)) {
    const std::string name(helper.name);
    const auto is_called = [&](const char* before) {
      return text.find(before + name + '(') != std::string::npos;
    };
    if (names.contains(name) || is_called(" ") || is_called("(") || is_called("\n"))
      text.insert(0, std::string(helper.code) + "\n\n");
  }
  return text;
}

}  // namespace adtool::importer
