// How the verifier and the debugging aids watch the runtime. Nothing here is set in an ordinary program.
#pragma once

#include <cstdint>

#include "ad/tensor.h"

namespace ad::detail {

class Backend;

// Hears what no backend does. The newest one alone is told, for as long as it lives.
class Observer {
 public:
  Observer() : outer_(std::exchange(observer, this)) {}
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() { observer = outer_; }

  // Code outside the operators asks for the address of the elements. It may be on any thread.
  virtual void exposed(const Tensor& /*x*/, bool /*for_writing*/) {}
  // An operator or a rule is called, by something other than an operator.
  virtual void entered(const char* /*name*/) {}
  // That call returns or throws. Its results exist by now, and its temporaries no longer do.
  virtual void left() noexcept {}
  virtual void viewed(const Tensor& /*view*/) {}

  // An operator looks at a tensor, on any thread.
  virtual void used(const TensorBody& /*body*/) {}

  // New storage, before anything uses it and then as a tensor.
  virtual void allocating(const TensorBody& /*storage*/) {}
  virtual void allocated(const Tensor& /*x*/) {}
  // An operator is about to change elements of `x`. It need not tell of those that it allocated.
  virtual void writing(const Tensor& /*x*/) {}
  virtual void freeing(const TensorBody& /*storage*/) noexcept {}

  // An operator goes on the tape. `reversing` gets the answer back, before that operator's rule runs.
  virtual std::uint32_t recorded() { return 0; }
  virtual void reversing(std::uint32_t /*tag*/) {}

 private:
  Observer* outer_;
};

inline void note_writing(const Tensor& x) {
  if (observer != nullptr) [[unlikely]] {
    observer->writing(x);
  }
}

// While it lives, `backend` gets all the work of a device, which then counts as available. It also gets the
// release of memory that is older than it, and the backend before it that of memory which outlives it.
class Substitution {
 public:
  Substitution(Device device, Backend& backend);
  Substitution(const Substitution&) = delete;
  Substitution& operator=(const Substitution&) = delete;
  ~Substitution();

 private:
  Device device_;
  Backend* outer_;
};

}  // namespace ad::detail
