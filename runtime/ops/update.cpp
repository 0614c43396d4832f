#include "ops/update.h"

#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"
#include "tensor/observer.h"

namespace ad::detail {
namespace {

void prepare_state(Tensor& state, const Spec& wide) {
  if (!state.defined()) state = filled(wide, 0);
  require_spec("the optimizer's state", state, wide);
  state = packed(state);
}

// `first` and `second` are null where the optimizer keeps no such state.
template <class Launch>
void update(Tensor& parameter, const Tensor& gradient, Tensor& master, Tensor* first, Tensor* second,
            const Tensor& clipping, Launch launch) {
  MarkAccess::of(parameter).note_escape("an optimizer's step");
  const PauseRecording pause;
  require_floating("the parameter", parameter);
  const Spec wide(parameter.shape(), accumulation_dtype(parameter.dtype()), parameter.device());
  const bool has_wide_gradient = gradient.dtype() == wide.dtype;
  require_spec("the gradient", gradient, has_wide_gradient ? wide : spec_of(parameter));
  if (clipping.defined()) require_spec("the factor", clipping, {{}, kFloat64, wide.device});
  if (is_expanded(parameter.shape(), parameter.strides())) {
    fail({"the parameter is expanded: shape ", parameter.shape(), " has strides ", parameter.strides()});
  }
  const bool has_master = wide.dtype != parameter.dtype();
  if (has_master && !master.defined()) master = packed(parameter, wide.dtype);
  for (Tensor* state : {has_master ? &master : nullptr, first, second}) {
    if (state != nullptr) prepare_state(*state, wide);
  }
  if (parameter.numel() == 0) return;
  const Tensor values = packed(parameter);
  const Tensor slope = packed(gradient);
  note_writing(values);
  launch(backend_of(wide.device),
         UpdateCall{parameter.dtype(), parameter.numel(), data_of(values), data_of(slope),
                    has_master ? data_of(master) : nullptr, first != nullptr ? data_of(*first) : nullptr,
                    second != nullptr ? data_of(*second) : nullptr, has_wide_gradient,
                    static_cast<const double*>(data_of(clipping))});
  if (!parameter.is_contiguous()) copy_into(parameter, values);
}

}  // namespace

void adamw_update(Tensor& parameter, const Tensor& gradient, Tensor& master, Tensor& first, Tensor& second,
                  const AdamWStep<double>& step, const Tensor& clipping) {
  const Scope scope("adamw");
  update(parameter, gradient, master, &first, &second, clipping,
         [&](Backend& backend, const UpdateCall& call) { backend.adamw(call, step); });
}

void sgd_update(Tensor& parameter, const Tensor& gradient, Tensor& master, Tensor& velocity,
                const SgdStep<double>& step, const Tensor& clipping) {
  const Scope scope("sgd");
  update(parameter, gradient, master, step.momentum != 0 ? &velocity : nullptr, nullptr, clipping,
         [&](Backend& backend, const UpdateCall& call) { backend.sgd(call, step); });
}

}  // namespace ad::detail
