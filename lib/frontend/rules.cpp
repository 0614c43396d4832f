// Finds the functions marked AD_RULE, and binds their parameters to those of the functions that they derive.
#include "frontend/marks.h"
#include "frontend/models.h"
#include "frontend/rule_lookup.h"
#include "frontend/unit.h"

namespace adtool::frontend {

using namespace clang;
using Role = ir::Rule::Role;

namespace {

struct Operand {
  std::string name;
  QualType type;
};

std::vector<Operand> operands_of(const FunctionDecl* function) {
  std::vector<Operand> operands;
  if (const auto* method = dyn_cast<CXXMethodDecl>(function); method != nullptr && method->isInstance()) {
    operands.push_back({"self", type_of(method->getParent())});
  }
  for (const ParmVarDecl* parameter : function->parameters()) {
    operands.push_back({name_of(parameter), parameter->getType()});
  }
  return operands;
}

QualType bare(QualType type) {
  return type.getNonReferenceType().getCanonicalType().getUnqualifiedType();
}

bool is_reserved(const std::string& name) {
  return name == "result" || name == "saved" || name.starts_with("d_");
}

bool same_or_generic(QualType a, QualType b) {
  if (a->isDependentType() || b->isDependentType()) return true;
  if (bare(a)->isPointerType() && bare(b)->isPointerType()) {
    return same_or_generic(bare(a)->getPointeeType(), bare(b)->getPointeeType());
  }
  const bool are_spans = library_class(a) == "span" && library_class(b) == "span";
  return are_spans ? same_or_generic(type_argument(a), type_argument(b)) : bare(a) == bare(b);
}

bool converts(QualType from, QualType to) {
  const CXXRecordDecl* record = bare(to)->getAsCXXRecordDecl();
  return record != nullptr && record->hasDefinition() &&
         llvm::any_of(record->ctors(), [&](const CXXConstructorDecl* constructor) {
           return constructor->getNumParams() == 1 && !constructor->isExplicit() &&
                  bare(constructor->getParamDecl(0)->getType()) == bare(from);
         });
}

// `sin` for `sinf`, `__builtin_sinl` and `__sinf`; `sqrt` for `__fsqrt_rn`.
std::vector<std::string> math_names(llvm::StringRef name) {
  name.consume_front("__builtin_");
  const bool is_intrinsic = name.consume_front("__");
  if (name == "fdividef" || name == "fdivide") return {"divide"};
  if (is_intrinsic && llvm::is_contained({"_rn", "_rz", "_ru", "_rd"}, name.take_back(3))) {
    name = name.drop_back(3);
    return {name.starts_with("fma") ? "fma" : name.ends_with("div") ? "divide" : name.drop_front().str()};
  }
  if (name.ends_with("f") || name.ends_with("l")) return {name.str(), name.drop_back().str()};
  return {name.str()};
}

bool is_builtin_formula(const FunctionDecl* rule) {
  return in_system_header(rule) && rule->hasBody() &&
         llvm::all_of(rule->parameters(), [](auto* p) { return bare(p->getType())->isArithmeticType(); });
}

std::ptrdiff_t count(const ir::Rule& rule, Role role) {
  return std::ranges::count(rule.bindings, role, &ir::Rule::Binding::role);
}

// How many parameters of the function the rule takes neither as a value nor as an adjoint.
std::size_t count_unmentioned(const ir::Rule& rule, const FunctionDecl* target) {
  std::set<std::size_t> mentioned;
  for (const ir::Rule::Binding& binding : rule.bindings) {
    if (binding.role == Role::kArgument || binding.role == Role::kAdjoint)
      mentioned.insert(binding.parameter);
  }
  return operands_of(target).size() - mentioned.size();
}

bool is_tangent_rule(const FunctionDecl* rule) {
  return llvm::StringRef(name_of(rule)).ends_with("_jvp");
}

// The arguments with which generated code calls a rule that is a template.
std::vector<QualType> argument_types(const ir::Rule& rule, const FunctionDecl* source,
                                     const FunctionDecl* target) {
  ASTContext& ast = target->getASTContext();
  const std::vector<Operand> operands = operands_of(target);
  std::vector<QualType> types;
  for (const ir::Rule::Binding& binding : rule.bindings) {
    QualType type = target->getReturnType();
    if (binding.role == Role::kSaved) type = source->getParamDecl(types.size())->getType();
    if (binding.role == Role::kArgument || binding.role == Role::kAdjoint)
      type = operands[binding.parameter].type;
    type = bare(type);
    if (binding.role == Role::kAdjoint && type->isPointerType() && !is_tangent_rule(source))
      type = ast.getPointerType(type->getPointeeType().getUnqualifiedType());
    types.push_back(type);
  }
  return types;
}

}  // namespace

void Unit::collect_rules() {
  for_each_declaration(ast.getTranslationUnitDecl(), [&](const Decl* decl) {
    const auto* rule = dyn_cast<FunctionDecl>(decl);
    if (rule == nullptr || rule != rule->getMostRecentDecl()) return;
    const std::optional<std::string> target = mark_argument(rule, "ad.rule");
    if (!target) return;
    const std::size_t split = target->rfind("::");
    const std::size_t start = split == std::string::npos ? 0 : split + 2;
    const std::string name = target->substr(start);
    rules_.emplace(name, RuleDeclaration{rule, target->substr(0, start)});
    if (in_system_header(rule)) return;

    // A rule that fits nothing would be ignored, and its function differentiated some other way.
    const std::vector<const FunctionDecl*> overloads =
        find_overloads(*this, rule, target->substr(0, start), name);
    const auto refuse = [&](const std::string& text, const std::string& advice) {
      const ir::SourceLocation where = encode(rule->getLocation());
      module.refuse({where, text, {{where, advice}}});
    };
    std::map<std::size_t, std::set<std::set<std::string>>>
        fitting;  // parameter names, by how many it leaves out
    for (const FunctionDecl* overload : overloads) {
      const std::optional<ir::Rule> bound = fit(rule, overload);
      if (!bound) continue;
      std::set<std::string> names;
      for (const Operand& operand : operands_of(overload)) names.insert(operand.name);
      fitting[count_unmentioned(*bound, overload)].insert(std::move(names));
    }
    if (overloads.empty()) {
      refuse("AD_RULE names '" + *target + "', which is not declared",
             "name the function as it is seen from the rule, without template arguments");
    } else if (fitting.empty()) {
      refuse("the parameters of this rule do not fit '" + *target + "'",
             "a rule takes parameters of its function by their names, then 'result' or 'saved' if it reads "
             "them, 'd_result', and a reference 'd_NAME' for each adjoint");
    } else if (fitting.begin()->first > 0 && fitting.begin()->second.size() > 1) {
      refuse("this rule fits several overloads of '" + *target + "'",
             "list all the parameters of the one that it is for");
    }
  });
}

// Of the overloads that a user's rule fits, it is for those of which it leaves out the fewest parameters.
bool Unit::names(const RuleDeclaration& rule, const FunctionDecl* target) {
  const std::vector<const FunctionDecl*> overloads =
      find_overloads(*this, rule.decl, rule.qualifier, name_of(target));
  if (llvm::none_of(overloads, [&](auto* overload) { return is_or_instantiates(target, overload); }))
    return false;
  const std::optional<ir::Rule> own = fit(rule.decl, target);
  return !own || in_system_header(rule.decl) || llvm::none_of(overloads, [&](const FunctionDecl* overload) {
    const bool is_generic = overload->isTemplated() &&
                            (!target->isTemplateInstantiation() || is_or_instantiates(target, overload));
    const std::optional<ir::Rule> other = is_generic ? std::nullopt : fit(rule.decl, overload);
    return other && count_unmentioned(*other, overload) < count_unmentioned(*own, target);
  });
}

std::optional<ir::Rule> Unit::fit(const FunctionDecl* rule, const FunctionDecl* target) {
  std::vector<Operand> operands = operands_of(target);
  const auto position = [&](const std::string& name) -> std::size_t {
    return llvm::find_if(operands, [&](const Operand& o) { return o.name == name; }) - operands.begin();
  };
  // Other people's functions have names of their own, or none: a rule then lists them all, in order.
  std::vector<std::string> read;
  for (const ParmVarDecl* parameter : rule->parameters()) {
    const std::string name = name_of(parameter);
    if (position(name) < operands.size() || !is_reserved(name)) read.push_back(name);
  }
  const bool is_runtime = in_system_header(rule) && !is_math_function(target);
  if (read.size() == operands.size() && !is_runtime &&
      llvm::any_of(read, [&](auto& name) { return name.empty() || position(name) == operands.size(); })) {
    for (std::size_t i = 0; i < read.size(); ++i) operands[i].name = read[i];
  }

  const bool is_formula = is_builtin_formula(rule);
  ir::Rule bound{.spelling = ""};
  std::size_t unnamed = 0;
  for (const ParmVarDecl* parameter : rule->parameters()) {
    const std::string name = name_of(parameter);
    const QualType taken = parameter->getType();
    ir::Rule::Binding binding{.parameter = position(name)};
    if (name.empty()) {
      while (unnamed < operands.size() && !operands[unnamed].name.empty()) ++unnamed;
      binding.parameter = unnamed++;
    }
    const bool is_argument = binding.parameter < operands.size();
    if (is_argument || name == "result") {
      binding.role = is_argument ? Role::kArgument : Role::kResult;
      const QualType given = is_argument ? operands[binding.parameter].type : target->getReturnType();
      const bool are_numbers = bare(given)->isArithmeticType() && bare(taken)->isArithmeticType();
      if (!are_numbers && !same_or_generic(given, taken)) {
        if (!converts(given, taken)) return std::nullopt;
        binding.converted = type(bare(taken));
      }
      const FunctionDecl* definition = rule->getDefinition();
      binding.is_unread =
          definition != nullptr && !definition->getParamDecl(bound.bindings.size())->isReferenced();
    } else if (name == "d_result") {
      binding.role = Role::kSeed;
    } else if (name == "saved") {
      binding.role = Role::kSaved;
      if (!taken->isDependentType()) bound.saved = type(bare(taken));
    } else if (name.starts_with("d_") && position(name.substr(2)) < operands.size()) {
      binding.role = Role::kAdjoint;
      binding.parameter = position(name.substr(2));
      const QualType primal = operands[binding.parameter].type;
      binding.is_optional = !same_or_generic(primal, taken) && converts(primal, taken);
      if (!is_formula && !binding.is_optional && !same_or_generic(primal, taken)) return std::nullopt;
    } else {
      return std::nullopt;
    }
    bound.bindings.push_back(binding);
  }
  return bound;
}

void Unit::attach_rules(ir::Function& function, const FunctionDecl* decl) {
  const bool is_math = is_math_function(decl);
  std::vector<std::pair<const FunctionDecl*, ir::Rule>> fitting;
  for (const std::string& name : is_math ? math_names(name_of(decl)) : std::vector{name_of(decl)}) {
    for (const auto& [key, rule] : llvm::make_range(rules_.equal_range(name))) {
      if (is_builtin_formula(rule.decl) ? !is_math : !names(rule, decl)) continue;
      if (std::optional<ir::Rule> bound = fit(rule.decl, decl)) fitting.emplace_back(rule.decl, *bound);
    }
    if (!fitting.empty()) break;
  }
  // A user's backward rule changes what the derivative is, so that our tangent rule no longer agrees with it.
  const auto is_users = [](const auto& rule) { return !in_system_header(rule.first); };
  const bool has_users = llvm::any_of(fitting, is_users);
  const bool replaces_all = is_math || llvm::any_of(fitting, [&](auto& rule) {
                              return is_users(rule) && !is_tangent_rule(rule.first);
                            });
  std::erase_if(fitting, [&](const auto& rule) {
    return has_users && !is_users(rule) && (replaces_all || is_tangent_rule(rule.first));
  });
  if (has_users) function.is_constant = false;

  // Bodies are put off because they may call the function, which is not described yet.
  const auto lower_later = [&](const FunctionDecl* source, bool has_rules) -> const ir::Function* {
    const FunctionDecl* definition = source->getDefinition();
    if (definition == nullptr || functions_.contains(source->getCanonicalDecl()))
      return this->function(source);
    ir::Function* later = functions_[source->getCanonicalDecl()] = declare(definition);
    if (is_model(source)) {
      later->is_generated = true;
      later->name = module.claim_name(later->name);
      later->scope = module.home;
    }
    put_off_.emplace_back(later, definition);
    if (has_rules) attach_rules(*later, source);
    return later;
  };
  for (auto& [source, rule] : fitting) {
    // The runtime's rules are found through their Tensor arguments, like its operators.
    const bool is_found_by_arguments = in_namespace(source, "ad") &&
                                       spelling.is_unclaimed(source->getDeclName()) &&
                                       spelling.is_unclaimed(decl->getDeclName()) && !is_math;
    rule.spelling = is_found_by_arguments ? name_of(source) : spelling.name(source);
    if (!is_model(source)) module.taken_names.insert(rule.spelling);
    const bool is_tangent = is_tangent_rule(source);
    if (is_builtin_formula(source)) {
      rule.formula = lower_later(source, false);
    } else if (is_tangent || !in_system_header(source) || name_of(decl) == "on_backward") {
      const RuleInstance instance =
          source->isTemplated() ? instantiate_rule(sema, source, decl, argument_types(rule, source, decl))
                                : RuleInstance{source};
      if (instance.decl != nullptr) rule.function = lower_later(instance.decl, true);
      if (instance.needs_arguments)
        rule.spelling += spelling.arguments(instance.decl->getTemplateSpecializationArgs()->asArray());
      for (std::size_t i = 0; instance.decl != nullptr && i < rule.bindings.size(); ++i) {
        if (rule.bindings[i].role == Role::kSaved)
          rule.saved = type(bare(instance.decl->getParamDecl(i)->getType()));
      }
    }
    if (is_tangent) {
      function.tangent_rules.push_back(rule);
    } else if (count(rule, Role::kSaved) > 0 && count(rule, Role::kAdjoint) == 0) {
      function.forward_rule = rule;
    } else {
      function.backward_rules.push_back(rule);
    }
  }
}

}  // namespace adtool::frontend
