#include "optimize/tensor_ir.h"

#include <algorithm>

#include "adtool/ir/text.h"

namespace adtool::optimize {

using namespace ir;

namespace {

bool is_only_read(const Expr& call, std::size_t index) {
  if (call.callee == nullptr || index >= call.callee->parameters.size()) return false;
  const Variable* parameter = call.callee->parameters[index];
  return parameter->is_reference && parameter->type->const_element && !holds_pointers(call.type);
}

bool only_reads(const Function& function) {
  const auto is_input = [](const Variable* each) {
    return !is_pointer(each->type) || each->type->const_element;
  };
  return function.is_pure ||
         (function.scope == "ad" && !function.has_body && !function.is_in_place &&
          is_handle(function.result) && std::ranges::all_of(function.parameters, is_input));
}

}  // namespace

std::string operator_of(const ExprPtr& expr) {
  if (!expr || !is_call(expr) || expr->callee == nullptr) return "";
  const Function& callee = *expr->callee;
  const auto is_users = [](const Rule& rule) { return rule.function != nullptr; };
  if (callee.scope != "ad" || callee.has_body || (!callee.is_constant && callee.backward_rules.empty()) ||
      std::ranges::any_of(callee.backward_rules, is_users) ||
      (callee.forward_rule && is_users(*callee.forward_rule)) ||
      expr->operands.size() != callee.parameters.size())
    return "";
  const std::size_t start = callee.display.find("operator");
  if (start == std::string::npos) return callee.name;
  const std::size_t end =
      callee.display.find_first_not_of("+-*/<>=!", start + std::string("operator").size());
  std::string name = callee.display.substr(start, end - start);
  // The arguments of a template follow its name.
  if (name.ends_with('<') && name != "operator<") name.pop_back();
  return name;
}

ExprPtr argument(const ExprPtr& call, std::size_t index) {
  const ExprPtr& operand = call->operands[index];
  return call->callee->parameters[index]->is_reference ? deref(operand) : operand;
}

bool is_empty_tensor(const ExprPtr& value) {
  return is_handle(value->type) && value->kind == ExprKind::kConstruct && value->operands.empty();
}

bool signed_value(const ExprPtr& expr, std::int64_t& value) {
  const ExprPtr bare = without_conversions(expr);
  if (bare->kind != ExprKind::kUnary || bare->text != "-") return integer_value(bare, value);
  const bool is_known = integer_value(bare->operands[0], value);
  value = -value;
  return is_known;
}

bool is_enumerator(const ExprPtr& expr, const std::string& name) {
  return expr->kind == ExprKind::kLiteral && expr->type->is_enumeration &&
         (expr->text == name || expr->text.ends_with("::" + name));
}

SourceLocation place_of(const Statement& statement) {
  if (statement.origin && statement.origin->where != 0) return statement.origin->where;
  return statement.value ? statement.value->where : 0;
}

ExprPtr own_call(const Statement& statement) {
  const bool is_declared = statement.kind == StatementKind::kDeclare && statement.op != "&" &&
                           !statement.variable->is_static && !statement.variable->is_reference;
  const bool is_assigned = statement.kind == StatementKind::kAssign && statement.op == "=";
  if (!is_declared && !is_assigned && statement.kind != StatementKind::kReturn) return nullptr;
  const ExprPtr to = destination(statement);
  return statement.value && is_call(statement.value) && (!to || to->type == statement.value->type)
             ? statement.value
             : nullptr;
}

void count_mentions(const Statement& statement, Mentions& mentions) {
  for_each_node(statement, [&](const ExprPtr& node) {
    if (node->variable != nullptr) ++mentions[node->variable];
  });
}

Mentions count_mentions(const Block& block) {
  Mentions mentions;
  for (const Statement& statement : block) count_mentions(statement, mentions);
  return mentions;
}

std::set<const Variable*> find_exposed(const Block& body) {
  std::set<const Variable*> exposed;
  const auto note = [&](const ExprPtr& expr) {
    if (expr && expr->kind == ExprKind::kAddressOf) exposed.insert(root_variable(expr->operands[0]));
  };
  for_each_statement(body, [&](const Statement& statement) {
    if (statement.op == "&") exposed.insert(root_variable(statement.value));
    for (const ExprPtr& expr : {statement.target, statement.value}) {
      note(expr);
      for_each_node(expr, [&](const ExprPtr& node) {
        for (std::size_t i = 0; i < node->operands.size(); ++i) {
          if (!is_only_read(*node, i)) note(node->operands[i]);
        }
      });
    }
  });
  return exposed;
}

bool leaves_alone(const Statement& statement, const Mentions& read,
                  const std::set<const Variable*>& exposed) {
  const auto is_unrelated = [&](const ExprPtr& place) {
    const Variable* root = root_variable(place);
    return root != nullptr && root->storage == Storage::kLocal && !root->is_static &&
           !exposed.contains(root) && !read.contains(root);
  };
  const bool is_declared =
      statement.kind == StatementKind::kDeclare && !statement.variable->type->has_destructor;
  if (!is_declared && !(statement.kind == StatementKind::kAssign && is_unrelated(statement.target)))
    return false;
  return !any_node(statement.value, [&](const ExprPtr& node) {
    if (node->kind == ExprKind::kMove) return !is_unrelated(node->operands[0]);
    return is_call(node) && (node->callee == nullptr || !only_reads(*node->callee));
  });
}

Block copy_of(Module& module, const Block& body, std::map<const Variable*, ExprPtr>& replaced) {
  Block copy = body;
  for_each_block(copy, [&](Block& block) {
    for (Statement& statement : block) {
      if (statement.variable == nullptr) continue;
      const Variable* own = module.add(*statement.variable);
      replaced[statement.variable] = use(own);
      statement.variable = own;
    }
  });
  rewrite(copy, [&](const ExprPtr& node) {
    const auto found = replaced.find(node->variable);
    return found != replaced.end() ? found->second : nullptr;
  });
  return copy;
}

Function* copy_of(Module& module, const Function& function, const std::string& name) {
  Function* copy = module.add(function);
  copy->name = module.claim_name(name);
  copy->scope = module.home;
  copy->is_generated = true;
  std::map<const Variable*, ExprPtr> replaced;
  for (const Variable*& parameter : copy->parameters) {
    const Variable* own = module.add(*parameter);
    replaced[parameter] = use(own);
    parameter = own;
  }
  copy->body = copy_of(module, function.body, replaced);
  return copy;
}

const Type* Library::opaque(const std::string& spelling) {
  const Type*& known = types_[spelling];
  if (known == nullptr) {
    known = module_.add(Type{
        .spelling = spelling, .global_spelling = spelling, .name = spelling.substr(spelling.rfind(':') + 1)});
  }
  return known;
}

// The model's own, if it has one, so that a value's Spec is saved once for all rules.
const Type* Library::spec() {
  if (types_.contains("ad::Spec")) return types_["ad::Spec"];
  for (const Function& function : module_.functions()) {
    for (const Rule& rule : function.backward_rules) {
      for (const Rule::Binding& binding : rule.bindings) {
        if (binding.converted != nullptr && binding.converted->global_spelling.ends_with("ad::Spec"))
          return types_["ad::Spec"] = binding.converted;
      }
    }
  }
  return opaque("ad::Spec");
}

const Type* Library::array(const Type* element, std::size_t length) {
  const auto spelled = [&](bool is_global) {
    return concat("std::array<", spell(element, is_global), ", ", std::to_string(length), '>');
  };
  const Type*& known = types_[spelled(false)];
  if (known == nullptr) {
    known = module_.add(Type{.kind = TypeKind::kArray,
                             .spelling = spelled(false),
                             .global_spelling = spelled(true),
                             .name = "array",
                             .wrapper = "std::array",
                             .element = element,
                             .length = length,
                             .bytes = length * element->bytes,
                             .is_trivial = element->is_trivial});
  }
  return known;
}

const Type* Library::saved(const std::string& spelling, const Type* tensor) {
  const Type*& known = types_[spelling];
  if (known != nullptr) return known;
  Type* type = module_.add(Type{.kind = TypeKind::kRecord,
                                .spelling = spelling,
                                .global_spelling = "::" + spelling,
                                .name = spelling.substr(spelling.rfind(':') + 1),
                                .is_trivial = false});
  module_.add_field(*type, {.name = "tensors", .type = tensor});
  return known = type;
}

const Variable* Library::tensor_parameter(const std::string& name, const Type* tensor) {
  return module_.reference(name, tensor, true, Storage::kParameter);
}

Function* Library::with_rule(const std::string& spelling, std::vector<const Variable*> parameters,
                             const Type* result, const std::string& rule_spelling,
                             const std::vector<std::string>& rule) {
  using Role = Rule::Role;
  const auto position = [&](const std::string& name) -> std::size_t {
    return std::ranges::find(parameters, name, &Variable::name) - parameters.begin();
  };
  Rule backward{.spelling = rule_spelling};
  for (const std::string& word : rule) {
    Rule::Binding binding{.parameter = position(word)};
    if (word.starts_with("spec:")) {
      binding = {.parameter = position(word.substr(word.find(':') + 1)), .converted = spec()};
    } else if (word == "result" || word == "saved" || word == "d_result") {
      binding.role = word == "result" ? Role::kResult : word == "saved" ? Role::kSaved : Role::kSeed;
    } else if (binding.parameter == parameters.size()) {
      binding = {.role = Role::kAdjoint, .parameter = position(word.substr(2)), .is_optional = true};
    }
    backward.bindings.push_back(binding);
  }
  return module_.add(Function{.name = spelling.substr(spelling.rfind(':') + 1),
                              .display = '\'' + spelling + '\'',
                              .scope = "ad::fused",
                              .parameters = std::move(parameters),
                              .result = result,
                              .backward_rules = {std::move(backward)},
                              .is_pure = true});
}

ExprPtr Library::call(const Function* function, const std::vector<ExprPtr>& arguments, SourceLocation where) {
  std::vector<ExprPtr> operands;
  operands.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i)
    operands.push_back(function->parameters[i]->is_reference ? address_of(arguments[i]) : arguments[i]);
  std::size_t written = arguments.size();
  while (function->kernel == nullptr && is_empty_tensor(arguments[written - 1])) --written;
  const std::string spelling = function->display.substr(1, function->display.size() - 2);
  return make({.kind = ExprKind::kCall,
               .type = function->result,
               .operands = std::move(operands),
               .text = call_pattern(spelling, *function, 0, written),
               .callee = function,
               .where = where});
}

}  // namespace adtool::optimize
