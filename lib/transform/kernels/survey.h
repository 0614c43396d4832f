// A flattened kernel with all that the analyses say about it. The body must not change while it is in use.
#pragma once

#include "adtool/analysis/accesses.h"
#include "transform/kernels/memories.h"

namespace adtool::transform::kernels {

struct Survey {
  Survey(const ir::Block& body, const Memories& memories, const Variables& active,
         std::array<std::int64_t, 3> block);

  // Whether a derivative flows into what the statement writes.
  [[nodiscard]] bool is_active(const ir::Statement& statement) const;
  [[nodiscard]] bool is_active(const ir::ExprPtr& value) const { return memories.carries(value, active); }

  const ir::Block& body;
  const Memories& memories;
  const Variables& active;
  Outline outline;
  Constants constants;
  analysis::Accesses accesses;
  // For each memory, in the order of the source.
  struct Traffic {
    const ir::Variable* memory = nullptr;
    std::vector<const analysis::Access*> loads = {}, writes = {};
    std::vector<const analysis::Access*> active_loads = {};  // those that a derivative flows back through
  };
  std::vector<Traffic> traffic;

  [[nodiscard]] const Traffic& traffic_of(const ir::ExprPtr& place) const;
};

// What cannot be reversed. The first looks at single statements, and has to pass before a Survey is made.
void check_statements(const ir::Block& body, const Memories& memories, const Variables& varied,
                      Refusals& refusals);
void check_threads(Survey& survey, Refusals& refusals);

}  // namespace adtool::transform::kernels
