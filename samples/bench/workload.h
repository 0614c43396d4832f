// A model with its inputs, ready to be differentiated in either of our two ways.
#pragma once

#include <ad/ad.h>
#include <ad/tape.h>

#include <cstdint>
#include <functional>
#include <memory>

namespace bench {

struct Workload {
  // Each runs forward and backward into fresh adjoints, as after PyTorch's zero_grad(set_to_none=True).
  std::function<void()> generated, tape;
  std::int64_t parameters = 0;
  ad::Shape input;
};

template <class Model>
Workload make_workload(Model model, const ad::Tensor& input, const ad::Tensor& target, auto loss,
                       auto loss_grad) {
  const auto w = std::make_shared<Model>(std::move(model));
  Workload workload;
  workload.generated = [=] {
    Model d_w;
    loss_grad(*w, input, target, d_w);
  };
  workload.tape = [=] {
    Model d_w;
    ad::Tape tape;
    tape.watch(*w, d_w);
    tape.backward(loss(*w, input, target));
  };
  ad::for_each_parameter(
      [&](const std::string&, const ad::Tensor& tensor) { workload.parameters += tensor.numel(); }, *w);
  workload.input = input.shape();
  return workload;
}

// Each is defined beside its model, uses the default device, and sets the default dtype that it needs.
Workload gpt2_workload();
Workload llama_workload();
Workload lstm_workload();
Workload mlp_workload();

}  // namespace bench
