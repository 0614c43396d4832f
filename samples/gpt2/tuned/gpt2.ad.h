// The derivatives of gpt2.h, written by adtool.
#pragma once

#include <ad/core.h>
#include <ad/fused.h>

#include "../gpt2.h"

namespace gpt2 {

inline namespace gpt2_ad {

struct AddMlpSaved {
  Tensor x;
  ad::Spec addend_spec;
  ad::fused::FeedForwardSaved feed_forward;
};

struct SplitHeadsSaved {
  ad::Spec x_spec;
};

struct AddSelfAttentionSaved {
  Tensor x;
  ad::Spec addend_spec;
  ad::Spec qkv_spec;
  SplitHeadsSaved for_queries;
  Tensor queries;
  SplitHeadsSaved for_keys;
  Tensor keys;
  SplitHeadsSaved for_values;
  Tensor values;
  ad::AttentionSaved for_attended;
  Tensor attended;
  ad::Spec by_position_spec;
  Tensor merged;
};

struct BlockSaved {
  Tensor x;
  ad::NormSaved for_attention_input;
  AddSelfAttentionSaved for_mixed;
  Tensor mixed;
  ad::NormSaved for_mlp_input;
  AddMlpSaved add_mlp;
};

struct LossSaved {
  Tensor tokens;
  ad::Spec words_spec;
  ad::Spec positions_spec;
  ad::Stack<BlockSaved> block;
  Tensor x;
  ad::NormSaved for_normed;
  ad::Spec normed_spec;
  Tensor rows;
  Tensor flatten_targets;
  Tensor logits;
};

}  // namespace gpt2_ad

Tensor loss_forward(const Model& w, const Tensor& tokens, const Tensor& targets, LossSaved& saved);

void loss_backward(const Model& w, LossSaved saved, const Tensor& d_result, Model& d_w);

Tensor loss_vjp(const Model& w, const Tensor& tokens, const Tensor& targets, const Tensor& d_result,
                Model& d_w);

Tensor loss_grad(const Model& w, const Tensor& tokens, const Tensor& targets, Model& d_w);

}  // namespace gpt2

#ifndef AD_FIELDS_OF_gpt2_Model
#define AD_FIELDS_OF_gpt2_Model
template <>
struct ad::Fields<::gpt2::Model> {
  static void parameters(auto&& visit, auto&... s) {
    visit("wte", s.wte...);
    visit("wpe", s.wpe...);
    visit("h", s.h...);
    visit("ln_f", s.ln_f...);
  }
};
#endif

#ifndef AD_FIELDS_OF_gpt2_Embedding
#define AD_FIELDS_OF_gpt2_Embedding
template <>
struct ad::Fields<::gpt2::Embedding> {
  static void parameters(auto&& visit, auto&... s) { visit("weight", s.weight...); }
};
#endif

#ifndef AD_FIELDS_OF_gpt2_Block
#define AD_FIELDS_OF_gpt2_Block
template <>
struct ad::Fields<::gpt2::Block> {
  static void parameters(auto&& visit, auto&... s) {
    visit("ln_1", s.ln_1...);
    visit("ln_2", s.ln_2...);
    visit("attn", s.attn...);
    visit("mlp", s.mlp...);
  }
};
#endif

#ifndef AD_FIELDS_OF_gpt2_Affine
#define AD_FIELDS_OF_gpt2_Affine
template <>
struct ad::Fields<::gpt2::Affine> {
  static void parameters(auto&& visit, auto&... s) {
    visit("weight", s.weight...);
    visit("bias", s.bias...);
  }
};
#endif

#ifndef AD_FIELDS_OF_gpt2_Attention
#define AD_FIELDS_OF_gpt2_Attention
template <>
struct ad::Fields<::gpt2::Attention> {
  static void parameters(auto&& visit, auto&... s) {
    visit("c_attn", s.c_attn...);
    visit("c_proj", s.c_proj...);
  }
};
#endif

#ifndef AD_FIELDS_OF_gpt2_Mlp
#define AD_FIELDS_OF_gpt2_Mlp
template <>
struct ad::Fields<::gpt2::Mlp> {
  static void parameters(auto&& visit, auto&... s) {
    visit("c_fc", s.c_fc...);
    visit("c_proj", s.c_proj...);
  }
};
#endif
