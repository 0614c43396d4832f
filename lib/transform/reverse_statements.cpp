// Reverses control flow and assignments.
#include <algorithm>
#include <ranges>

#include "adtool/analysis/dependence.h"
#include "transform/reverse.h"
#include "transform/threads/threads.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;

namespace {

Statement count_down(const Variable* counter, const ExprPtr& first, const ExprPtr& bound, Block body) {
  const ExprPtr i = use(counter);
  if (counter->type->is_unsigned) {
    const ExprPtr old = runtime_call(counter->type, hole(Hole::kTightPointee, 0) + "--", {address_of(i)});
    return {.kind = StatementKind::kLoop,
            .variable = counter,
            .target = bound,
            .value = compare(">", old, first),
            .body = std::move(body)};
  }
  return {.kind = StatementKind::kLoop,
          .variable = counter,
          .target = offset(bound, -1),
          .value = compare(">=", i, first),
          .body = std::move(body),
          .otherwise = {assign(i, integer(1), "-=")}};
}

// Takes constants out of a bound before it is recalled, so that they fold with those of the reversed loop.
ExprPtr recalled_bound(const ExprPtr& bound, const Type* type, Point point) {
  std::int64_t constant = 0;
  const ExprPtr bare = without_conversions(bound);
  if (bare->kind == ExprKind::kBinary && (bare->text == "+" || bare->text == "-") && bare->type == type &&
      integer_value(bare->operands[1], constant)) {
    return offset(primal(bare->operands[0], point), bare->text == "+" ? constant : -constant);
  }
  return primal(bare->type == type || integer_value(bare, constant) ? bare : cast("static_cast", type, bare),
                point);
}

}  // namespace

// `T y = ...; return y;` needs no adjoint for y besides the seed.
void Reverser::share_seed(const Block& source) {
  if (seed_ == nullptr || source.size() < 2 || source.back().kind != StatementKind::kReturn) return;
  const Statement& last = source[source.size() - 2];
  if (last.kind != StatementKind::kDeclare || last.variable != source.back().value->variable ||
      has_dynamic_shape(last.variable->type) || holds_real_pointers(last.variable->type))
    return;
  shadows_.set(last.variable, seed_);
  returned_.insert(last.variable);
}

Block Reverser::guarded(const Statement& source) {
  Block reversed = statement(source);
  if (reversed.empty() || !doubtful_.contains(&source) || !is_real(destination(source)->type))
    return reversed;
  // A callee with effects has other adjoints to pass on, and a recursive one pops its caller's stack.
  const analysis::Instance* called = is_call(source.value) ? instance_.callee(source.value) : nullptr;
  if (!is_pure(source.value) || (called != nullptr && called->is_recursive)) return reversed;
  return {branch(compare("!=", shadows_.adjoint(destination(source), {&source, false}), zero(double_type())),
                 std::move(reversed))};
}

// Puts back what the statement overwrote in the arrays that are rewound.
Block Reverser::undo(const Statement& source) {
  if (instance_.rewound.empty()) return {};
  const Point before{&source, false};
  const auto is_rewound = [&](const analysis::Location* location) {
    const auto found = instance_.rewound.find(location->object);
    return found != instance_.rewound.end() && found->second.from <= instance_.timeline.time(before);
  };
  const auto same_place = [&](const ExprPtr& place) { return deref(primal(address_of(place), before)); };
  Block out;
  for (const ExprPtr& place : analysis::overwritten_places(instance_, source)) {
    if (std::ranges::none_of(instance_.memory.places(place), is_rewound)) continue;
    if (source.kind == StatementKind::kSwap)
      return {{.kind = StatementKind::kSwap,
               .target = same_place(source.target),
               .value = same_place(source.value)}};
    if (const ExprPtr result = stored_result(source))
      results_[&source] = hold("new_" + describe(place), result, place->type, out);
    out.push_back(assign(
        same_place(place),
        make({.kind = ExprKind::kPrimal, .type = place->type, .operands = {place, place}, .point = before})));
  }
  return out;
}

Block Reverser::block(const Block& source) {
  share_seed(source);
  Block body;
  Block parts;
  for (const Statement& each : std::views::reverse(source)) {
    track_pointers(each);
    if (instance_.fusion.statements.contains(&each)) {
      parts.push_back(fuse(each, body));
      continue;
    }
    // A callee's backward pass starts from the memory that the call left.
    Block reversed = instance_.is_active_call(each) ? guarded(each) : undo(each);
    append(reversed, instance_.is_active_call(each) ? undo(each) : guarded(each));
    for (Statement& made : reversed) {
      if (!made.origin && !is_compound(each)) made.origin = each.origin;
      if (!made.origin && is_compound(made)) made.origin = without_comment(each.origin);
      body.push_back(std::move(made));
    }
  }
  // Later declarations come first here, because they may need the adjoints of earlier ones.
  std::vector<Block> heads;
  for (const Statement& each : std::views::reverse(source)) {
    if (each.kind != StatementKind::kDeclare) continue;
    heads.push_back(declare_adjoint(each));
    heads.push_back({declare(each.variable)});
  }
  if (body.empty() && parts.empty()) return body;
  Block out;
  for (Block& head : std::views::reverse(heads)) append(out, std::move(head));
  std::ranges::move(std::views::reverse(parts), std::back_inserter(out));
  if (is_region(source)) start_region(source, out);
  append(out, std::move(body));
  return out;
}

// Gives the forward loop its directive, and returns that of the reversed one.
std::shared_ptr<const Directive> Reverser::direct(const Statement& source) {
  if (!source.directive || (!source.directive->is_simd && layout_.shared_around(source) != nullptr))
    return nullptr;
  const std::string obstacle = threads::obstacle_of(instance_, source);
  edits_.around[&source].directive = source.directive->with(obstacle);
  if (obstacle.empty() && !source.directive->is_simd) layout_.share(source);
  return source.directive->with(obstacle, true);
}

Block Reverser::loop(const Statement& source) {
  const std::shared_ptr<const Directive> directive = direct(source);
  const bool is_directed = directive && directive->obstacle.empty();
  if (is_directed) layout_.index_records(source);
  const std::optional<analysis::CountedLoop> counted = availability_.counted(source);
  if (std::optional<Block> found = counted && !is_directed ? search(source) : std::nullopt)
    return std::move(*found);
  Block out;
  Block after;
  Block body = loop_body(source, out, after);
  if (body.empty()) return body;
  const Point before{&source, false};
  if (!counted) {
    const ExprPtr count = slot(source, "iterations", size_type(),
                               "the number of iterations, which the loop's head does not tell");
    // A slot of an outer iteration starts without a value.
    if (instance_.timeline.span(&source).loop != nullptr)
      edits_.around[&source].before.push_back(assign(count, integer(0)));
    edits_.starts[&source.body].push_back(assign(count, integer(1), "+="));
    out.push_back(count_up(module_.local("done", size_type()), integer(0), count, std::move(body)));
  } else {
    const Variable* counter = source.variable;
    const ExprPtr first = recalled_bound(counted->first, counter->type, before);
    const ExprPtr bound = recalled_bound(counted->bound, counter->type, before);
    if (counted->is_unit() && !counted->is_down) {
      out.push_back(SavedLayout::bounds_marker(source.label, first, bound));
      // Compilers vectorise a loop that counts up far better.
      const bool is_shared = is_directed && !directive->is_simd;
      if (const bool is_parallel = !is_shared && analysis::is_parallel(instance_, source);
          is_parallel || is_directed) {
        out.push_back(count_up(counter, first, bound, std::move(body)));
        if (is_parallel) out.back().op = "parallel";
        layout_.index_records(source);
      } else {
        out.push_back(count_down(counter, first, bound, std::move(body)));
      }
    } else if (counted->is_unit()) {
      out.push_back(count_up(counter, offset(bound, 1), first, std::move(body)));
      out.back().value = compare("<=", use(counter), first);
    } else {
      const ExprPtr stride = primal(counted->stride, before);
      const Variable* trip = module_.local("trip", size_type());
      const ExprPtr moved_by =
          binary(counter->type, "*", cast("static_cast", counter->type, use(trip)), stride);
      body.insert(body.begin(),
                  declare(counter, binary(counter->type, counted->is_down ? "-" : "+", first, moved_by)));
      const ExprPtr trips = runtime_function(
          "trip_count", size_type(),
          counted->is_down ? std::vector{bound, first, stride} : std::vector{first, bound, stride});
      out.push_back(count_down(trip, integer(0), trips, std::move(body)));
    }
  }
  out.back().label = source.label;
  out.back().directive = directive;
  append(out, std::move(after));
  return out;
}

// The adjoint of what a statement wrote. What was there before had no part in it, so its adjoint starts at
// zero.
ExprPtr Reverser::take_seed(const Statement& source, Block& out) {
  const Point before{&source, false};
  const ExprPtr to = destination(source);
  ExprPtr adjoint = shadows_.adjoint(to, before);
  if (source.kind == StatementKind::kDeclare) return adjoint;
  const std::string name = "d_new_" + describe(to);
  if (is_real(to->type)) {
    ExprPtr seed = hold(name, adjoint, adjoint->type, out);
    out.push_back(assign(adjoint, zero(adjoint->type)));
    return seed;
  }
  workshop_.types.walk(adjoint->type);
  ExprPtr seed =
      hold(name, runtime_function("take", adjoint->type, {address_of(adjoint)}), adjoint->type, out);
  restore_shape(adjoint, to, before, out);
  return seed;
}

// What the assignment left in memory, if its derivative uses that and can read it there.
ExprPtr Reverser::stored_result(const Statement& source) {
  if (const auto held = results_.find(&source); held != results_.end()) return held->second;
  const ExprPtr& to = source.target;
  const ExprPtr& value = source.value;
  const Point after{&source, true};
  if (source.kind != StatementKind::kAssign || source.op != "=" || !is_real(to->type) ||
      value->type != to->type)
    return nullptr;
  if (to->variable != nullptr) return primal(to, after);
  const auto reads_result = [](const Rule& rule) {
    return std::ranges::count(rule.bindings, Rule::Role::kResult, &Rule::Binding::role) > 0;
  };
  const bool is_used = is_call(value) ? value->callee->is_formula() &&
                                            std::ranges::any_of(value->callee->backward_rules, reads_result)
                                      : value->text == "/" && instance_.is_active(value->operands[1]);
  if (!is_used || !instance_.is_active(value)) return nullptr;
  const analysis::Locations written = instance_.memory.places(to);
  const bool stays = availability_.is_static(address_of(to)) &&
                     availability_.keepable(to, after) != nullptr &&
                     !availability_.may_alias(instance_.memory.reads(address_of(to)), written);
  return stays ? primal(to, after) : nullptr;
}

void Reverser::assign_number(const Statement& source, Block& out) {
  const Point before{&source, false};
  const ExprPtr& to = source.target;
  ExprPtr value = source.value;
  std::string op = source.op;
  if (op == "=" && value->kind == ExprKind::kBinary && (value->text == "+" || value->text == "-") &&
      equal(value->operands[0], to)) {
    op = value->text + '=';
    value = value->operands[1];
  }
  const bool is_sum = op == "+=" || op == "-=";
  if (!is_sum && op != "=") {
    const Type* wider = is_real(value->type) && value->type->bytes > to->type->bytes ? value->type : to->type;
    value = binary(wider, op.substr(0, 1), to, value);
  }
  const ExprPtr adjoint = shadows_.adjoint(to, before);
  if (!instance_.is_active(value)) {
    if (!is_sum) out.push_back(assign(adjoint, zero(to->type)));
    return;
  }
  const ExprPtr result = op == "=" ? stored_result(source) : nullptr;
  const bool reads_itself =
      availability_.may_alias(instance_.memory.places(to), instance_.memory.reads(value));
  // An adjoint in memory is loaded once: the compiler cannot tell that the stores leave it alone.
  const bool is_held = reads_itself || (adjoint->variable == nullptr && !is_place(value));
  if (!is_sum && is_held) return propagate_merged(value, take_seed(source, out), before, out, result);
  const ExprPtr seed = is_held ? hold("d_new_" + describe(to), adjoint, to->type, out) : adjoint;
  propagate_merged(value, op == "-=" ? unary("-", seed) : seed, before, out, result);
  if (!is_sum) out.push_back(assign(adjoint, zero(to->type)));
}

void Reverser::change_vector(const Statement& source, Block& out) {
  const Point before{&source, false};
  const ExprPtr adjoint = shadows_.adjoint(source.target, before);
  if (source.kind == StatementKind::kResize) return restore_shape(adjoint, source.target, before, out);
  const ExprPtr last = offset(size_of(adjoint), -1);
  const bool has_derivative = instance_.is_active(source.value) && holds_reals(source.value->type);
  const ExprPtr seed = has_derivative ? hold("d_" + describe(source.target) + "_back",
                                             moved(element(adjoint, last)), adjoint->type->element, out)
                                      : nullptr;
  out.push_back(resize(adjoint, last));
  if (seed) propagate(source.value, seed, before, out);
}

void Reverser::write(const Statement& source, Block& out) {
  const Point before{&source, false};
  const ExprPtr to = destination(source);
  if (!holds_reals(to->type) || !instance_.is_active(instance_.memory.places(to))) return;
  if (source.kind == StatementKind::kDeclare) {
    if (!source.value || !instance_.is_active(source.value)) return;
    const ExprPtr result = source.value->type == to->type ? primal(to, {&source, true}) : nullptr;
    propagate_merged(source.value, shadows_.adjoint(to, before), before, out, result);
  } else if (is_real(to->type)) {
    assign_number(source, out);
  } else {
    const ExprPtr seed = take_seed(source, out);
    propagate(source.value, seed, before, out);
  }
}

Block Reverser::statement(const Statement& source) {
  const Point before{&source, false};
  Block out;
  if (instance_.is_active_call(source)) {
    call(source, out);
    return out;
  }
  const bool is_target_active =
      source.target && source.kind != StatementKind::kLoop && instance_.is_active(source.target);
  switch (source.kind) {
    case StatementKind::kDeclare:
    case StatementKind::kAssign:
      write(source, out);
      break;
    case StatementKind::kAppend:
    case StatementKind::kResize:
      if (is_target_active) change_vector(source, out);
      break;
    case StatementKind::kSwap:
      if (is_target_active && holds_reals(source.target->type)) {
        out.push_back({.kind = StatementKind::kSwap,
                       .target = shadows_.adjoint(source.target, before),
                       .value = shadows_.adjoint(source.value, before)});
      }
      break;
    case StatementKind::kReturn:
      if (seed_ != nullptr && !returned_.contains(source.value->variable))
        propagate(source.value, named(seed_), before, out);
      break;
    case StatementKind::kIf: {
      Block otherwise = block(source.otherwise);
      Block body = block(source.body);
      if (!body.empty() || !otherwise.empty())
        out.push_back(branch(primal(source.value, before), std::move(body), std::move(otherwise)));
      break;
    }
    case StatementKind::kReached:
      if (Block body = block(source.body); !body.empty()) {
        const ExprPtr reached = slot(source, "reached", bool_type(), "whether an exit skipped what follows",
                                     literal(bool_type(), "false"));
        edits_.starts[&source.body].push_back(assign(reached, literal(bool_type(), "true")));
        out.push_back(branch(reached, std::move(body)));
      }
      break;
    case StatementKind::kLoop:
      return loop(source);
    case StatementKind::kScope:
      return block(source.body);
    case StatementKind::kEvaluate:
    case StatementKind::kExit:
      break;
  }
  // A vector that was moved from had elements before, even if nothing came of them.
  if (out.empty() && !is_compound(source)) {
    for_each_node(source.value, [&](const ExprPtr& node) {
      if (node->kind != ExprKind::kMove || !has_dynamic_shape(node->type) || !instance_.is_active(node))
        return;
      restore_shape(shadows_.adjoint(node->operands[0], before), node->operands[0], before, out);
    });
  }
  return out;
}

}  // namespace adtool::transform
