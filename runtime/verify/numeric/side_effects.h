// Notices what a call does besides giving its results.
#pragma once

#include <cstddef>
#include <list>
#include <stdexcept>
#include <string>
#include <vector>

#include "guarded_memory.h"
#include "inputs.h"

namespace ad::detail::verify {

struct SideEffect : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// While it lives, memory is guarded on the devices of the subject's tensors.
class SideEffects {
 public:
  explicit SideEffects(const Subject& subject);

  // Until the next check, `x` must keep its values. `what` follows "it changed".
  void protect(const Tensor& x, std::string what);
  // Each throws a SideEffect. An input that the reference changes is the implementation's to change too.
  void check_reference();
  void check_implementation();

  // Makes work on a stream of the implementation's own run too early, unless it waits as it should.
  void hold_back_streams() const;

 private:
  struct Protected {
    Tensor tensor;
    std::string what;
    std::size_t hash;

    [[nodiscard]] bool is_changed() const;
  };

  void check_devices();

  Device device_;
  std::list<GuardedMemory> memories_;
  std::vector<Protected> inputs_;
  std::vector<Protected> others_;
};

}  // namespace ad::detail::verify
