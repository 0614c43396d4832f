#include "transform/kernels/launches.h"

#include <algorithm>
#include <utility>

#include "transform/kernels/backward_kernel.h"

namespace adtool::transform::kernels {

using namespace ir;

namespace {

bool is_work(const Function& callee) {
  return callee.intrinsic == Intrinsic::kLaunch || callee.intrinsic == Intrinsic::kCopy ||
         callee.intrinsic == Intrinsic::kSet;
}

bool is_stream(const Type* type) {
  return type->spelling == "cudaStream_t";
}

void for_each_call(const Function& function, const std::function<void(const ExprPtr&)>& visit) {
  for (const Statement& statement : function.body) {
    for_each_node(statement, [&](const ExprPtr& node) {
      if (is_call(node) && node->callee != nullptr) visit(node);
    });
  }
}

// Callees come first.
void find_reached(const Function& function, std::set<const Function*>& seen,
                  std::vector<Function*>& reached) {
  if (!function.is_transparent() || is_work(function) || !seen.insert(&function).second) return;
  for_each_call(function, [&](const ExprPtr& call) { find_reached(*call->callee, seen, reached); });
  reached.push_back(const_cast<Function*>(&function));
}

// Some element, of which no analysis can tell which.
ExprPtr anywhere(const Variable* parameter) {
  static const Function index{.name = "index", .result = int_type()};
  const bool has_elements = is_pointer(parameter->type) && !is_void(parameter->type->element);
  return has_elements ? deref(offset(use(parameter), call(&index, {}))) : use(parameter);
}

void summarise(Module& module, const ExprPtr& work) {
  auto& callee = const_cast<Function&>(*work->callee);
  if (callee.has_body) return;
  callee.has_body = callee.uses_device = true;
  callee.parameters.clear();
  const std::size_t first = callee.launched != nullptr ? std::size_t{kFirstArgument} : 0;
  for (std::size_t i = 0; i < work->operands.size(); ++i) {
    const bool is_argument = callee.launched != nullptr && i >= first;
    const Variable* theirs = is_argument ? callee.launched->parameters[i - first] : nullptr;
    Variable* parameter = module.parameter(is_argument ? theirs->name : "operand", work->operands[i]->type);
    parameter->is_constant = is_argument && theirs->is_constant;
    callee.parameters.push_back(parameter);
  }
  const bool copies = callee.intrinsic == Intrinsic::kCopy;
  const Effects effects = callee.launched != nullptr ? effects_of(module, *callee.launched)
                          : copies                   ? Effects{{false, true}, {true, false}, {{1}, {}}}
                                                     : Effects{{false}, {true}, {{}}};
  for (std::size_t i = 0; i < effects.loads.size(); ++i) {
    const ExprPtr place = anywhere(callee.parameters[first + i]);
    if (effects.loads[i]) callee.body.push_back(declare(module.local("loaded", place->type), place));
    if (!effects.stores[i] || place->variable != nullptr) continue;
    callee.body.push_back(assign(place, zero(place->type)));
    for (const std::size_t source :
         holds_reals(place->type) ? effects.sources[i] : std::vector<std::size_t>{})
      callee.body.push_back(assign(place, convert(place->type, anywhere(callee.parameters[first + source]))));
  }
}

// Whether all that an entry does on the device is on one stream that outlives it, and the host looks at none
// of it.
bool is_in_one_order(const Function& entry, const std::vector<Function*>& reached) {
  std::set<std::string> streams;
  bool looks = false;
  for (const Function* function : reached) {
    const Constants constants = constants_of(function->body);
    const auto note = [&](ExprPtr stream) {
      while (constants.contains(stream->variable) || stream->kind == ExprKind::kCast)
        stream = stream->kind == ExprKind::kCast ? stream->operands[0] : constants.at(stream->variable);
      const Variable* variable = stream->variable;
      if (variable != nullptr && variable->storage == Storage::kParameter) {
        if (function == &entry) streams.insert("parameter " + variable->name);
      } else if (stream->kind == ExprKind::kLiteral) {
        streams.insert("default");
      } else {
        looks = looks || !is_call(stream) || stream->callee->scope != "ad::cuda";
        streams.insert("runtime");
      }
    };
    for_each_call(*function, [&](const ExprPtr& call) {
      const Function& callee = *call->callee;
      looks = looks || callee.intrinsic == Intrinsic::kAllocateManaged;
      if (is_work(callee))
        note(call->operands[callee.intrinsic == Intrinsic::kSet ? 2 : std::size_t{kStream}]);
      for (const ExprPtr& operand : callee.uses_device ? call->operands : std::vector<ExprPtr>{}) {
        if (is_stream(operand->type)) note(operand);
        if (tensor_in(operand)) streams.insert("runtime");
      }
    });
    for (const Statement& statement : function->body) {
      for_each_node(statement, [&](const ExprPtr& node) {
        const Variable* base =
            node->kind == ExprKind::kDeref && holds_reals(node->type) ? base_of(node) : nullptr;
        looks = looks || (base != nullptr && is_pointer(base->type) && !base->is_reference &&
                          !holds_handles(node->type));
      });
    }
  }
  return !looks && streams.size() <= 1;
}

// The pointer parameters that the function may hand to a kernel.
void mark_device_pointers(const Function& function) {
  const Constants constants = constants_of(function.body);
  for_each_call(function, [&](const ExprPtr& call) {
    const Function& callee = *call->callee;
    for (std::size_t i = 0;
         callee.uses_device && i < std::min(call->operands.size(), callee.parameters.size()); ++i) {
      if (!is_pointer(call->operands[i]->type) ||
          (callee.launched == nullptr && !callee.parameters[i]->is_on_device))
        continue;
      const Variable* base = base_of(call->operands[i]);
      while (constants.contains(base) && is_pointer(base->type)) base = base_of(constants.at(base));
      if (base != nullptr && base->storage == Storage::kParameter && is_pointer(base->type) &&
          !base->is_reference && !holds_pointers(base->type->element))
        const_cast<Variable*>(base)->is_on_device = true;
    }
  });
}

}  // namespace

std::set<const Function*> device_functions(Module& module) {
  std::set<const Function*> all;
  std::vector<Function*> pending;
  for (Function& function : module.functions()) {
    if (function.most_threads > 0 && all.insert(&function).second) pending.push_back(&function);
  }
  std::map<const Function*, Function*> copies;
  const Rewrite redirect = [&](const ExprPtr& node) -> ExprPtr {
    if (!is_call(node) || node->callee == nullptr || !node->callee->is_transparent() ||
        node->callee->is_ignored)
      return nullptr;
    Function*& copy = copies[node->callee];
    if (copy == nullptr) all.insert(pending.emplace_back(copy = module.add(*node->callee)));
    Expr made = *node;
    made.callee = copy;
    for (ExprPtr& operand : made.operands) operand = rewrite(operand, redirect);
    return make(std::move(made));
  };
  while (!pending.empty()) {
    Function* next = pending.back();
    pending.pop_back();
    rewrite(next->body, redirect);
  }
  return all;
}

void prepare_launches(Module& module) {
  for (const Entry& entry : module.entries) {
    std::set<const Function*> seen;
    std::vector<Function*> reached;
    find_reached(*entry.function, seen, reached);
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (Function* function : reached) {
        for_each_call(*function, [&](const ExprPtr& call) {
          const Function& callee = *call->callee;
          const bool allocates =
              callee.intrinsic == Intrinsic::kAllocate || callee.intrinsic == Intrinsic::kAllocateManaged;
          if (is_work(callee) || allocates || callee.uses_device)
            has_changed = !std::exchange(function->uses_device, true) || has_changed;
        });
      }
    }
    if (!entry.function->uses_device) continue;
    std::erase_if(reached, [](const Function* function) { return !function->uses_device; });
    for (Function* function : reached) pass_tensors(module, *function);
    for (const Function* function : reached) {
      for_each_call(*function, [&](const ExprPtr& call) {
        if (is_work(*call->callee)) summarise(module, call);
      });
      mark_device_pointers(*function);
    }
    reached.clear();
    seen.clear();
    find_reached(*entry.function, seen, reached);
    if (is_in_one_order(*entry.function, reached)) continue;
    for (const Function* function : reached)
      for_each_call(*function, [](const ExprPtr& call) {
        const_cast<Function*>(call->callee)->waits = is_work(*call->callee);
      });
  }
}

}  // namespace adtool::transform::kernels
