// Sorts a flattened kernel's pointers and shared arrays by the memory that they reach, and follows
// derivatives through that memory and the thread's variables.
#pragma once

#include "transform/kernels/code.h"

namespace adtool::transform::kernels {

bool is_dynamic_shared(const ir::Variable* variable);

class Memories {
 public:
  explicit Memories(const ir::Block& body);

  // The parameter or shared variable that stands for the memory. Any other variable stands for itself.
  [[nodiscard]] const ir::Variable* of(const ir::Variable* variable) const;
  [[nodiscard]] const ir::Variable* of(const ir::ExprPtr& place_or_pointer) const {
    return of(base_of(place_or_pointer));
  }
  void join(const ir::Variable* a, const ir::Variable* b);

  [[nodiscard]] bool is_loaded(const ir::Variable* variable) const { return has(loaded_, variable); }
  [[nodiscard]] bool is_stored(const ir::Variable* variable) const { return has(stored_, variable); }
  // Whether it is also reached as another type.
  [[nodiscard]] bool is_cast(const ir::Variable* variable) const { return has(cast_, variable); }
  // In order of first use.
  [[nodiscard]] const std::vector<const ir::Variable*>& shared() const { return shared_; }

  // Whether the value depends differentiably on one of `sources`, or points to one.
  [[nodiscard]] bool carries(const ir::ExprPtr& value, const Variables& sources) const;
  // Visits the places that it depends on so, and says whether a `?:` may skip each. For a pointer that a call
  // takes, that is its pointee.
  void for_each_carrier(const ir::ExprPtr& value, const Variables& sources,
                        const std::function<void(const ir::ExprPtr&, bool)>& visit,
                        bool is_lazy = false) const;
  // The sources, and all that depends on them.
  [[nodiscard]] Variables varied(const ir::Block& body, Variables sources) const;
  // Those of `varied` that `outputs` depend on, with the outputs.
  [[nodiscard]] Variables useful(const ir::Block& body, const Variables& varied, Variables outputs) const;

 private:
  [[nodiscard]] bool has(const Variables& set, const ir::Variable* variable) const;

  std::map<const ir::Variable*, const ir::Variable*> parents_;
  Variables loaded_, stored_, cast_;
  std::vector<const ir::Variable*> shared_;
};

}  // namespace adtool::transform::kernels
