// Convolutions, pooling and resizing.
#include "importer/operators.h"

namespace adtool::importer {
namespace {

// One number if both are equal. A one-dimensional operator works on images of height 1.
std::string two_sizes(Call& call, const std::string& name, const std::string& absent,
                      const char* height = nullptr) {
  std::vector<std::string> sizes;
  for (const Argument& item : call.get(name).items) sizes.push_back(call.spell(item).text);
  if (call.get(name).kind == Argument::Kind::kText) throw Unsupported{" with a word as its padding"};
  if (sizes.empty()) return absent;
  if (height != nullptr) sizes.insert(sizes.begin(), height);
  return sizes.front() == sizes.back() ? sizes.front() : '{' + listed(sizes) + '}';
}

Code convolution(Call& call) {
  const int rank = call.value("weight").rank();
  if (rank != 3 && rank != 4) throw Unsupported{" in three dimensions"};
  const bool is_transposed =
      call.number("transposed", call.node.op.starts_with("conv_transpose") ? 1 : 0) == 1;
  const std::string extra = two_sizes(call, "output_padding", "0", rank == 3 ? "0" : nullptr);
  std::vector<std::string> options;
  for (const auto& [name, absent] :
       {std::pair("stride", "1"), std::pair("padding", "0"), std::pair("dilation", "1")}) {
    const std::string sizes = two_sizes(call, name, absent, rank == 3 ? absent : nullptr);
    if (sizes != absent) options.push_back(std::string(".") + name + " = " + sizes);
  }
  if (call.number("groups", 1) != 1) options.push_back(".groups = " + call("groups"));
  const auto image = [&](const char* name) {
    return rank == 3 ? "unsqueeze(" + call(name) + ", -2)" : call(name);
  };
  std::vector<std::string> arguments = {image("input"), image("weight")};
  const bool has_options = is_transposed || !options.empty();
  if (call.has("bias") || has_options) arguments.push_back(call("bias"));
  if (has_options) arguments.push_back('{' + listed(options) + '}');
  if (is_transposed) arguments.push_back(extra);
  const std::string text =
      (is_transposed ? call.scope.helper("conv_transpose2d") : "conv2d") + '(' + listed(arguments) + ')';
  return {rank == 3 ? "squeeze(" + text + ", -2)" : text};
}

Code pooling(Call& call) {
  if (call.number("ceil_mode", 0) != 0 || two_sizes(call, "dilation", "1") != "1" ||
      (call.number("count_include_pad", 1) != 1 && two_sizes(call, "padding", "0") != "0"))
    throw Unsupported{" with ceil_mode, a dilation, or padding that does not count"};
  return {call.node.op.substr(0, call.node.op.find("2d") + 2) + '(' +
          listed({call("self"), two_sizes(call, "kernel_size", "1"), two_sizes(call, "stride", "0"),
                  two_sizes(call, "padding", "0")}) +
          ')'};
}

Code adaptive_pooling(Call& call) {
  const Sizes& from = call.value("self").sizes;
  const Sizes& to = call.result().sizes;
  const std::size_t count = call.get("output_size").items.size();
  if (count == 0 || count > 2 || from.size() != to.size() || count > to.size())
    throw Unsupported{" of this rank"};
  if (to.back() == 1 && to[to.size() - count] == 1)
    return call.formula(count == 1 ? "mean($self, -1, true)" : "mean($self, {-2, -1}, true)", Level::kCall);
  std::vector<std::string> window;
  for (std::size_t i = to.size() - count; i < to.size(); ++i) {
    if (count == 1 || !from[i].is_constant() || to[i].value <= 0 || from[i].value % to[i].value != 0)
      throw Unsupported{" with windows of different sizes"};
    window.push_back(std::to_string(from[i].value / to[i].value));
  }
  return {"avg_pool2d(" + call("self") + ", {" + listed(window) + "})"};
}

Code resizing(Call& call) {
  const std::vector<Argument>& factors = call.get("scale_factors").items;
  const bool is_nearest = call.node.op.starts_with("upsample_nearest");
  const bool aligns = call.number("align_corners", 0) == 1;
  call.get("output_size");
  std::string text = call("input");
  for (int dim = 2; dim < call.result().rank(); ++dim) {
    const auto place = static_cast<std::size_t>(dim - 2);
    const std::string factor = factors.empty() ? "0" : call.spell(factors.at(place)).text;
    std::vector<std::string> arguments = {
        text, std::to_string(dim),
        factors.empty() ? call.spell(call.get("output_size").items.at(place)).text : "0", factor};
    if (!is_nearest) arguments.emplace_back(aligns ? "true" : "false");
    text = call.scope.helper(is_nearest ? "resize_nearest" : "resize_linear") + '(' + listed(arguments) + ')';
  }
  return {text};
}

}  // namespace

std::vector<Operator> image_operators() {
  return {
      {"conv1d conv2d convolution conv_transpose1d conv_transpose2d", "convolved", convolution},
      {"max_pool2d max_pool2d_with_indices avg_pool2d", "pooled", pooling},
      {"adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d", "pooled", adaptive_pooling},
      {"upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d upsample_bilinear2d "
       "upsample_trilinear3d",
       "resized", resizing},
      {"pixel_shuffle", "shuffled", calls("pixel_shuffle self upscale_factor")},
  };
}

}  // namespace adtool::importer
