// Reverse mode at run time: the reference that generated code is checked against.
//
//   ad::Tape tape;
//   tape.watch(model, d_model);
//   tape.backward(loss(model, batch));
#pragma once

#include <memory>
#include <string>
#include <type_traits>

#include "ad/fields.h"
#include "ad/tensor.h"

namespace ad {

// Records this thread's operators from its construction until `backward`, which may be called once.
// A thread has one recording tape at a time.
class Tape {
 public:
  Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  // `backward` will add the gradient for `value` into `adjoint`, which must stay in place until then.
  // `value` is a tensor, or a struct or vector of them.
  template <class T>
  void watch(T& value, T& adjoint) {
    for_each_parameter(
        [this]<class Leaf>(const std::string& name, Leaf& leaf, Leaf& d_leaf) {
          static_assert(std::is_same_v<Leaf, Tensor>, "the tape follows only tensors: mark numbers AD_CONST");
          watch_tensor(name, leaf, d_leaf);
        },
        value, adjoint);
  }

  // For a result of one element.
  void backward(const Tensor& result);

  template <class T>
  void backward(const T& result, const T& d_result) {
    stop();
    for_each_parameter([this](const std::string& name, const Tensor& leaf,
                              const Tensor& d_leaf) { seed(name, leaf, d_leaf); },
                       result, d_result);
    run();
  }

  // What first took a watched value off the tape ("item", for one), or null. Whatever was computed from
  // that value afterwards counts as a constant.
  [[nodiscard]] const char* escape() const;

 private:
  void watch_tensor(const std::string& name, Tensor& value, Tensor& adjoint);
  void stop();
  void seed(const std::string& name, const Tensor& result, const Tensor& d_result);
  void run();

  std::unique_ptr<detail::Graph> graph_;
};

}  // namespace ad
