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
    {"hardtanh", R"(inline Tensor hardtanh(const Tensor& x, double low, double high) {
return where(x <= low, low, where(x >= high, high, x));
})"},
    {"euclidean_norm", R"(// Its gradient at zero is zero.
inline Tensor euclidean_norm(const Tensor& x, const ad::Dims& dims, bool keepdim) {
Tensor squares = sum(square(x), dims, keepdim);
return masked_fill(sqrt(masked_fill(squares, squares == 0, 1)), squares == 0, 0);
})"},
    {"nll_losses", R"(// Zero for a target that is ignored.
inline Tensor nll_losses(const Tensor& logs, AD_CONST const Tensor& target, double ignore_index) {
Tensor classes = unsqueeze(masked_fill(target, target == ignore_index, 0), 1);
return masked_fill(-squeeze(gather(logs, 1, classes), 1), target == ignore_index, 0);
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
