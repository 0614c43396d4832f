// Reverses launches, and the copies, sets and allocations of device memory.
#include <algorithm>
#include <numeric>
#include <span>

#include "adtool/ir/text.h"
#include "transform/kernels/finish.h"
#include "transform/kernels/launches.h"
#include "transform/reverse.h"

namespace adtool::transform {

using namespace ir;
using namespace kernels;

namespace {

ExprPtr quoted(const std::string& name) {
  return literal(deduced_type(), '"' + name + '"');
}

// The pointer without its offsets and conversions.
ExprPtr start_of(const ExprPtr& pointer) {
  if (const ExprPtr tensor = tensor_in(pointer)) return deref(tensor->operands[0]);
  const bool is_step =
      pointer->kind == ExprKind::kBinary ||
      (pointer->kind == ExprKind::kCast && is_pointer(pointer->operands[0]->type) && pointer->text != "get");
  return is_step ? start_of(pointer->operands[0]) : pointer;
}

ExprPtr unconverted(const ExprPtr& pointer) {
  return pointer->kind == ExprKind::kCast && pointer->text.empty() ? unconverted(pointer->operands[0])
                                                                   : pointer;
}

// The same pointer into another tensor. With `number`, that has elements of another type.
ExprPtr moved_to(const ExprPtr& pointer, const ExprPtr& tensor, Point point, bool is_const,
                 const Type* number) {
  const Type* type = pointer_to(number != nullptr ? number : pointer->type->element, is_const);
  if (pointer == tensor_in(pointer))
    return helper("elements<" + declarator(type->element, "", is_const) + '>', type, "v", {tensor});
  const ExprPtr base = moved_to(pointer->operands[0], tensor, point, is_const, number);
  if (pointer->kind == ExprKind::kBinary)
    return binary(type, pointer->text, base, primal(pointer->operands[1], point));
  return base->type == type ? base : cast("reinterpret_cast", type, base);
}

std::array<std::int64_t, 3> extents(const ExprPtr& shape, const Constants& constants) {
  if (!is_record(shape->type)) return {constant_value(shape, constants).value_or(0), 1, 1};
  std::array<std::int64_t, 3> all = {};
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = constant_value(member(shape, shape->type->fields[i]), constants).value_or(0);
  return all;
}

bool is_told_apart(const std::array<std::int64_t, 3>& extent, int named) {
  return std::all_of(extent.begin() + named, extent.end(), [](std::int64_t each) { return each == 1; });
}

}  // namespace

const BackwardKernel& Derivatives::of(const Request& request, const std::string& name, Refusals& refusals) {
  const auto [found, is_new] = kernels_.try_emplace(request);
  if (is_new)
    found->second = backward_kernel(workshop_.module, request, workshop_.module.claim_name(name), refusals);
  return found->second;
}

Request Reverser::request_for(const Statement& source) {
  const ExprPtr& launch = source.value;
  const analysis::Instance& called = *instance_.callee(launch);
  const std::span arguments(launch->operands.begin() + kFirstArgument, launch->operands.end());
  Request request{.kernel = launch->callee->launched,
                  .block = extents(launch->operands[kBlock], constants_of(instance_.function.body))};
  const auto writes = [&](std::size_t i) {
    return std::ranges::count(called.memory.summary().writes, launch->callee->parameters[kFirstArgument + i],
                              &analysis::Location::variable) > 0;
  };
  for (std::size_t i = 0; i < arguments.size(); ++i)
    request.parameters.push_back(
        {.is_active = instance_.is_active(arguments[i]) && !request.kernel->parameters[i]->is_constant});

  // Pointers into one array become one pointer, which is one that the kernel writes through if there is any.
  std::vector<std::size_t> order(arguments.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, writes);
  for (auto later = order.begin(); later != order.end(); ++later) {
    Request::Parameter& ours = request.parameters[*later];
    const ExprPtr& pointer = arguments[*later];
    for (auto earlier = order.begin(); earlier != later && ours.base < 0 && is_pointer(pointer->type) &&
                                       pointer->kind != ExprKind::kLiteral;
         ++earlier) {
      const ExprPtr& other = arguments[*earlier];
      const Request::Parameter& theirs = request.parameters[*earlier];
      // Each tensor that is only read gets a term of its own.
      if (!is_pointer(other->type) || theirs.base >= 0 || (tensor_in(other) && !writes(*earlier))) continue;
      if (equal(start_of(pointer), start_of(other)) && pointer->type->element == other->type->element &&
          ours.is_active == theirs.is_active) {
        ours = {ours.is_active, static_cast<int>(*earlier), !equal(unconverted(pointer), unconverted(other))};
      } else if (equal(start_of(pointer), start_of(other)) && writes(*earlier)) {
        shadows_.refuse(
            source,
            "cannot differentiate a launch that reaches one array in two different ways, and writes to it",
            "pass the array once");
      } else if (!writes(*earlier) && ours.is_active && theirs.is_active && ours.alias < 0 &&
                 availability_.may_alias(instance_.memory.targets(pointer),
                                         instance_.memory.targets(other))) {
        ours.alias = theirs.alias >= 0 ? theirs.alias : static_cast<int>(*earlier);
      }
    }
  }
  return request;
}

// A pointer to what the argument's memory held in front of the launch.
ExprPtr Reverser::launch_input(const Statement& source, const ExprPtr& argument,
                               const BackwardKernel::Parameter& use) {
  const Point before{&source, false};
  const analysis::Locations targets = instance_.memory.targets(argument);
  Block& saves = edits_.around[&source].before;
  if (const ExprPtr data = tensor_in(argument)) {
    const ExprPtr tensor = deref(data->operands[0]);
    // Only a kernel changes the storage behind a handle.
    bool is_overwritten = false;
    for_each_statement(instance_.function.body, [&](const Statement& each) {
      is_overwritten =
          is_overwritten || (intrinsic_of(each.value) == Intrinsic::kLaunch &&
                             availability_.is_written_in(targets, &each) && tensor->variable != nullptr);
    });
    ExprPtr kept = primal(tensor, before);
    if (is_overwritten && std::ranges::any_of(targets, [&](auto* target) {
          return availability_.changes_after(target, before);
        })) {
      kept = slot(source, describe(tensor), tensor->type, "a copy of a tensor that a kernel overwrites");
      saves.push_back(assign(kept, helper("ad::clone", tensor->type, "v", {tensor})));
    }
    return moved_to(argument, kept, before, argument->type->const_element, nullptr);
  }
  const bool stays =
      std::ranges::all_of(targets, [&](auto* target) { return availability_.is_stable(target, before); });
  if (!use.is_stored_again && (stays || !use.is_loaded)) return primal(argument, before);
  const Type* item = argument->type->element;
  const ExprPtr copy =
      address_of(slot(source, describe(start_of(argument)), helper_type(module_, "Buffer", spell(item)),
                      "a copy of device memory that is overwritten or freed"));
  saves.push_back(
      evaluate(helper(".snapshot", void_type(), "rv", {copy, argument, source.value->operands[kStream]})));
  return helper(".data", pointer_to(item), "r", {copy});
}

// The memory that the backward kernel takes for an argument's adjoint. `after` passes it on.
ExprPtr Reverser::launch_adjoint(const Statement& source, std::size_t index,
                                 const BackwardKernel::Parameter& use, const ExprPtr& stream, Block& out,
                                 Block& after) {
  const Point before{&source, false};
  const ExprPtr& argument = source.value->operands[index];
  const std::string name = use.adjoint->name;
  if (!is_pointer(argument->type)) {
    const Type* type = use.adjoint->type->element;
    const ExprPtr total =
        address_of(hold(name + "_total", nullptr, helper_type(module_, "Total", spell(type)), out));
    propagate(argument, hold(name + "_sum", helper(".get", type, "rv", {total, stream}), type, after), before,
              after);
    return helper(".data", use.adjoint->type, "r", {total});
  }
  const ExprPtr data = tensor_in(argument);
  if (!data) {
    ExprPtr adjoint = shadows_.adjoint_pointer(argument, before);
    if (!use.is_wide) return adjoint;
    const Type* type = helper_type(module_, "WideSum", spell(argument->type->element));
    const ExprPtr sums = address_of(
        hold(name + "_sums", make({.kind = ExprKind::kConstruct, .type = type, .operands = {adjoint}}), type,
             out));
    after.push_back(evaluate(helper(".add_back", void_type(), "rv", {sums, stream})));
    return helper(".data", use.adjoint->type, "r", {sums});
  }
  const ExprPtr tensor = deref(data->operands[0]);
  const ExprPtr spec = primal(convert(module_.spec_type, tensor), before);
  const ExprPtr adjoint = shadows_.adjoint(tensor, before);
  edits_.around[&source].before.push_back(
      evaluate(helper("require_contiguous", void_type(), "v", {quoted(source.value->callee->name), tensor})));
  if (use.is_stored) {
    out.push_back(evaluate(helper("own_adjoint", void_type(), "rv", {address_of(adjoint), spec})));
    return moved_to(argument, adjoint, before, false, nullptr);
  }
  const ExprPtr term =
      hold(name + "_term", helper(use.is_wide ? "wide_adjoint" : "zero_adjoint", tensor->type, "v", {spec}),
           tensor->type, out);
  accumulate(adjoint, use.is_wide ? helper("narrowed", tensor->type, "v", {term, spec}) : moved(term), after);
  return moved_to(argument, term, before, false, use.is_wide ? float_type() : nullptr);
}

void Reverser::launch(const Statement& source, const ExprPtr& stream, Block& out, Block& after) {
  const Point before{&source, false};
  const std::vector<ExprPtr>& given = source.value->operands;
  const Request request = request_for(source);
  Refusals refusals;
  const BackwardKernel& kernel = derivatives_.of(request, request.kernel->name + "_backward", refusals);
  for (Refusal& each : refusals) {
    each.notes.push_back(
        {source.value->where, concat("in ", request.kernel->display, ", which is launched here")});
    module_.refuse(std::move(each));
  }
  if (kernel.function == nullptr) return;

  const std::size_t count = request.parameters.size();
  std::vector<ExprPtr> operands = {primal(given[kGrid], before), primal(given[kBlock], before),
                                   primal(given[kSharedBytes], before), stream};
  std::vector<ExprPtr> pointers(count);
  std::vector<ExprPtr> adjoints(count);
  for (std::size_t i = 0; i < count; ++i) {
    const ExprPtr& argument = given[kFirstArgument + i];
    const int base = request.parameters[i].base;
    if (base < 0 && !tensor_in(argument) && argument->kind != ExprKind::kLiteral) pointers[i] = argument;
    if (!kernel.parameters[i].is_passed) continue;
    operands.push_back(
        base >= 0 ? primal(binary(offset_type(), "-", argument, given[kFirstArgument + base]), before)
        : is_pointer(argument->type) ? launch_input(source, argument, kernel.parameters[i])
                                     : primal(argument, before));
  }
  std::vector<std::pair<const Variable*, ExprPtr>> crowded;
  for (std::size_t i = 0; i < count; ++i) {
    if (kernel.parameters[i].adjoint == nullptr) continue;
    operands.push_back(launch_adjoint(source, kFirstArgument + i, kernel.parameters[i], stream, out, after));
    if (pointers[i] && is_pointer(pointers[i]->type) && !kernel.parameters[i].is_wide)
      adjoints[i] = operands.back();
    if (kernel.parameters[i].has_copies) crowded.emplace_back(kernel.parameters[i].adjoint, operands.back());
  }
  // An entry has checked its own parameters.
  const auto is_checked = [&](const ExprPtr& pointer) {
    return !pointer || !is_pointer(pointer->type) ||
           (start_of(pointer)->variable != nullptr && start_of(pointer)->variable->is_on_device);
  };
  if (instance_.entry == nullptr || !std::ranges::all_of(pointers, is_checked))
    append(edits_.around[&source].before,
           launch_checks(kernel, request, pointers, std::vector<ExprPtr>(count)));
  append(out, launch_checks(kernel, request, std::vector<ExprPtr>(count), adjoints));
  if (!is_told_apart(request.block, kernel.dimensions[0]) ||
      !is_told_apart(extents(given[kGrid], constants_of(instance_.function.body)), kernel.dimensions[1]))
    out.push_back(dimension_check(kernel, operands[kGrid], operands[kBlock]));

  Block merges;
  const ExprPtr grid =
      is_record(operands[kGrid]->type)
          ? operands[kGrid]
          : runtime_call(deduced_type(), "dim3(" + hole(Hole::kValue, 0) + ')', {operands[kGrid]});
  for (const auto& [parameter, adjoint] : crowded) {
    const Type* type = helper_type(module_, "Spread", spell(parameter->type->element));
    const ExprPtr spread = address_of(hold(
        parameter->name + "_spread",
        make({.kind = ExprKind::kConstruct, .type = type, .operands = {adjoint, grid, stream}}), type, out));
    operands.push_back(helper(".copies", deduced_type(), "r", {spread}));
    merges.push_back(evaluate(helper(".add_back", void_type(), "r", {spread})));
  }

  const std::string& name = kernel.function->name;
  if (kernel.has_dynamic_shared) operands.push_back(operands[kSharedBytes]);
  std::string pattern = concat(name, "<<<", hole(Hole::kValue, kGrid), ", ", hole(Hole::kValue, kBlock));
  if (kernel.has_dynamic_shared || stream->kind != ExprKind::kLiteral)
    pattern += kernel.has_dynamic_shared
                   ? concat(", ad::cuda::doubled(", name, ", ", hole(Hole::kValue, kSharedBytes), ")")
                   : ", 0";
  if (!kernel.has_dynamic_shared) operands[kSharedBytes] = integer(0);
  if (stream->kind != ExprKind::kLiteral) pattern += ", " + hole(Hole::kValue, kStream);
  pattern += call_pattern(">>>", Function{.name = name}, kFirstArgument, operands.size());
  out.push_back(evaluate(make({.kind = ExprKind::kCall,
                               .type = void_type(),
                               .operands = std::move(operands),
                               .text = pattern,
                               .callee = kernel.function})));
  out.push_back(evaluate(helper("check_launch", void_type(), "v", {quoted(name)})));
  append(out, std::move(merges));
}

void Reverser::device_work(const Statement& source, Block& out) {
  const Point before{&source, false};
  const Function& callee = *source.value->callee;
  const std::vector<ExprPtr>& given = source.value->operands;
  const std::size_t position = callee.intrinsic == Intrinsic::kSet ? 2 : std::size_t{kStream};
  const ExprPtr stream = callee.waits               ? literal(int_type(), "nullptr")
                         : is_call(given[position]) ? given[position]
                                                    : primal(given[position], before);
  const Block wait = callee.waits ? Block{evaluate(helper("wait_for_device", void_type(), "", {}))} : Block{};
  Block work;
  Block after;
  if (callee.intrinsic == Intrinsic::kLaunch) {
    launch(source, stream, work, after);
  } else {
    const bool adds = callee.intrinsic == Intrinsic::kCopy && instance_.is_active(given[1]);
    std::vector<ExprPtr> operands = {shadows_.adjoint_pointer(given[0], before),
                                     primal(given[position - 1], before), stream};
    if (adds) operands.insert(operands.begin() + 1, shadows_.adjoint_pointer(given[1], before));
    work.push_back(evaluate(
        helper(adds ? "copy_backward<" + spell(number_in(given[0]->type->element)) + '>' : "set_backward",
               void_type(), "v", std::move(operands))));
  }
  // In front of the launch or the copy itself, since what prepares it may be on another stream.
  const auto start = std::ranges::find_if(
      work, [](const Statement& each) { return is_call(each.value) && each.value->callee != nullptr; });
  work.insert(start == work.end() ? work.begin() : start, wait.begin(), wait.end());
  append(out, std::move(work));
  append(out, wait);
  const auto is_on_device = [](const Statement& each) {
    return is_call(each.value) && each.value->text.find("add_back") != std::string::npos;
  };
  if (std::ranges::any_of(after, is_on_device)) append(after, wait);
  append(out, std::move(after));
}

void Reverser::allocate_on_device(const Statement& source) {
  const ExprPtr to = destination(source);
  Block& before = edits_.around[&source].before;
  const Type* item = workshop_.types.of(to->type->element);
  const ExprPtr memory = slot(source, "d_" + describe(to), helper_type(module_, "Buffer", spell(item)),
                              "the adjoint of memory on the device");
  std::vector<ExprPtr> operands = {address_of(memory), source.value->operands[0]};
  if (intrinsic_of(source.value) == Intrinsic::kAllocateManaged)
    operands.push_back(literal(bool_type(), "true"));
  const ExprPtr shadow = shadows_.forward_place(to, source, before);
  before.push_back(assign(shadow, helper(".allocate", pointer_to(item), "rv", std::move(operands))));
}

// The analyses take an entry's pointers to device memory to be apart.
void Reverser::require_distinct_inputs() {
  const std::vector<const Variable*>& parameters = instance_.function.parameters;
  const auto is_written = [&](const Variable* parameter) {
    return std::ranges::count(instance_.memory.summary().writes, parameter, &analysis::Location::variable) >
           0;
  };
  for (auto first = parameters.begin(); first != parameters.end(); ++first) {
    std::vector<ExprPtr> operands = {quoted(instance_.function.name), use(*first)};
    for (auto other = parameters.begin(); other != parameters.end(); ++other) {
      const bool may_be_same = is_pointer((*other)->type) && !(*other)->is_reference &&
                               ((*first)->is_on_device || (*other)->is_on_device);
      if (may_be_same && (is_written(*other) ? other > first : other != first))
        operands.push_back(use(*other));
    }
    if (is_pointer((*first)->type) && !(*first)->is_reference && is_written(*first) && operands.size() > 2)
      edits_.starts[&instance_.function.body].push_back(
          evaluate(helper("require_distinct", void_type(), "v", std::move(operands))));
  }
}

}  // namespace adtool::transform
