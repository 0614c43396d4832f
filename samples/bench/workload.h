// A model with its inputs, ready to be differentiated in either of our two ways.
#pragma once

#include <ad/ad.h>
#include <ad/tape.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace bench {

struct Workload {
  // Each runs forward and backward into fresh adjoints, as after PyTorch's zero_grad(set_to_none=True).
  std::function<void()> generated, tape;
  std::int64_t parameters = 0;
  ad::Shape input;
  bool reads_on_host = false;  // and so cannot be replayed as a graph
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

// A workload uses the default device, and sets the default dtype that it needs.
inline std::map<std::string, Workload (*)()> workloads;

struct Registration {
  Registration(const char* name, Workload (*make)()) { workloads[name] = make; }
};

// The part of `step` that the CPU spends in matrix products.
double share_of_products(const std::function<void()>& step);

}  // namespace bench
