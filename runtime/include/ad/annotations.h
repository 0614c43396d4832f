// The marks that a model carries for adtool. To every other compiler they are empty.
#pragma once

#ifdef __ADTOOL__
#define AD_DETAIL_ANNOTATE(text) __attribute__((annotate(text)))
#else
#define AD_DETAIL_ANNOTATE(text)
#endif

// Before a function: generate its derivative.
#define AD_DIFFERENTIABLE AD_DETAIL_ANNOTATE("ad.differentiable")

// Before a parameter or a field: it has no adjoint. Before a function: its result has no derivative.
#define AD_CONST AD_DETAIL_ANNOTATE("ad.const")

// Before a field: its name in a checkpoint, where that is no identifier, such as "0".
#define AD_NAME(text) AD_DETAIL_ANNOTATE("ad.name " text)

// Before a function or a loop: the backward pass runs it again, so that the forward pass saves little of it.
// `suppress` is the attribute with a text that Clang 19 takes on both.
#ifdef __ADTOOL__
#define AD_CHECKPOINT __attribute__((suppress("ad.checkpoint")))
#else
#define AD_CHECKPOINT
#endif

// Before a function: it is a hand-written derivative of `function`.
#define AD_RULE(function) AD_DETAIL_ANNOTATE("ad.rule " #function)

// Before a function that runs a hand-written kernel: it computes what `reference` does, or its derivative.
#define AD_FUSION_OF(...) AD_DETAIL_ANNOTATE("ad.fusion " #__VA_ARGS__)

// Before a function without parameters: it returns a tuple of arguments for `function`.
#define AD_EXAMPLE(function) AD_DETAIL_ANNOTATE("ad.example " #function) inline

// Before a class: a copy shares the original's storage, an empty one is a zero adjoint, and only
// functions with a rule look inside.
#define AD_DETAIL_HANDLE AD_DETAIL_ANNOTATE("ad.handle")

// Before a function: it changes, or lets its caller change, the storage behind a handle.
#define AD_DETAIL_IN_PLACE AD_DETAIL_ANNOTATE("ad.in_place")
