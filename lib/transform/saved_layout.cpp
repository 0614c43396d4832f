#include "transform/saved_layout.h"

#include <algorithm>

#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

bool has_inner_loop(const Statement& loop) {
  bool found = false;
  for_each_statement(loop.body,
                     [&](const Statement& inner) { found = found || inner.kind == StatementKind::kLoop; });
  return found;
}

int size_of_tree(const ExprPtr& expr) {
  int nodes = 0;
  for_each_node(expr, [&](const ExprPtr&) { ++nodes; });
  return nodes;
}

// A value that is saved in front of a statement is not computed again inside it.
void reuse_saved(Block& saves, Block& own) {
  const auto is_computed = [](const Statement& save) {
    if (save.kind != StatementKind::kAssign) return false;
    const bool is_number = is_real(save.value->type) || save.value->type == bool_type();
    return (is_number && save.value->kind == ExprKind::kBinary) || any_node(save.value, [](auto& node) {
             return is_call(node) && node->callee != nullptr &&
                    (!node->callee->is_cheap || node->callee->is_formula());
           });
  };
  std::ranges::stable_sort(
      saves, {}, [&](const Statement& save) { return is_computed(save) ? size_of_tree(save.value) : 0; });
  std::vector<std::pair<ExprPtr, ExprPtr>> held;
  const Rewrite reuse = [&](const ExprPtr& node) -> ExprPtr {
    const auto found = std::ranges::find_if(held, [&](auto& pair) { return equal(pair.first, node); });
    return found == held.end() ? nullptr : found->second;
  };
  for (Statement& save : saves) {
    if (!is_computed(save)) continue;
    const ExprPtr whole = save.value;
    save.value = rewrite(whole, reuse);
    held.emplace_back(whole, save.target);
  }
  for (Statement& statement : own) {
    if (!held.empty() && statement.kind != StatementKind::kLoop)
      statement.value = rewrite(statement.value, reuse);
  }
}

Block live_in(const ExprPtr& slot, Statement declaration) {
  Block moved_in;
  if (declaration.value) moved_in.push_back(assign_whole(slot, declaration.value));
  declaration.value = slot;
  declaration.op = "&";
  moved_in.push_back(std::move(declaration));
  return moved_in;
}

// Whether it can be evaluated in front of `loop`, even if that does not run, and keeps its value there.
bool is_known_before(const analysis::Instance& instance, const ExprPtr& bound, const Statement& loop) {
  const auto may_fail = [](const ExprPtr& node) {
    if (node->kind == ExprKind::kDeref)
      return node->operands[0]->variable == nullptr || !node->operands[0]->variable->is_reference;
    return is_call(node) || is_real(node->type) || node->kind == ExprKind::kElement || node->text == "/" ||
           node->text == "%" || (node->field != nullptr && !node->field->access.empty());
  };
  return !any_node(bound, may_fail) &&
         !analysis::Availability(instance).is_written_in(instance.memory.reads(bound), &loop);
}

ExprPtr stack_call(const ExprPtr& stack, const std::string& method, const Type* result,
                   const ExprPtr& argument = {}) {
  std::vector<ExprPtr> operands = {address_of(stack)};
  if (argument) operands.push_back(argument);
  return runtime_call(result,
                      hole(Hole::kMember, 0) + method + '(' + (argument ? hole(Hole::kValue, 1) : "") + ')',
                      std::move(operands));
}

}  // namespace

Statement assign_whole(const ExprPtr& target, const ExprPtr& value) {
  if (!is_c_array(target->type)) return assign(target, value);
  return evaluate(runtime_call(void_type(),
                               "ad::assign(" + hole(Hole::kPointee, 0) + ", " + hole(Hole::kValue, 1) + ')',
                               {address_of(target), value}));
}

Block ForwardEdits::apply(const Block& block) const {
  Block out;
  if (const auto start = starts.find(&block); start != starts.end()) out = start->second;
  for (const Statement& statement : block) {
    const auto found = around.find(&statement);
    Around edits = found != around.end() ? found->second : Around{};
    Block own = edits.replacement.value_or(Block{{.kind = statement.kind,
                                                  .variable = statement.variable,
                                                  .target = statement.target,
                                                  .value = statement.value,
                                                  .op = statement.op,
                                                  .label = statement.label,
                                                  .directive = edits.directive}});
    for (Statement& made : own)
      made.is_atomic =
          statement.is_atomic && made.kind == StatementKind::kAssign && equal(made.target, statement.target);
    if (is_compound(statement)) {
      own[0].body = apply(statement.body);
      own[0].otherwise = apply(statement.otherwise);
    }
    reuse_saved(edits.saves_before, own);
    if (edits.home) own = live_in(edits.home, std::move(own[0]));
    const auto origin = without_comment(statement.origin);
    for (Block* part : {&edits.saves_before, &edits.before, &own, &edits.after, &edits.saves_after}) {
      for (Statement& made : *part) made.origin = made.origin ? made.origin : origin;
      append(out, std::move(*part));
    }
  }
  if (const auto end = ends.find(&block); end != ends.end()) append(out, end->second);
  return out;
}

SavedLayout::SavedLayout(Module& module, const analysis::Instance& instance, const std::string& stem,
                         Type* root)
    : module_(module), instance_(instance), stem_(stem) {
  records_[nullptr] = {root, module.local("saved", root)};
}

SavedLayout::Record& SavedLayout::record(const Statement* loop) {
  Record& found = records_[loop];
  if (found.type == nullptr) {
    const bool is_nested = instance_.timeline.span(loop).loop != nullptr && loop->variable != nullptr;
    found.type = module_.add(Type{.kind = TypeKind::kRecord, .is_generated = true});
    found.variable = module_.local(is_nested ? "step_" + loop->variable->name : "step", found.type);
    loops_[loop->label] = loop;
  }
  return found;
}

ExprPtr SavedLayout::slot(const Statement* loop, const std::string& name, const Type* type,
                          ExprPtr initializer) {
  // The function's record is copied whole, so none of it may be left without a value. Nor may a variable.
  if (!initializer && (loop == nullptr || is_local(loop)) && type->is_trivial &&
      type->is_default_constructible && type->kind != TypeKind::kOpaque && !type->is_generated) {
    initializer = zero(type);
  }
  if (is_local(loop)) {
    local_slots_.push_back(
        {declare(module_.local(name, type), std::move(initializer)), loop != nullptr ? loop->label : 0});
    return use(local_slots_.back().declaration.variable);
  }
  Record& holder = record(loop);
  std::string unique = name;
  while (!holder.names.try_emplace(unique, 1).second)
    unique = name + '_' + std::to_string(++holder.names[name]);
  holder.type->is_trivial = holder.type->is_trivial && type->is_trivial;
  return member(
      use(holder.variable),
      module_.add_field(*holder.type, {.name = unique, .type = type, .initializer = std::move(initializer)}));
}

bool SavedLayout::is_local(const Statement* loop) const {
  return loop == nullptr ? instance_.fusion.seed != nullptr : instance_.fusion.statements.contains(loop);
}

const Statement* SavedLayout::shared_around(const Statement& statement) const {
  const Statement* loop = shared_.empty() ? nullptr : instance_.timeline.span(&statement).loop;
  while (loop != nullptr && !shared_.contains(loop)) loop = instance_.timeline.span(loop).loop;
  return loop;
}

// An inner loop indexes its records, so that it can still be vectorised.
bool SavedLayout::is_indexed(const Statement& loop) const {
  const std::optional<analysis::CountedLoop> counted = analysis::Availability(instance_).counted(loop);
  return indexed_.contains(&loop) || (counted && counted->is_unit() && !counted->is_down &&
                                      records_.at(&loop).variable->type->is_trivial && !has_inner_loop(loop));
}

// A fused iteration uses the memory of the one before. Any other stack is sized once, if its loops allow
// that.
void SavedLayout::prepare_stack(const Statement& loop, const ExprPtr& stack) {
  std::vector<const Statement*> nest;
  for (const Statement* each = &loop; each != shared_around(loop);
       each = instance_.timeline.span(each).loop) {
    if (is_local(each))
      return before_iterations_[each->label].push_back(evaluate(stack_call(stack, "clear", void_type())));
    nest.push_back(each);
  }
  if (nest.size() == 1 && is_indexed(loop)) return;
  ExprPtr total;
  for (const Statement* each : nest) {
    const std::optional<analysis::CountedLoop> counted = analysis::Availability(instance_).counted(*each);
    const analysis::Timeline::Span& span = instance_.timeline.span(each);
    if (!counted || !counted->is_unit() || counted->is_down ||
        (each != nest.back() && span.parent != span.loop) ||
        !is_known_before(instance_, counted->first, *nest.back()) ||
        !is_known_before(instance_, counted->bound, *nest.back()))
      return;
    const ExprPtr trips = bounds_marker(0, counted->first, counted->bound).value;
    total = total ? binary(size_type(), "*", trips, total) : trips;
  }
  before_loops_[nest.back()->label].push_back(evaluate(stack_call(stack, "reserve", void_type(), total)));
}

const Type* SavedLayout::stack_of(const Type* type) {
  return module_.add(Type{.spelling = "ad::Stack<" + spell(type) + '>',
                          .wrapper = "ad::Stack",
                          .element = type,
                          .is_trivial = false});
}

Statement SavedLayout::bounds_marker(int label, ExprPtr first, ExprPtr bound) {
  Statement marker = evaluate(runtime_call(
      size_type(), "ad::trip_count(" + hole(Hole::kValue, 0) + ", " + hole(Hole::kValue, 1) + ')',
      {std::move(first), std::move(bound)}));
  marker.label = label;
  return marker;
}

void SavedLayout::add_stack_operations(Block& block, bool is_forward) {
  Block out;
  ExprPtr count;
  for (Statement& statement : block) {
    if (statement.kind == StatementKind::kEvaluate && statement.label != 0) {
      count = statement.value;
      continue;
    }
    const bool is_loop = statement.kind == StatementKind::kLoop;
    if (is_loop && is_forward) {
      append(out, before_loops_[statement.label]);
      const Block& first = before_iterations_[statement.label];
      statement.body.insert(statement.body.begin(), first.begin(), first.end());
    }
    const auto found = is_loop ? loops_.find(statement.label) : loops_.end();
    if (found != loops_.end()) {
      const Statement& loop = *found->second;
      const Record& pushed = records_.at(&loop);
      const Type* item = pushed.variable->type;
      const std::string operation = is_forward ? "push" : "pop";
      const std::optional<analysis::CountedLoop> counted = analysis::Availability(instance_).counted(loop);
      ExprPtr place = stack_call(pushed.stack, operation, item);
      if (counted && is_indexed(loop)) {
        if (is_forward) count = bounds_marker(0, counted->first, counted->bound).value;
        const char* prefix = is_local(nullptr)        ? (is_forward ? "pushed_" : "popped_")
                             : pushed.lone != nullptr ? "saved_"
                                                      : "";
        const std::string name = prefix + pushed.name;
        const Variable* items = module_.local(name, pointer_to(item));
        out.push_back(declare(items, stack_call(pushed.stack, operation, items->type, count)));
        const ExprPtr& first = count->operands[0];
        const ExprPtr index =
            is_zero(first) ? use(loop.variable) : binary(loop.variable->type, "-", use(loop.variable), first);
        place = deref(offset(use(items), index));
        // The loop's own start may change while it runs.
        if (std::int64_t constant = 0; !integer_value(first, constant)) {
          out.push_back(declare(module_.local("first", loop.variable->type), first));
          place = deref(offset(
              use(items), binary(loop.variable->type, "-", use(loop.variable), use(out.back().variable))));
        }
      }
      if (pushed.lone != nullptr && is_place(place)) {
        rewrite(statement.body,
                [&](const ExprPtr& node) { return node->field == pushed.lone ? place : nullptr; });
        out.push_back(std::move(statement));
        continue;
      }
      Statement named_record = declare(pushed.variable, place);
      named_record.op = "&";
      statement.body.insert(statement.body.begin(), std::move(named_record));
    }
    out.push_back(std::move(statement));
  }
  block = std::move(out);
}

// As the forward pass fills them.
void SavedLayout::order_fields(const Block& forward) {
  std::map<const Field*, std::size_t> order;
  for (const Statement& statement : forward) {
    for_each_node(statement, [&](const ExprPtr& node) { order.emplace(node->field, order.size()); });
  }
  for (auto& [loop, each] : records_)
    std::ranges::stable_sort(each.type->fields, {}, [&](const Field* field) { return order[field]; });
}

void SavedLayout::add_stack(const Statement& loop, std::map<const Field*, ExprPtr>& lone_fields) {
  Record& pushed = records_.at(&loop);
  std::string name = pushed.variable->name;
  const Field* only = pushed.type->fields.size() == 1 ? pushed.type->fields[0] : nullptr;
  if (only != nullptr && !only->initializer && !is_c_array(only->type)) {
    pushed.variable = module_.local("saved_" + only->name, only->type);
    pushed.lone = only;
    lone_fields[only] = use(pushed.variable);
    name = only->name;
  } else {
    const Type* named_type = module_.add_struct(camel_case(stem_ + '_' + name));
    pushed.type->spelling = pushed.type->name = named_type->spelling;
    pushed.type->global_spelling = named_type->global_spelling;
    name.insert(std::string("step").size(), "s");
  }
  pushed.name = name;
  pushed.stack = slot(shared_around(loop), is_local(nullptr) && only != nullptr ? name + "_stack" : name,
                      stack_of(pushed.variable->type));
  prepare_stack(loop, pushed.stack);
}

void SavedLayout::finish(Block& forward, Block& backward, const Variable* forward_saved,
                         const Variable* backward_saved) {
  std::map<const Field*, ExprPtr> lone_fields;
  // The stacks inside a shared loop are fields of its record.
  for (const bool is_inside : {true, false}) {
    for (const auto& [label, loop] : std::map(loops_)) {
      if ((shared_around(*loop) != nullptr) == is_inside) add_stack(*loop, lone_fields);
    }
  }
  for (const bool is_forward : {true, false}) {
    Block& pass = is_forward ? forward : backward;
    for_each_block(pass, [&](Block& block) { add_stack_operations(block, is_forward); });
    if (is_forward) order_fields(forward);
    rewrite(pass, [&](const ExprPtr& node) -> ExprPtr {
      if (node->variable == records_.at(nullptr).variable)
        return named(is_forward ? forward_saved : backward_saved);
      const auto lone = lone_fields.find(node->field);
      return lone == lone_fields.end() ? nullptr : lone->second;
    });
  }
}

}  // namespace adtool::transform
