// Losses.
#include "importer/operators.h"

namespace adtool::importer {
namespace {

// PyTorch numbers the reductions none, mean and sum from 0.
constexpr double kMean = 1;

Code reduced(Call& call, const Code& losses) {
  const double reduction = call.number("reduction", kMean);
  return reduction == 0 ? losses : Code{(reduction == kMean ? "mean(" : "sum(") + losses.text + ')'};
}

// `head` is a helper's name and its arguments before the target. Ignored targets do not count for a mean.
Code by_class(Call& call, const std::string& head) {
  if (call.value("self").rank() < 2) throw Unsupported{" without a batch"};
  const std::string ignored = call.either("ignore_index", "-100");
  const Code losses{listed({head, call("target"), ignored}) + ')'};
  if (call.number("reduction", kMean) != kMean) return reduced(call, losses);
  return {"sum(" + losses.text + ") / sum(" + call("target", Level::kSum) + " != " + ignored + ')',
          Level::kProduct};
}

Code nll_loss(Call& call) {
  return by_class(call, call.scope.helper("nll_losses") + '(' + call("self"));
}

Code cross_entropy(Call& call) {
  const bool is_smoothed = call.number("label_smoothing", 0) != 0;
  if (call.value("target").dtype->is_real) {
    if (call.value("self").rank() < 2) throw Unsupported{" without a batch"};
    call.get("ignore_index");
    return reduced(call, call.call(call.scope.helper("soft_losses") + " self target label_smoothing=0!"));
  }
  if (is_smoothed)
    return by_class(
        call, call.scope.helper("smoothed_losses") + '(' + listed({call("self"), call("label_smoothing")}));
  const double reduction = call.number("reduction", kMean);
  if (reduction == kMean)
    return call.call(call.number("ignore_index", -100) == -100 ? "cross_entropy self target"
                                                               : "cross_entropy self target ignore_index");
  return {"cross_entropy(" +
          listed({call("self"), call("target"), call.either("ignore_index", "-100"),
                  reduction == 0 ? "ad::Reduction::kNone" : "ad::Reduction::kSum"}) +
          ')'};
}

Code mse_loss(Call& call) {
  if (call.number("reduction", kMean) == kMean && call.value("self").sizes == call.value("target").sizes)
    return call.call("mse_loss self target");
  return reduced(call, call.formula("square($self - $target)", Level::kCall));
}

Code l1_loss(Call& call) {
  return reduced(call, call.formula("abs($self - $target)", Level::kCall));
}

Code huber_loss(Call& call) {
  const bool is_scaled = call.node.op == "smooth_l1_loss";
  const double bend = call.number(is_scaled ? "beta" : "delta", 1);
  if (bend == 0) return l1_loss(call);
  const std::string losses =
      call.scope.helper("huber_losses") + "($self - $target, " + spell_real(bend) + ')';
  return reduced(call, call.formula(is_scaled && bend != 1 ? losses + " / " + spell_real(bend) : losses,
                                    Level::kProduct));
}

Code divergence(Call& call) {
  return reduced(call, call.formula(call.number("log_target", 0) == 1
                                        ? "exp($target) * ($target - $self)"
                                        : "$target * (log(masked_fill($target, $target == 0, 1)) - $self)",
                                    Level::kProduct));
}

}  // namespace

std::vector<Operator> loss_operators() {
  return {
      {"cross_entropy_loss", "losses", cross_entropy},
      {"nll_loss nll_loss_nd", "losses", nll_loss},
      {"mse_loss", "losses", mse_loss},
      {"l1_loss", "losses", l1_loss},
      {"binary_cross_entropy_with_logits", "losses",
       [](Call& call) {
         return reduced(call, call.formula("softplus($self) - $self * $target", Level::kSum));
       }},
      {"huber_loss smooth_l1_loss", "losses", huber_loss},
      {"kl_div", "losses", divergence},
  };
}

}  // namespace adtool::importer
