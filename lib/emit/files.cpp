#include "adtool/emit/files.h"

#include <algorithm>
#include <utility>

#include "emit/definitions.h"
#include "emit/kernels.h"

namespace adtool::emit {

using namespace ir;

namespace {

// Collects text, and opens and closes namespaces between its pieces.
class Scoped {
 public:
  void add(const std::string& scope, bool is_local, const std::string& piece) {
    if (piece.empty()) return;
    if (is_local_ && (!is_local || scope != scope_)) text_ += "\n}  // namespace\n";
    if (scope != scope_ && !scope_.empty()) text_ += "\n}  // namespace " + scope_ + '\n';
    if (scope != scope_ && !scope.empty()) text_ += "\nnamespace " + scope + " {\n";
    if (is_local && (!is_local_ || scope != scope_)) text_ += "\nnamespace {\n";
    scope_ = scope;
    is_local_ = is_local;
    text_ += piece;
  }

  std::string finish() {
    add("", false, "\n");
    return text_;
  }

 private:
  std::string text_, scope_;
  bool is_local_ = false;
};

std::set<const Function*> called_before_defined(const Output& output) {
  std::set<const Function*> defined;
  std::set<const Function*> early;
  for (const Function* function : output.functions) {
    defined.insert(function);
    for (const Statement& statement : function->body) {
      for_each_node(statement, [&](const ExprPtr& node) {
        if (node->callee != nullptr && node->callee->is_generated && !defined.contains(node->callee))
          early.insert(node->callee);
      });
    }
  }
  return early;
}

std::string exposures(const PrivateFields& private_fields) {
  std::string text;
  for (const auto& [field, key] : private_fields.all()) {
    text += "template struct ad::Expose<" + key->global_spelling + ", &" + field->owner->global_spelling +
            "::" + field->name + ">;\n";
  }
  return text.empty() ? text : '\n' + text;
}

std::string walks(const Module& module, const Output& output, PrivateFields& private_fields) {
  Scoped text;
  for (const auto& [field, key] : private_fields.all())
    text.add(module.home, false, "struct " + key->spelling + ";\n");
  text.add("", false, exposures(private_fields));
  for (const Type* walked : output.walked) {
    if (!walked->is_generated) text.add("", false, fields_of(walked, private_fields));
  }
  return text.finish();
}

std::string may_go_unused(const std::string& lines) {
  return "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-function\"\n"
         "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n" +
         lines + "#pragma GCC diagnostic pop\n";
}

}  // namespace

Files emit(Module& module, const Output& output, const FileNames& names, bool marks_lines) {
  PrivateFields private_fields(module);
  std::vector<PrintedFunction> printed;
  printed.reserve(output.functions.size());
  for (const Function* function : output.functions)
    printed.push_back(print(*function, private_fields, marks_lines));
  const TypeDefinitions types(output, private_fields);
  const bool is_header = !names.include.empty();
  Files files;
  std::string public_fields;
  for (const Type* walked : output.walked) {
    (is_header || !(walked->is_in_source || walked->is_generated) ? public_fields : files.private_fields) +=
        fields_of(walked, private_fields);
    if (!walked->is_generated) files.settings += settings_of(walked);
  }
  files.walks = walks(module, output, private_fields);
  files.exports_passes = is_header || (types.stand_alone() && private_fields.all().empty());

  // Another model's output may use the same names for its own structs.
  const std::string inner = identifier_from(names.header.substr(0, names.header.rfind('.')));
  std::string structs = types.structs();
  for (const auto& [field, key] : private_fields.all()) structs += "struct " + key->spelling + ";\n";
  structs = "\ninline namespace " + inner + " {\n" + structs + "\n}  // namespace " + inner + '\n';
  Scoped header;
  Scoped source;
  (files.exports_passes ? header : source).add("", false, module.type_aliases);
  (files.exports_passes ? header : source).add(module.home, false, structs);
  (files.exports_passes ? header : source).add("", false, exposures(private_fields));
  source.add("", false, files.private_fields);
  std::set<std::pair<std::string, std::string>> aliased;
  for (const Output::Interface& interface : output.interfaces) {
    const std::string& scope = interface.entry->function->scope;
    const std::string name = camel_case(interface.entry->name) + "Saved";
    if (files.exports_passes && scope != module.home && aliased.emplace(scope, name).second) {
      header.add(scope, false, "using " + name + " = " + interface.saved->global_spelling + ";\n");
    }
  }

  // Each file that includes such a model has its own variables, and so needs its own derivatives.
  const bool is_per_file = is_header && module.has_file_state;
  Scoped& code = is_per_file ? header : source;
  for (const Variable* global : output.globals)
    code.add(module.home, true, "thread_local " + declarator(global->type, global->name) + ";\n");
  source.add(module.home, true, kernel_launches(output, private_fields));
  const std::set<const Function*> early = called_before_defined(output);
  for (std::size_t i = 0; i < printed.size(); ++i) {
    const Function& function = *output.functions[i];
    const bool is_declared =
        function.is_exported && (files.exports_passes || !(function.is_derived || function.is_inline));
    const bool is_local = !function.is_exported || is_per_file;
    if (is_declared && !is_per_file)
      header.add(
          function.scope, false,
          function.is_inline ? "inline " + printed[i].definition : '\n' + printed[i].declaration + ";\n");
    if ((!is_declared || is_per_file) && early.contains(&function))
      code.add(function.scope, is_local, printed[i].declaration + ";\n");
  }
  if (is_per_file) header.add("", false, std::exchange(public_fields, ""));
  for (std::size_t i = 0; i < printed.size(); ++i) {
    const Function& function = *output.functions[i];
    if (is_per_file) {
      header.add(function.scope, true, "\n[[maybe_unused]] " + printed[i].definition);
    } else if (!function.is_inline) {
      source.add(function.scope, !function.is_exported, '\n' + printed[i].definition);
    }
  }
  code.add(module.home, false, types.members().empty() ? "" : '\n' + types.members());
  header.add("", false, public_fields);

  std::string model = names.model;
  std::ranges::replace_if(model, [](unsigned char c) { return c < ' ' || c == '\\'; }, '?');
  const std::string opening = "// The derivatives of " + model + ", written by adtool.\n";
  const std::string include = "#include " + names.include + '\n';
  const std::string own_header = "#include \"" + names.header + "\"\n";
  const std::string copy = may_go_unused(module.copied_declarations + '\n');
  files.header = opening + "#pragma once\n\n#include <ad/core.h>\n" +
                 (output.is_cuda ? "#include <ad/cuda/buffer.h>\n" : "") +
                 (output.calls_fused ? "#include <ad/fused.h>\n\n" : "\n");
  if (!is_header) {
    for (const std::string& each : module.includes) files.header += "#include " + each + '\n';
    files.header += '\n' + module.forward_declarations;
    files.source = opening + own_header + "\n// " + model +
                   " is compiled on its own. These are its declarations.\n" + copy;
  } else if (module.copied_declarations.empty()) {
    files.header += include;
    files.source = opening + (is_per_file ? may_go_unused(own_header) : own_header);
  } else {
    const std::string guard = "AD_DECLARED_" + inner;
    files.header += "#ifndef " + guard + '\n' + include + "#endif\n";
    files.source =
        opening + "\n// Including " + model +
        " here would define its functions a second time, so these are its declarations.\n" +
        "// Make the functions inline to be rid of the copy.\n#if __INCLUDE_LEVEL__ == 0\n#define " + guard +
        '\n' + copy + "#endif\n\n" + own_header;
  }
  std::string& with_code = is_per_file ? files.header : files.source;
  if (!output.headers.empty()) with_code += '\n';
  for (const std::string& each : output.headers) with_code += "#include <" + each + ">\n";
  files.header += header.finish();
  files.source += source.finish();
  if (output.is_optimized) {
    const Entry& first = module.entries.front();
    const std::string name = identifier_from(first.function->scope + '_' + first.name) + "_kernels";
    files.source.insert(opening.size(),
                        kernel_bodies(output, name, private_fields) + "#ifndef AD_KERNELS_ONLY\n\n");
    files.source += "#endif  // AD_KERNELS_ONLY\n";
  }
  return files;
}

}  // namespace adtool::emit
