// Finds the functions marked AD_RULE, and binds their parameters to those of the functions that they derive.
#include "frontend/marks.h"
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

// `sin` for `sinf` and `__builtin_sinl`.
std::vector<std::string> math_names(llvm::StringRef name) {
  name.consume_front("__builtin_");
  if (name.ends_with("f") || name.ends_with("l")) return {name.str(), name.drop_back().str()};
  return {name.str()};
}

bool is_builtin_formula(const FunctionDecl* rule) {
  return in_system_header(rule) && rule->hasBody() &&
         llvm::all_of(rule->parameters(), [](auto* p) { return bare(p->getType())->isArithmeticType(); });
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
    if (in_system_header(rule) || name.starts_with("operator")) return;

    // A rule that fits nothing would be ignored, and its function differentiated some other way.
    const std::vector<const NamedDecl*> overloads = spelling.lookup(rule->getDeclContext(), *target);
    if (llvm::any_of(overloads,
                     [&](auto* o) { return o->getAsFunction() && fit(rule, o->getAsFunction()); })) {
      return;
    }
    const ir::SourceLocation where = encode(rule->getLocation());
    if (overloads.empty()) {
      module.refuse({where, "AD_RULE names '" + *target + "', which is not declared", {}});
    } else {
      module.refuse({where,
                     "the parameters of this rule do not fit '" + *target + "'",
                     {{where,
                       "a rule takes parameters of its function by their names, then 'result' or 'saved' if "
                       "it reads them, 'd_result', and a reference 'd_NAME' for each adjoint"}}});
    }
  });
}

bool Unit::names(const RuleDeclaration& rule, const FunctionDecl* target) {
  const NamedDecl* wanted = target->getPrimaryTemplate();
  if (wanted == nullptr) wanted = target;
  const auto found = spelling.lookup(rule.decl->getDeclContext(), rule.qualifier, target->getDeclName());
  const bool is_hidden_friend =
      target->getFriendObjectKind() != Decl::FOK_None && namespace_of(target) == namespace_of(rule.decl);
  return is_hidden_friend ||
         llvm::any_of(found, [&](auto* decl) { return declaresSameEntity(decl, wanted); });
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
  const auto is_ours = [](const auto& rule) { return in_system_header(rule.first); };
  if (!llvm::all_of(fitting, is_ours)) std::erase_if(fitting, is_ours);

  for (auto& [source, rule] : fitting) {
    // The runtime's rules are found through their Tensor arguments, like its operators.
    const bool is_found_by_arguments = in_namespace(source, "ad") &&
                                       spelling.is_unclaimed(source->getDeclName()) &&
                                       spelling.is_unclaimed(decl->getDeclName()) && !is_math;
    rule.spelling = is_found_by_arguments ? name_of(source) : spelling.name(source);
    module.taken_names.insert(rule.spelling);
    if (is_builtin_formula(source)) {
      ir::Function*& formula = functions_[source->getCanonicalDecl()];
      if (formula == nullptr) put_off_.emplace_back(formula = declare(source), source);
      rule.formula = formula;
    }
    const bool is_tangent = llvm::StringRef(name_of(source)).ends_with("_jvp");
    if ((is_tangent || !in_system_header(source)) && !source->isTemplated())
      rule.function = this->function(source);
    const bool has_saved = llvm::any_of(rule.bindings, [](auto& b) { return b.role == Role::kSaved; });
    const bool has_adjoint = llvm::any_of(rule.bindings, [](auto& b) { return b.role == Role::kAdjoint; });
    if (is_tangent) {
      function.tangent_rules.push_back(rule);
    } else if (has_saved && !has_adjoint) {
      function.forward_rule = rule;
    } else {
      function.backward_rules.push_back(rule);
    }
  }
}

}  // namespace adtool::frontend
