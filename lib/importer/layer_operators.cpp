// Products, convolutions, norms, attention and losses.
#include <algorithm>

#include "importer/operators.h"

namespace adtool::importer {
namespace {

// PyTorch numbers the reductions none, mean and sum from 0.
constexpr double kMean = 1;

Code linear(Call& call) {
  if (call.number("transposed", 0) == 0) return call.call("linear input weight bias={}");
  return call.formula("linear($input, transpose($weight, 0, 1), $bias)", Level::kCall);
}

Code added_product(Call& call) {
  Code product = call.call(call.node.op == "addmm" ? "matmul mat1 mat2" : "matmul batch1 batch2");
  Code addend = call.spell(call.get("self"));
  if (call.number("alpha", 1) != 1) product = binary(call.spell(call.get("alpha")), "*", product);
  if (call.number("beta", 1) == 0) return product;
  if (call.number("beta", 1) != 1) addend = binary(call.spell(call.get("beta")), "*", addend);
  return binary(addend, "+", product);
}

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
  call.get("output_padding");
  if (call.number("transposed", 0) != 0 || (rank != 3 && rank != 4))
    throw Unsupported{" that is transposed, or in three dimensions"};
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
  if (call.has("bias") || !options.empty()) arguments.push_back(call("bias"));
  if (!options.empty()) arguments.push_back('{' + listed(options) + '}');
  const std::string text = "conv2d(" + listed(arguments) + ')';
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

Code row_norm(Call& call) {
  const bool is_rms = call.node.op == "rms_norm";
  if (call.get("normalized_shape").items.size() > 1 && !call.has("weight"))
    throw Unsupported{" over several dimensions without a weight"};
  if (is_rms) return call.call("rms_norm input weight={} eps=-1");
  return call.call(call.number("eps", 1e-5) == 1e-5 ? "layer_norm input weight={} bias={}"
                                                    : "layer_norm input weight={} bias={} eps");
}

Code batch_norm(Call& call) {
  const std::string head = "batch_norm input weight={} bias={} running_mean={} running_var={}";
  call.get("momentum");
  const bool trains = call.number("training", 0) == 1;
  if (!call.has("running_mean")) return calls("stateless_batch_norm input weight={} bias={} eps")(call);
  for (const char* buffer : {"running_mean", "running_var"}) {
    if (trains) call.scope.write(&call.value(buffer));
  }
  call.scope.helper(trains ? "training_batch_norm" : "batch_norm");
  return call.call(trains ? "training_" + head + " momentum eps" : head + " eps");
}

Code group_norm(Call& call) {
  for (const char* size : {"N", "C", "HxW"}) call.get(size);
  call.scope.helper("group_norm");
  return call.call(std::string("group_norm input ") + (call.has("group") ? "group" : "num_groups") +
                   " weight={} bias={} eps=1e-5!");
}

Code embedding(Call& call) {
  call.get("sparse");
  if (call.number("scale_grad_by_freq", 0) != 0) throw Unsupported{" with scale_grad_by_freq"};
  if (call.number("padding_idx", -1) < 0) return call.call("embedding indices weight");
  return call.call(call.scope.helper("padded_embedding") + " indices weight padding_idx");
}

Code dropout(Call& call) {
  return {"dropout(" +
          listed({call("input"), call.number("train", 1) == 0 && call.has("p") ? "0" : call("p"),
                  call.scope.seed() + "++"}) +
          ')'};
}

Code attention(Call& call) {
  std::vector<std::string> options;
  call.get("enable_gqa");
  if (call.number("is_causal", 0) == 1) options.emplace_back(".is_causal = true");
  if (call.has("scale")) options.push_back(".scale = " + call("scale"));
  if (call.number("dropout_p", 0) != 0)
    options.push_back(".dropout_p = " + call("dropout_p") + ", .seed = " + call.scope.seed() + "++");
  std::vector<std::string> arguments = {call("query"), call("key"), call("value")};
  if (call.has("attn_mask") || !options.empty()) arguments.push_back('{' + listed(options) + '}');
  if (call.has("attn_mask")) arguments.push_back(call("attn_mask"));
  return {"scaled_dot_product_attention(" + listed(arguments) + ')'};
}

Code reduced(Call& call, const Code& losses) {
  const double reduction = call.number("reduction", kMean);
  return reduction == 0 ? losses : Code{(reduction == kMean ? "mean(" : "sum(") + losses.text + ')'};
}

Code cross_entropy(Call& call) {
  if (call.number("label_smoothing", 0) != 0 || call.value("target").dtype->is_real)
    throw Unsupported{" with smoothed labels or probabilities"};
  const double reduction = call.number("reduction", kMean);
  if (reduction == kMean)
    return call.call(call.number("ignore_index", -100) == -100 ? "cross_entropy self target"
                                                               : "cross_entropy self target ignore_index");
  return {"cross_entropy(" +
          listed({call("self"), call("target"), call.either("ignore_index", "-100"),
                  reduction == 0 ? "ad::Reduction::kNone" : "ad::Reduction::kSum"}) +
          ')'};
}

Code nll_loss(Call& call) {
  if (call.value("self").rank() < 2) throw Unsupported{" without a batch"};
  const std::string ignored = call.either("ignore_index", "-100");
  const Code losses{call.scope.helper("nll_losses") + '(' + listed({call("self"), call("target"), ignored}) +
                    ')'};
  if (call.number("reduction", kMean) != kMean) return reduced(call, losses);
  return {"sum(" + losses.text + ") / sum(" + call("target", Level::kSum) + " != " + ignored + ')',
          Level::kProduct};
}

Code mse_loss(Call& call) {
  if (call.number("reduction", kMean) == kMean && call.value("self").sizes == call.value("target").sizes)
    return call.call("mse_loss self target");
  return reduced(call, call.formula("square($self - $target)", Level::kCall));
}

}  // namespace

std::vector<Operator> layer_operators() {
  return {
      {"linear", "projected", linear},
      {"matmul", "product", calls("matmul self other")},
      {"mm bmm", "product", calls("matmul self mat2")},
      {"outer", "product", computes("unsqueeze($self, 1) * $vec2", Level::kProduct)},
      {"addmm baddbmm", "product", added_product},
      {"conv1d conv2d convolution", "convolved", convolution},
      {"max_pool2d max_pool2d_with_indices avg_pool2d", "pooled", pooling},
      {"adaptive_avg_pool1d adaptive_avg_pool2d _adaptive_avg_pool2d", "pooled", adaptive_pooling},
      {"layer_norm native_layer_norm rms_norm", "normed", row_norm},
      {"batch_norm _native_batch_norm_legit_no_training", "normed", batch_norm},
      {"group_norm native_group_norm", "normed", group_norm},
      {"embedding", "embedded", embedding},
      {"dropout native_dropout", "dropped", dropout},
      {"scaled_dot_product_attention", "attended", attention},
      {"cross_entropy_loss", "losses", cross_entropy},
      {"nll_loss nll_loss_nd", "losses", nll_loss},
      {"mse_loss", "losses", mse_loss},
      {"l1_loss", "losses",
       [](Call& call) { return reduced(call, call.formula("abs($self - $target)", Level::kCall)); }},
      {"binary_cross_entropy_with_logits", "losses",
       [](Call& call) {
         return reduced(call, call.formula("softplus($self) - $self * $target", Level::kSum));
       }},
  };
}

}  // namespace adtool::importer
