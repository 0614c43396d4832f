// Products, norms, attention and recurrent layers.
#include "importer/operators.h"

namespace adtool::importer {
namespace {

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

Code instance_norm(Call& call) {
  call.get("momentum");
  if (call.number("use_input_stats", 1) == 0)
    return calls("batch_norm input weight={} bias={} running_mean running_var eps")(call);
  return {call.scope.helper("group_norm") + '(' +
          listed({call("input"), call.scope.size(call.result().sizes.at(1)).text, call("weight"),
                  call("bias"), call("eps")}) +
          ')'};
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

}  // namespace

std::vector<Operator> layer_operators() {
  return {
      {"linear", "projected", linear},
      {"matmul", "product", calls("matmul self other")},
      {"mm bmm", "product", calls("matmul self mat2")},
      {"outer", "product", computes("unsqueeze($self, 1) * $vec2", Level::kProduct)},
      {"einsum", "",
       refuses(" on integers, with a letter twice in one operand, or with a sum that broadcasts")},
      {"addmm baddbmm", "product", added_product},
      {"layer_norm native_layer_norm rms_norm", "normed", row_norm},
      {"batch_norm _native_batch_norm_legit_no_training", "normed", batch_norm},
      {"group_norm native_group_norm", "normed", group_norm},
      {"instance_norm", "normed", instance_norm},
      {"embedding", "embedded", embedding},
      {"dropout native_dropout", "dropped", dropout},
      {"scaled_dot_product_attention", "attended", attention},
      {"lstm_cell", "state", calls("lstm_cell gates h c weight bias={}!"), true},
      {"gru_cell", "state", calls("gru_cell gates h weight bias={}!")},
      {"lstm_steps", "state", calls("lstm_steps gates h c weight bias={} dim reverses"), true},
      {"gru_steps", "state", calls("gru_steps gates h weight bias={} dim reverses"), true},
      {"lstm gru", "", refuses(" with projections or packed sequences"), true},
  };
}

}  // namespace adtool::importer
