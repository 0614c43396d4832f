// The reverse transform: one instance of a function becomes a forward and a backward function.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "transform/decision_log.h"
#include "transform/kernels/backward_kernel.h"
#include "transform/saved_layout.h"
#include "transform/shadows.h"

namespace adtool::transform {

// How an instance's two passes are called:
//   R forward(parameters..., forward shadows..., [result's shadow], [saved])
//   void backward(passed parameters..., [saved], [seed], adjoints...)
// A fused instance has one function for both, and only an entry has the two passes as well:
//   R fused(parameters..., seed, adjoints...)
struct Derivative {
  std::string stem;
  ir::Function* forward = nullptr;
  ir::Function* backward = nullptr;
  ir::Function* fused = nullptr;
  ir::Type* saved = nullptr;
  ir::Decisions decisions;
  std::vector<std::size_t> forward_shadows, passed, adjoints;
  bool returns_shadow = false;
  bool has_seed = false;
  bool saves = false;           // otherwise neither pass takes `saved`
  bool is_pinned = false;       // `saved` must not move between the passes
  bool changes_forward = true;  // otherwise the function itself serves as the forward pass
  bool is_finished = false;
};

class Derivatives {
 public:
  Derivatives(Workshop& workshop, const analysis::Activity& activity)
      : workshop_(workshop), activity_(activity) {}

  // Transforms the instance on first use. During a recursive call, only the signatures are there.
  const Derivative& of(const analysis::Instance& instance);
  // The same for a kernel, which gets a name like `name`.
  const kernels::BackwardKernel& of(const kernels::Request& request, const std::string& name,
                                    kernels::Refusals& refusals);
  [[nodiscard]] const std::vector<const Derivative*>& finished() const { return finished_; }

 private:
  Workshop& workshop_;
  const analysis::Activity& activity_;
  std::map<const analysis::Instance*, Derivative> derivatives_;
  std::map<kernels::Request, kernels::BackwardKernel> kernels_;
  std::vector<const Derivative*> finished_;
};

class Reverser {
 public:
  Reverser(Workshop& workshop, Derivatives& derivatives, const analysis::Instance& instance,
           Derivative& derivative);

  void run();

 private:
  using ExprPtr = ir::ExprPtr;

  // reverse_function.cpp
  void choose_parameters(const std::set<const ir::Variable*>* read);
  void write_signatures();
  ir::Block entry_prologue();
  void finish_passes(ir::Block forward, ir::Block backward);

  // reverse_statements.cpp
  ir::Block block(const ir::Block& source);
  ir::Block statement(const ir::Statement& source);
  ir::Block guarded(const ir::Statement& source);
  ir::Block undo(const ir::Statement& source);
  std::shared_ptr<const ir::Directive> direct(const ir::Statement& source);
  ir::Block loop(const ir::Statement& source);
  ExprPtr stored_result(const ir::Statement& source);
  void write(const ir::Statement& source, ir::Block& out);
  void assign_number(const ir::Statement& source, ir::Block& out);
  void change_vector(const ir::Statement& source, ir::Block& out);
  ExprPtr take_seed(const ir::Statement& source, ir::Block& out);
  void share_seed(const ir::Block& source);

  // reverse_accumulators.cpp. `before` and `after` go around the reversed loop.
  ir::Block loop_body(const ir::Statement& source, ir::Block& before, ir::Block& after);

  // reverse_search.cpp. Nothing if the counted loop is no search.
  std::optional<ir::Block> search(const ir::Statement& source);

  // reverse_storage.cpp
  ir::Block declare_adjoint(const ir::Statement& declaration);
  void track_pointers(const ir::Statement& source);
  void allocate_shadow(const ir::Statement& source);
  void track_heap_shape(const ir::Statement& source);
  void after_each_reshaping(const ir::Block& scope, const ir::Statement* from, const ExprPtr& place,
                            const std::function<ir::Block()>& update);
  void restore_shape(const ExprPtr& shadow, const ExprPtr& place, ir::Point point, ir::Block& out);
  // `what` says what it holds.
  ExprPtr slot(const ir::Statement& source, const std::string& name, const ir::Type* type,
               const std::string& what, ExprPtr initializer = {});

  // reverse_calls.cpp
  void call(const ir::Statement& source, ir::Block& out);
  void call_function(const ir::Statement& source, const ExprPtr& seed, ir::Block& out);
  void call_backward(const ir::Statement& source, const Derivative& callee, std::vector<ExprPtr> arguments,
                     const ExprPtr& seed, ir::Block& out);
  void call_rules(const ir::Statement& source, const ExprPtr& seed, ir::Block& out);
  ExprPtr rule_argument(const ir::Statement& source, const ir::Rule::Binding& binding);
  ExprPtr argument_adjoint(const ir::Statement& source, std::size_t index, ir::Block& before,
                           ir::Block& after);
  void replace_call(const ir::Statement& source, ExprPtr call);

  // reverse_launches.cpp
  void device_work(const ir::Statement& source, ir::Block& out);
  kernels::Request request_for(const ir::Statement& source);
  void launch(const ir::Statement& source, const ExprPtr& stream, ir::Block& out, ir::Block& after);
  ExprPtr launch_input(const ir::Statement& source, const ExprPtr& argument,
                       const kernels::BackwardKernel::Parameter& use);
  ExprPtr launch_adjoint(const ir::Statement& source, std::size_t index,
                         const kernels::BackwardKernel::Parameter& use, const ExprPtr& stream, ir::Block& out,
                         ir::Block& after);
  void allocate_on_device(const ir::Statement& source);
  void require_distinct_inputs();

  // reverse_checkpoint.cpp
  ExprPtr repeated_argument(const ir::Statement& source, std::size_t index,
                            std::vector<std::pair<ExprPtr, ExprPtr>>& copies);
  void call_again(const ir::Statement& source, const ExprPtr& seed, ir::Block& out);

  // reverse_fused.cpp
  [[nodiscard]] bool is_fused() const { return instance_.fusion.seed != nullptr; }
  [[nodiscard]] bool is_region(const ir::Block& block) const;
  void follow_lengths(const std::function<bool(const ir::Variable*)>& is_used, ir::Block& out);
  void start_region(const ir::Block& source, ir::Block& out);
  ExprPtr early_adjoint(const analysis::Fusion::Weight& weight);
  void fuse_call(const ir::Statement& source, const ExprPtr& seed, ir::Block& out);
  // Returns its part. What has to wait for the usual order goes into `later`.
  ir::Statement fuse(const ir::Statement& source, ir::Block& later);
  ExprPtr defer_exits();
  void finish_fused(ir::Block prologue, ir::Block backward);

  // propagate.cpp. Adds `seed`, the adjoint of `value`, to the adjoints of what it was computed from.
  void propagate(const ExprPtr& value, const ExprPtr& seed, ir::Point point, ir::Block& out,
                 const ExprPtr& result = {});
  void propagate_number(const ExprPtr& value, ExprPtr seed, ir::Point point, ir::Block& out,
                        const ExprPtr& result);
  void accumulate(const ExprPtr& adjoint, ExprPtr term, ir::Block& out);
  // The same as `propagate`, with one statement for all the terms of each place in memory.
  void propagate_merged(const ExprPtr& value, const ExprPtr& seed, ir::Point point, ir::Block& out,
                        const ExprPtr& result);
  ExprPtr hold(const std::string& name, const ExprPtr& value, const ir::Type* type, ir::Block& out);

  Workshop& workshop_;
  ir::Module& module_;
  Derivatives& derivatives_;
  const analysis::Instance& instance_;
  Derivative& derivative_;
  analysis::Availability availability_;
  Shadows shadows_;
  SavedLayout layout_;
  ForwardEdits edits_;
  DecisionLog log_;
  std::set<const ir::Statement*> doubtful_;
  const ir::Variable* seed_ = nullptr;
  const ir::Variable* result_shadow_ = nullptr;
  std::set<const ir::Variable*> returned_;           // their adjoint is the seed itself
  std::map<const ir::Statement*, ExprPtr> results_;  // read from memory before the write was undone
};

// `ad::name(operands...)`. An operand that is an address is passed as a reference.
ir::ExprPtr runtime_function(const std::string& name, const ir::Type* result,
                             std::vector<ir::ExprPtr> operands);

}  // namespace adtool::transform
