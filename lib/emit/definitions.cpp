#include "emit/definitions.h"

#include <algorithm>
#include <cctype>
#include <functional>

#include "adtool/ir/text.h"

namespace adtool::emit {

using namespace ir;

TypeDefinitions::TypeDefinitions(const Output& output, PrivateFields& private_fields)
    : output_(output), private_fields_(private_fields) {
  for (const Function* function : output.functions) {
    for (const Variable* parameter : function->parameters)
      define(parameter->is_reference ? parameter->type->element : parameter->type);
    for_each_statement(function->body, [&](const Statement& statement) {
      if (statement.variable != nullptr) define(statement.variable->type);
    });
    for (const Statement& statement : function->body) {
      for_each_node(statement, [&](const ExprPtr& node) { define(node->type); });
    }
  }
  for (const Variable* global : output.globals) define(global->type);
  for (const Type* walked : output.walked) define(walked);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows meanwhile
  for (std::size_t i = 0; i < mentioned_.size(); ++i) define(mentioned_[i]);
}

// A pointee only has to be declared, which is what lets a struct lead back to itself.
void TypeDefinitions::mention(const Type* type) {
  while (type->element != nullptr) type = type->element;
  if (finished_.contains(type) || !declared_.insert(type).second) return;
  if (type->is_generated && type->definition.empty()) declarations_ += "struct " + type->spelling + ";\n";
  mentioned_.push_back(type);
}

std::string TypeDefinitions::closure_members(const Type* closure) {
  std::string declarations;
  for (const Function* function : closure->call_operators) {
    if (std::ranges::find(output_.call_operators, function) == output_.call_operators.end()) continue;
    std::string parameters;
    std::string arguments;
    for (std::size_t i = 1; i < function->parameters.size(); ++i) {
      const Variable& parameter = *function->parameters[i];
      const std::string name = "argument_" + std::to_string(i);
      parameters += (i > 1 ? ", " : "") +
                    (parameter.is_reference ? declarator(parameter.type->element,
                                                         (parameter.is_rvalue_reference ? "&&" : "&") + name,
                                                         parameter.type->const_element)
                                            : declarator(parameter.type, name));
      arguments +=
          ", " +
          (parameter.is_rvalue_reference || !parameter.type->is_trivial ? "std::move(" + name + ')' : name);
    }
    const std::string result = function->returns_reference ? declarator(function->result->element, "&",
                                                                        function->result->const_element)
                                                           : spell(function->result);
    const std::string signature =
        "operator()(" + parameters + ')' + (function->parameters[0]->type->const_element ? " const" : "");
    declarations += concat(result, ' ', signature, ";\n");
    members_ += concat("inline ", result, ' ', closure->spelling, "::", signature, " { return ",
                       function->name, "(*this", arguments, "); }\n\n");
    if (!closure->fields.empty() || closure->call_operators.size() > 1) continue;
    declarations += concat("static ", result, " invoke(", parameters, ") { return ", closure->spelling, "{}(",
                           arguments.empty() ? "" : arguments.substr(2), "); }\n",
                           "operator decltype(&invoke)() const { return &invoke; }\n");
  }
  return declarations;
}

void TypeDefinitions::define(const Type* type) {
  if (holders_ > 0 && type->is_in_source) stand_alone_ = false;
  if (finished_.contains(type)) return;
  if (!started_.insert(type).second) return mention(type);
  holders_ += type->is_generated ? 1 : 0;
  for (const Type* base : type->bases) define(base);
  if (type->element != nullptr && is_pointer(type) && holders_ > 0) {
    mention(type);
  } else if (type->element != nullptr) {
    define(type->element);
  }
  for (const Field* field : type->fields) define(field->type);
  holders_ -= type->is_generated ? 1 : 0;
  finished_.insert(type);
  if (!type->is_generated) return;
  if (!type->definition.empty()) {
    definitions_ += '\n' + type->definition + ";\n";
    std::erase(definitions_, '\r');
    return;
  }
  const Names none;
  ExprPrinter exprs(none, private_fields_);
  std::string text = "\nstruct " + type->spelling;
  for (const Type* base : type->bases) text += (base == type->bases.front() ? " : " : ", ") + base->spelling;
  text += " {\n";
  for (const Field* field : type->fields) {
    if (field->owner != type) continue;
    const ExprPtr& start = field->initializer;
    const bool is_built = start && start->kind == ExprKind::kConstruct;
    const bool is_default = is_built && (is_vector(start->type) || is_handle(start->type));
    text += declarator(field->type, field->name) +
            (!start || is_default ? "" : " = " + (is_built ? exprs.arguments(start) : exprs.value(start))) +
            ";\n";
  }
  definitions_ += text + closure_members(type) + "};\n";
}

std::string identifier_from(const std::string& text) {
  std::string name;
  for (const unsigned char c : text) {
    if (std::isalnum(c) != 0) {
      name += static_cast<char>(c);
    } else if (c >= 0x80) {
      name += std::to_string(c);
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  return name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ? "model_" + name : name;
}

std::string fields_of(const Type* type, PrivateFields& private_fields) {
  std::string lists;
  for (const bool is_constant : {false, true}) {
    std::string visits;
    for (const Field* field : type->fields) {
      if ((field->is_constant || !holds_reals(field->type)) != is_constant || !holds_any_reals(field->type) ||
          field->type->kind == TypeKind::kOpaque)
        continue;
      const bool is_hidden = std::ranges::count(type->fields, field->name, &Field::name) > 1;
      const std::string plain = "s." + (is_hidden ? field->owner->global_spelling + "::" : "") + field->name;
      visits +=
          "visit(" + string_literal(field->stored_name.empty() ? field->name : field->stored_name) + ", " +
          (field->is_private ? "ad::field<" + private_fields.key(field)->global_spelling + ">(s)" : plain) +
          "...);\n";
    }
    if (visits.empty() && is_constant) continue;
    lists += std::string("static void ") + (is_constant ? "constants" : "parameters") +
             (visits.empty() ? "(auto&&, auto&...) {" : "(auto&& visit, auto&... s) {\n") + visits + "}\n";
  }
  const std::string guard = "AD_FIELDS_OF_" + identifier_from(type->global_spelling);
  return "\n#ifndef " + guard + "\n#define " + guard + "\ntemplate <>\nstruct ad::Fields<" +
         type->global_spelling + "> {\n" + lists + "};\n#endif\n";
}

std::string settings_of(const Type* type) {
  const std::function<std::string(const Type*, const std::string&)> visits = [&](const Type* record,
                                                                                 const std::string& prefix) {
    std::string text;
    for (const Field* field : record->fields) {
      if (field->is_private || field->is_read_only || !field->access.empty() ||
          holds_any_reals(field->type) || std::ranges::count(record->fields, field->name, &Field::name) > 1)
        continue;
      const std::string path = prefix + field->name;
      const Type* number = is_sequence(field->type) ? field->type->element : field->type;
      if (is_discrete(number)) text += concat("    visit(\"", path, "\", s.", path, ");\n");
      if (is_record(field->type)) text += visits(field->type, path + '.');
    }
    return text;
  };
  const std::string all = visits(type, "");
  return all.empty() ? ""
                     : concat("template <>\nstruct ad::detail::Settings<", type->global_spelling,
                              "> {\n  static void walk(auto&& visit, auto& s) {\n", all, "  }\n};\n");
}

}  // namespace adtool::emit
