#include "transform/kernels/survey.h"

#include <algorithm>

namespace adtool::transform::kernels {

using namespace ir;
using analysis::Access;

Survey::Survey(const Block& body, const Memories& memories, const Variables& active,
               std::array<std::int64_t, 3> block)
    : body(body),
      memories(memories),
      active(active),
      outline(body),
      constants(constants_of(body)),
      accesses(body, {block, [&memories](const Variable* variable) { return memories.of(variable); }}) {
  for (const Access& access : accesses.all()) {
    if (!is_place(access.place) || !is_memory(access.place)) continue;
    const Variable* memory = memories.of(access.place);
    auto found = std::ranges::find(traffic, memory, &Traffic::memory);
    if (found == traffic.end()) found = traffic.insert(found, {memory});
    (access.kind == Access::Kind::kLoad ? found->loads : found->writes).push_back(&access);
    if (access.kind != Access::Kind::kLoad || !is_active(*access.statement)) continue;
    bool is_carrier = false;
    memories.for_each_carrier(access.statement->value, active, [&](const ExprPtr& place, bool) {
      is_carrier = is_carrier || equal(place, access.place);
    });
    if (is_carrier) found->active_loads.push_back(&access);
  }
}

bool Survey::is_active(const Statement& statement) const {
  const ExprPtr to = destination(statement);
  return to && !is_pointer(to->type) && is_active(to);
}

const Survey::Traffic& Survey::traffic_of(const ExprPtr& place) const {
  const auto found = std::ranges::find(traffic, memories.of(place), &Traffic::memory);
  return traffic.at(found - traffic.begin());
}

}  // namespace adtool::transform::kernels
