// Writes the backward kernel of a kernel. It has the launch of the forward one, and the contract of any
// backward pass: it takes the adjoints of what was written and leaves zeros there, and adds into those of
// what was read.
#pragma once

#include <array>
#include <compare>

#include "transform/kernels/code.h"

namespace adtool::transform::kernels {

// What is known of a launch.
struct Request {
  struct Parameter {
    bool is_active = false;
    int base = -1;            // a pointer parameter that this one is an offset from
    bool has_offset = false;  // otherwise it equals that one
    int alias = -1;           // one whose memory this one may share. Both are only read

    auto operator<=>(const Parameter&) const = default;
  };

  const ir::Function* kernel = nullptr;
  std::vector<Parameter> parameters = {};
  std::array<std::int64_t, 3> block = {};  // 0 where it is not known
  bool is_entry = false;                   // it takes all parameters, and checks its own launch

  auto operator<=>(const Request&) const = default;
};

// Its parameters are those that are passed, then the adjoints, their copies, and the forward launch's bytes
// of dynamic shared memory if it has any. A parameter with an offset is that offset.
struct BackwardKernel {
  struct Parameter {
    bool is_passed = false;
    bool is_loaded = false, is_stored = false;  // by the forward kernel
    bool is_stored_again = false;               // by the backward kernel
    const ir::Variable* adjoint = nullptr;      // a pointer, also for a parameter that is none
    bool is_wide = false;                       // the adjoint has floats for 16-bit numbers
    bool has_copies = false;                    // see ad::cuda::Spread
  };

  ir::Function* function = nullptr;  // null if it was refused
  std::vector<Parameter> parameters = {};
  bool has_dynamic_shared = false;
  std::array<int, 2> dimensions = {};  // that it tells apart, of the block and of the grid
};

BackwardKernel backward_kernel(ir::Module& module, const Request& request, const std::string& name,
                               Refusals& refusals);

// The checks that a launch has to pass. `values` and `adjoints` are null where they are not at hand.
ir::Block launch_checks(const BackwardKernel& kernel, const Request& request,
                        const std::vector<ir::ExprPtr>& values, const std::vector<ir::ExprPtr>& adjoints);
ir::Statement dimension_check(const BackwardKernel& kernel, ir::ExprPtr grid, ir::ExprPtr block);

// What the host's analyses need to know of a kernel. It errs towards more.
struct Effects {
  std::vector<bool> loads, stores;
  std::vector<std::vector<std::size_t>> sources;  // for each parameter, those whose values reach its memory
};
Effects effects_of(ir::Module& module, const ir::Function& kernel);

}  // namespace adtool::transform::kernels
