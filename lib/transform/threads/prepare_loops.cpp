// Decides which directives are followed. A loop whose directive is not still gets its derivative, on one
// thread.
#include <algorithm>

#include "adtool/analysis/availability.h"
#include "adtool/transform/simplify.h"
#include "transform/threads/shared_loop.h"
#include "transform/threads/threads.h"

namespace adtool::transform::threads {

using namespace ir;
using Kind = Access::Kind;

namespace {

const char* const kUncounted = "its head does not count with an integer";

// `for (i = first; i < bound; i += stride)` becomes `for (trip = 0; trip < trips; ++trip)`, and so do its
// kin.
bool count_by_one(Module& module, Statement& loop) {
  if (loop.variable == nullptr || !is_discrete(loop.variable->type) || !loop.value ||
      loop.value->kind != ExprKind::kBinary || loop.otherwise.size() != 1 ||
      possibly_written(loop.body).contains(loop.variable))
    return false;
  const ExprPtr counter = use(loop.variable);
  const Statement step = loop.otherwise[0];
  const std::string test = loop.value->text;
  if (step.kind != StatementKind::kAssign || !equal(step.target, counter) ||
      !equal(without_conversions(loop.value->operands[0]), counter) ||
      mentions(loop.value->operands[1], loop.variable))
    return false;
  std::int64_t constant = 0;
  const bool is_unit = integer_value(without_conversions(step.value), constant) && constant == 1;
  if (is_unit && step.op == "+=") return test == "<" || test == "<=" || test == "!=";
  const bool is_down = step.op == "-=";
  const Type* type = counter->type;
  if ((!is_down && step.op != "+=") || (test != (is_down ? ">" : "<") && test != (is_down ? ">=" : "<=")) ||
      type->bytes < sizeof(int) || mentions(step.value, loop.variable) ||
      (loop.value->operands[0]->type != type &&
       (is_down || !integer_value(loop.target, constant) || constant < 0)))
    return false;
  const auto typed = [&](const ExprPtr& value) {
    const ExprPtr bare = without_conversions(value);
    return bare->type == type || integer_value(bare, constant) ? bare : cast("static_cast", type, bare);
  };
  const ExprPtr first = typed(loop.target);
  const ExprPtr bound = typed(loop.value->operands[1]);
  const ExprPtr stride = typed(step.value);
  const ExprPtr& low = is_down ? bound : first;
  ExprPtr trips = is_down ? first : bound;
  if (!is_zero(low)) trips = binary(type, "-", trips, low);
  trips = offset(offset(trips, stride), test.size() == 2 ? 0 : -1);
  if (!is_unit) trips = binary(type, "/", trips, stride);
  if (type->is_unsigned && !is_zero(low))
    trips = select(compare(test, first, bound), trips, convert(type, integer(0)));
  const Variable* trip = module.local("trip", type);
  const ExprPtr moved_by = is_unit ? use(trip) : binary(type, "*", use(trip), stride);
  loop.body.insert(
      loop.body.begin(),
      declare(loop.variable,
              is_zero(first) && !is_down ? moved_by : binary(type, is_down ? "-" : "+", first, moved_by)));
  loop.variable = trip;
  loop.target = integer(0);
  loop.value = compare("<", use(trip), convert(type, trips));
  loop.otherwise = {assign(use(trip), integer(1), "+=")};
  return true;
}

// `s = s + term` becomes `s += term`.
void spell_sums(Block& block) {
  for (Statement& each : block) {
    const ExprPtr sum = each.value;
    if (each.kind != StatementKind::kAssign || each.op != "=" || each.target->variable == nullptr ||
        sum->kind != ExprKind::kBinary || is_pointer(sum->type) || (sum->text != "+" && sum->text != "-"))
      continue;
    const std::size_t term = equal(sum->operands[0], each.target) ? 1 : 0;
    if (!equal(sum->operands[1 - term], each.target) || (term == 0 && sum->text == "-")) continue;
    each.op = sum->text + '=';
    each.value = sum->operands[term];
  }
}

std::string obstacle_in(const Statement& statement, std::set<const Function*>& seen) {
  std::string found;
  for_each_node(statement, [&](const ExprPtr& node) {
    const Function* callee = node->callee;
    if (holds_handles(node->type) || (callee != nullptr && callee->uses_device))
      found = "it uses tensors or the GPU";
    if (!found.empty() || callee == nullptr || !seen.insert(callee).second) return;
    if (callee->synchronizes) found = "a function that it calls has a critical section";
    for (const Statement& inner : callee->body) found = found.empty() ? obstacle_in(inner, seen) : found;
  });
  return found;
}

// A `simd` loop may pass values on at a distance and still be right, so there the doubt decides.
std::string visible_race(SharedLoop& shared, bool is_simd) {
  for (const Object& object : shared.objects) {
    if (object.is_local_sum() ||
        std::ranges::all_of(object.accesses, [](auto* each) { return each->kind == Kind::kLoad; }))
      continue;
    const auto all = distinct(object.accesses);
    const auto races = [&](const Access* write) {
      return write->kind != Kind::kLoad && std::ranges::any_of(*all, [&](const Access* other) {
               return is_simd ? write->is_in_callee || shared.accesses.may_share(*write, *other)
                              : shared.accesses.must_race(*write, *other);
             });
    };
    if (all ? std::ranges::any_of(*all, races) : is_simd)
      return "its iterations pass " + object.name + " on to each other";
  }
  return "";
}

std::string obstacle_to(Module& module, const Function& function, const Surroundings& around,
                        Statement& loop) {
  if (function.synchronizes) return "its function has a critical section that is more than a sum";
  if (!count_by_one(module, loop)) return kUncounted;
  for_each_block(loop.body, spell_sums);
  std::set<const Function*> seen;
  std::string found = obstacle_in(loop, seen);
  const bool is_simd = loop.directive->is_simd;
  for_each_statement(loop.body, [&](const Statement& inner) {
    if (is_simd && (inner.is_atomic || inner.kind == StatementKind::kLoop))
      found = "it is no innermost loop of plain code";
  });
  if (!found.empty()) return found;
  SharedLoop shared(module, around, loop);
  found = shared.common_write();
  return found.empty() ? visible_race(shared, is_simd) : found;
}

// Whether two names in the loop lead to one object that it writes.
bool has_aliases(const analysis::Instance& instance, const Statement& loop) {
  std::map<const analysis::Location*, std::vector<ExprPtr>> names;
  analysis::Locations written;
  for_each_statement(loop.body, [&](const Statement& statement) {
    for (const analysis::Location* location : instance.memory.writes(statement))
      written.insert(location->object);
  });
  for_each_node(loop, [&](const ExprPtr& node) {
    const Statement* declared =
        node->variable != nullptr ? instance.timeline.declaration(node->variable) : nullptr;
    if (node->variable == nullptr || (declared != nullptr && instance.timeline.span(declared).loop == &loop))
      return;
    for (const analysis::Location* location : instance.memory.reachable(instance.memory.places(node))) {
      std::vector<ExprPtr>& known = names[location->object];
      if (std::ranges::none_of(known, [&](const ExprPtr& name) { return equal(name, node); }))
        known.push_back(node);
    }
  });
  return std::ranges::any_of(written, [&](const analysis::Location* object) {
    return names[object].size() > 1 || std::ranges::any_of(instance.aliases, [&](const auto& pair) {
             return pair.first == object || pair.second == object;
           });
  });
}

}  // namespace

void prepare_loops(Module& module, Function& function) {
  std::optional<Surroundings> around;
  for_each_block(function.body, [&](Block& block) {
    for (Statement& statement : block) {
      if (!statement.directive || !statement.directive->obstacle.empty()) continue;
      if (!around) around.emplace(function);
      Statement prepared = statement;
      const std::string obstacle = obstacle_to(module, function, *around, prepared);
      if (obstacle.empty()) statement = std::move(prepared);
      statement.directive = statement.directive->with(obstacle);
    }
  });
}

std::string obstacle_of(const analysis::Instance& instance, const Statement& loop) {
  if (!loop.directive->obstacle.empty()) return loop.directive->obstacle;
  const std::optional<analysis::CountedLoop> counted = analysis::Availability(instance).counted(loop);
  if (!counted || !counted->is_unit() || counted->is_down) return "its bound may change while it runs";
  if (instance.is_recursive) return "its function is recursive";
  const auto is_global = [](const analysis::Location* object) {
    return object->variable != nullptr && object->variable->storage == Storage::kGlobal;
  };
  if (std::ranges::any_of(instance.active, is_global)) return "a global variable carries a derivative";
  return loop.directive->is_simd && has_aliases(instance, loop) ? "it writes memory that has two names" : "";
}

}  // namespace adtool::transform::threads
