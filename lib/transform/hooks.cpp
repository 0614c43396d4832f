#include "transform/hooks.h"

#include <algorithm>

#include "adtool/analysis/refusals.h"
#include "transform/tidy.h"

namespace adtool::transform {

using namespace ir;
using analysis::Instance;
using analysis::Location;
using analysis::Locations;
using Role = Rule::Role;

namespace {

constexpr const char* kLaterWrite = "written_by_hook";

bool is_hook_call(const Statement& statement) {
  const Function* callee = statement.kind == StatementKind::kEvaluate ? statement.value->callee : nullptr;
  return callee != nullptr && callee->display == "'ad::on_backward'";
}

bool any_statement(const Block& block, const std::function<bool(const Statement&)>& test) {
  bool found = false;
  for_each_statement(block, [&](const Statement& statement) { found = found || test(statement); });
  return found;
}

bool is_only_read(const Block& block, const Variable* variable) {
  return !any_statement(block, [&](const Statement& statement) {
    const auto exposes = [&](const ExprPtr& node) {
      const bool is_open = node->kind == ExprKind::kAddressOf && !node->type->const_element;
      return (is_open || node->kind == ExprKind::kMove) && root_variable(node->operands[0]) == variable;
    };
    return (statement.target && root_variable(statement.target) == variable) ||
           (statement.kind == StatementKind::kSwap && root_variable(statement.value) == variable) ||
           any_node(statement.target, exposes) || any_node(statement.value, exposes);
  });
}

// If `run` only calls a lambda, gives `code` that lambda's body over its captures, and returns their fields.
std::optional<std::vector<const Field*>> open_lambda(Module& module, const Function& run, Function& code) {
  const Type* closure = run.parameters[0]->type;
  const ExprPtr called = run.body.size() == 1 ? run.body[0].value : nullptr;
  if (!is_call(called) || std::ranges::count(closure->call_operators, called->callee) == 0 ||
      called->operands.size() != 2 || !called->callee->parameters[0]->type->const_element ||
      !is_void(called->type) || named(called->callee->parameters[1])->type != named(run.parameters[1])->type)
    return std::nullopt;
  const Function& lambda = *called->callee;
  std::map<const Field*, const Variable*> captures;
  std::vector<const Variable*> parameters;
  for (const Field* field : closure->fields) {
    if (is_c_array(field->type)) return std::nullopt;
    Variable* capture = module.parameter(field->name, field->type);
    capture->is_const = true;
    parameters.push_back(captures[field] = capture);
  }
  parameters.push_back(lambda.parameters[1]);
  Block body = lambda.body;
  rewrite(body, [&](const ExprPtr& node) {
    const bool is_capture =
        captures.contains(node->field) && equal(node->operands[0], named(lambda.parameters[0]));
    return is_capture ? use(captures.at(node->field)) : nullptr;
  });
  const auto needs_closure = [&](const Statement& statement) {
    return mentions(statement.target, lambda.parameters[0]) ||
           mentions(statement.value, lambda.parameters[0]);
  };
  if (any_statement(body, needs_closure)) return std::nullopt;
  code.parameters = std::move(parameters);
  code.body = std::move(body);
  return closure->fields;
}

// A captured pointer is saved as it is, whatever happens to the memory behind it.
ExprPtr as_address(Module& module, const ExprPtr& pointer) {
  const Type* address = module.add(Type{.spelling = spell(pointer->type),
                                        .global_spelling = spell(pointer->type, true),
                                        .name = "address",
                                        .element = pointer->type->element,
                                        .bytes = sizeof(void*)});
  return convert(address, pointer);
}

bool is_address(const ExprPtr& capture) {
  return capture->kind == ExprKind::kCast && !is_pointer(capture->type) &&
         is_pointer(capture->operands[0]->type);
}

// A function that is passed as a hook is called through a choice between the pointer's targets.
void settle_choices(Block& block) {
  Block out;
  for (Statement& statement : block) {
    const auto is_name = [](const ExprPtr& side) {
      return side->kind == ExprKind::kLiteral && side->text.starts_with('&');
    };
    const ExprPtr& test = statement.value;
    if (statement.kind == StatementKind::kIf && test->text == "==" &&
        std::ranges::all_of(test->operands, is_name)) {
      append(out, std::move(test->operands[0]->text == test->operands[1]->text ? statement.body
                                                                               : statement.otherwise));
    } else {
      out.push_back(std::move(statement));
    }
  }
  block = std::move(out);
}

// Whether the memory is there until the entry's caller is done with it.
bool outlives(const analysis::Activity& activity, const Instance& instance, const Location* location,
              std::set<std::pair<const Instance*, const Location*>>& seen) {
  if (!location->is_external) return false;
  if (!seen.emplace(&instance, location).second) return true;
  bool lives = true;
  for (const Instance* caller : activity.instances()) {
    const auto look = [&](const ExprPtr& node) {
      if (!is_call(node) || caller->callee(node) != &instance) return;
      for (const Location* theirs : caller->memory.at_call(node, location))
        lives = lives && outlives(activity, *caller, theirs, seen);
    };
    for (const Statement& statement : caller->function.body) for_each_node(statement, look);
  }
  return lives;
}

}  // namespace

Hooks::Hooks(Module& module) : module_(module) {
  const std::size_t count = module.functions().size();  // more are added meanwhile
  for (std::size_t i = 0; i < count; ++i) {
    Function& function = module.functions()[i];
    if (!any_statement(function.body, is_hook_call)) continue;
    for_each_block(function.body, [&](Block& block) {
      Block out;
      for (Statement& statement : block) {
        if (is_hook_call(statement)) {
          lower(statement, function, out);
        } else {
          out.push_back(std::move(statement));
        }
      }
      block = std::move(out);
    });
  }
}

void Hooks::lower(const Statement& source, const Function& owner, Block& out) {
  const ExprPtr& original = source.value;
  const std::vector<Rule>& rules = original->callee->backward_rules;
  if (rules.size() != 1 || rules[0].function == nullptr) {
    module_.refuse(
        {original->where,
         "this hook cannot be called with the adjoint of its variable",
         {{original->where, "let it take a '" + spell(original->operands[0]->type->element) + "&'"}}});
    return;
  }
  const Function& run = *rules[0].function;
  Function* code = module_.add(Function{.name = module_.claim_name(owner.name + "_hook"),
                                        .display = "a hook",
                                        .scope = module_.home,
                                        .where = original->where,
                                        .parameters = run.parameters,
                                        .body = run.body,
                                        .has_body = true,
                                        .is_generated = true});
  const ExprPtr& given = original->operands[1];
  const ExprPtr hook = given->kind == ExprKind::kMove ? given->operands[0] : given;
  std::vector<ExprPtr> captures = {hook};
  if (const auto fields = open_lambda(module_, run, *code)) {
    captures.clear();
    for (const Field* field : *fields) captures.push_back(member(hook, field));
    // A closure with pointers in it has a temporary, which would keep them in use.
    if (!out.empty() && hook->variable != nullptr && hook->variable->is_temporary &&
        out.back().variable == hook->variable && out.back().value &&
        out.back().value->kind == ExprKind::kConstruct) {
      captures = out.back().value->operands;
      out.pop_back();
    }
  }

  analysis::Program program;
  program.add(*code);
  const auto is_written = [&](const Variable* parameter) {
    return std::ranges::any_of(program.memory(*code).summary().writes,
                               [&](const Location* location) { return location->variable == parameter; });
  };
  const auto add = [&](const Function* callee, std::vector<ExprPtr> operands) {
    Expr made = *call(callee, std::move(operands));
    made.where = original->where;
    out.push_back(evaluate(make(std::move(made))));
    out.back().origin = source.origin;
  };
  Function* marker = module_.add(Function{
      .name = "on_backward", .display = "this hook", .parameters = {original->callee->parameters[0]}});
  Rule rule{.spelling = code->name};
  std::vector<ExprPtr> operands = {original->operands[0]};
  for (std::size_t i = 0; i < captures.size(); ++i) {
    // Otherwise a callee's backward pass could be given a copy of that memory.
    if (is_written(code->parameters[i]) && is_pointer(captures[i]->type)) {
      add(module_.add(Function{.name = kLaterWrite, .display = "this hook", .is_constant = true}),
          {captures[i]});
    }
    operands.push_back(is_pointer(captures[i]->type) ? as_address(module_, captures[i]) : captures[i]);
    Variable* parameter = module_.parameter(code->parameters[i]->name, operands.back()->type);
    parameter->is_constant = true;
    marker->parameters.push_back(parameter);
    rule.bindings.push_back({Role::kArgument, i + 1});
  }
  rule.bindings.push_back({Role::kAdjoint, 0});
  marker->backward_rules = {rule};
  add(marker, std::move(operands));
  markers_[marker] = {code, is_written(code->parameters.back())};
  by_rule_[code->name] = code;
}

bool Hooks::is_marker(const ExprPtr& call) const {
  return is_call(call) && call->callee != nullptr &&
         (markers_.contains(call->callee) || call->callee->name == kLaterWrite);
}

void Hooks::for_each_call(
    const analysis::Activity& activity,
    const std::function<void(const Instance&, const ExprPtr&, const Hook&)>& visit) const {
  if (markers_.empty()) return;
  for (const Instance* instance : activity.instances()) {
    for_each_statement(instance->function.body, [&](const Statement& statement) {
      const auto found = is_call(statement.value) ? markers_.find(statement.value->callee) : markers_.end();
      if (found != markers_.end() && instance->is_active_call(statement))
        visit(*instance, statement.value, found->second);
    });
  }
}

void Hooks::check(const analysis::Activity& activity, AdjointTypes& types) const {
  for_each_call(activity, [&](const Instance& instance, const ExprPtr& call, const Hook&) {
    const Type* type = call->operands[0]->type->element;
    if (holds_real_pointers(type) || types.of(type) != type) {
      analysis::refuse(module_, instance, call->where,
                       "a '" + spell(type) + "' cannot hold its own adjoint for a hook",
                       "give the hook a number, a tensor, or a struct or vector of them");
    }
    types.walk(type);  // for the tape
    for (std::size_t i = 1; i < call->operands.size(); ++i) {
      const ExprPtr& capture = call->operands[i];
      for (const Location* location :
           instance.memory.beyond(is_address(capture) ? capture->operands[0] : capture)) {
        std::set<std::pair<const Instance*, const Location*>> seen;
        if (outlives(activity, instance, location, seen)) continue;
        analysis::refuse(module_, instance, call->where,
                         "this hook refers to '" + call->callee->parameters[i]->name +
                             "', which is gone when the backward pass runs",
                         "capture it by value, or let the caller of the differentiated function own it");
      }
    }
  });
}

void Hooks::check_for_tangents(const analysis::Activity& activity) const {
  for_each_call(activity, [&](const Instance& instance, const ExprPtr& call, const Hook& hook) {
    if (!hook.changes_adjoint) return;
    analysis::refuse(module_, instance, call->where,
                     "cannot follow this hook in forward mode: it changes an adjoint",
                     "generate reverse mode alone, or let the hook take the adjoint by const reference");
  });
}

Block Hooks::expand(const Function& code, const Statement& rule_call) const {
  std::vector<ExprPtr> operands = rule_call.value->operands;
  const ExprPtr adjoint = deref(operands.back());
  if (!code.parameters.back()->is_reference) operands.back() = adjoint;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (is_address(operands[i])) operands[i] = operands[i]->operands[0];
    if (is_pointer(code.parameters[i]->type) && !is_pointer(operands[i]->type))
      operands[i] = convert(code.parameters[i]->type, operands[i]);
  }
  Block out;
  if (any_statement(code.body, [](const Statement& s) { return s.kind == StatementKind::kReturn; })) {
    out.push_back(evaluate(call(&code, std::move(operands))));
  } else {
    std::map<const Variable*, ExprPtr> values;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Variable* parameter = code.parameters[i];
      const bool is_simple =
          is_place(operands[i]) || is_pointer(parameter->type) || operands[i]->operands.empty();
      if (parameter->is_reference || (is_simple && is_only_read(code.body, parameter))) {
        values[parameter] = operands[i];
      } else {
        out.push_back(declare(module_.local(parameter->name, parameter->type), operands[i]));
        values[parameter] = use(out.back().variable);
      }
    }
    Block body = code.body;
    rewrite(body, [&](const ExprPtr& node) {
      return values.contains(node->variable) ? values.at(node->variable) : nullptr;
    });
    for_each_block(body, settle_choices);
    append(out, std::move(body));
  }
  for_each_block(out, [](Block& block) {
    for (Statement& statement : block) statement.origin = nullptr;
  });
  if (is_handle(adjoint->type)) {
    const ExprPtr is_there =
        runtime_call(bool_type(), hole(Hole::kMember, 0) + "defined()", {address_of(adjoint)});
    out = {branch(is_there, std::move(out))};
  } else if (std::ranges::count(out, StatementKind::kDeclare, &Statement::kind) > 0) {
    out = {{.kind = StatementKind::kScope, .body = std::move(out)}};
  }
  for (Statement& statement : out) statement.origin = rule_call.origin;
  return out;
}

void Hooks::finish() const {
  if (markers_.empty()) return;
  for (const auto& [name, code] : by_rule_) tidy_forward(*code);
  for (Function& function : module_.functions()) {
    for_each_block(function.body, [&](Block& block) {
      Block out;
      for (Statement& statement : block) {
        const bool is_rule = statement.kind == StatementKind::kEvaluate && statement.value->callee == nullptr;
        const std::string& text = is_rule ? statement.value->text : "";
        if (const auto rule = by_rule_.find(text.substr(0, text.find('('))); rule != by_rule_.end()) {
          append(out, expand(*rule->second, statement));
        } else if (!is_marker(statement.value)) {
          out.push_back(std::move(statement));
        }
      }
      block = std::move(out);
    });
  }
}

}  // namespace adtool::transform
