#include "implementation.h"

#include <array>
#include <cctype>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/raw_ostream.h>

#include "files.h"
#include "given_files.h"
#include "kernel_sources.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;
using frontend::Survey;
using Function = Survey::Function;

constexpr std::array kSuffixes{"_forward", "_backward", "_vjp", "_grad"};

bool is_named_as_derivative(const Function& function) {
  return llvm::any_of(kSuffixes, [&](const char* suffix) { return function.name.ends_with(suffix); });
}

bool is_same(const Function& first, const Function& second) {
  return first.qualified_name() == second.qualified_name() && first.type == second.type;
}

std::string place_of(const Function& function) {
  return function.file.string() + ':' + std::to_string(function.line);
}

// Where a header is generated decides its includes and its layout, and nothing else.
std::string substance(llvm::StringRef header) {
  std::string text;
  for (const llvm::StringRef line : llvm::split(header, '\n')) {
    if (!line.starts_with("#include")) text += line.split("//").first;
  }
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0 || letter > 127; });
  return text;
}

class Assembler {
 public:
  Assembler(const VerifyOptions& options, const Generated& generated, CheckPlan& plan)
      : options_(options),
        generated_(generated),
        plan_(plan),
        given_(sort_given_files(options.implementation, generated, plan)) {
    result_.units = survey_given_files(given_, plan);
    result_.given_files = given_.sources;
    llvm::append_range(result_.given_files, given_.headers);
    llvm::append_values(result_.given_files, given_.derivatives_header, plan.model,
                        fs::canonical(plan.model));
    const std::set<fs::path> of_model =
        included_from(result_.units, {plan.model, fs::canonical(plan.model)}, /*only_quoted=*/false);
    for (const Survey& unit : result_.units) {
      for (const Function& function : unit.functions) {
        if (!of_model.contains(function.file) && function.file.parent_path() != plan.folder)
          own_.push_back({function, unit.source});
      }
    }
  }

  Implementation run() && {
    choose_entry_points();
    const bool fills_in = lacks_something() && can_fill_in();
    if (fills_in) {
      add_generated_source();
    } else {
      keep_what_is_defined();
    }
    arrange_sources(fills_in);
    if (!options_.implementation.empty()) {
      if (fills_in) replace_generated_functions();
      refuse_unused_files();
    }
    return std::move(result_);
  }

 private:
  struct Definition {
    Function function;
    fs::path unit;
  };

  // Code that does not compile is the likelier cause.
  [[noreturn]] void refuse(const std::string& message) const {
    for (const Survey& unit : result_.units) llvm::errs() << unit.errors;
    throw std::runtime_error("--impl: " + message);
  }

  [[nodiscard]] const Definition* find(const EntryPoint& entry, const char* suffix) const {
    const auto place = llvm::find_if(
        own_, [&](const Definition& each) { return each.function.qualified_name() == entry.name + suffix; });
    return place == own_.end() ? nullptr : &*place;
  }

  // The model and the derivatives' header have their own places in a check.
  [[nodiscard]] bool is_given(const fs::path& file) const {
    return (llvm::is_contained(given_.sources, file) || llvm::is_contained(given_.headers, file)) &&
           file != plan_.model && file != given_.derivatives_header;
  }

  [[nodiscard]] bool has_part_in(const EntryPoint& entry) const {
    return llvm::any_of(kSuffixes, [&](const char* suffix) { return find(entry, suffix) != nullptr; });
  }

  [[nodiscard]] bool is_marked(const EntryPoint& entry) const {
    return llvm::any_of(result_.units, [&](const Survey& unit) {
      return llvm::any_of(unit.functions, [&](const Function& function) {
        return function.is_differentiable && function.qualified_name() == entry.name;
      });
    });
  }

  // To name a function that has no mark adds it, as for `adtool generate`. To name a marked one singles it
  // out.
  void choose_entry_points() {
    const auto is_named = [&](const EntryPoint& entry) {
      return llvm::any_of(options_.model.functions,
                          [&](const std::string& name) { return is_called(entry.name, name); });
    };
    const std::vector<EntryPoint>& all = generated_.entry_points;
    const bool names_some = llvm::any_of(all, is_named);
    const bool adds =
        llvm::any_of(all, [&](const EntryPoint& entry) { return is_named(entry) && !is_marked(entry); });
    std::vector<std::string> left_out;
    for (const EntryPoint& entry : all) {
      if (!names_some || is_named(entry) || (adds && (given_.sources.empty() || has_part_in(entry)))) {
        result_.entry_points.push_back(entry);
      } else {
        left_out.push_back(entry.name);
      }
    }
    if (!left_out.empty())
      result_.notes.push_back({"", "--function leaves unchecked: " + llvm::join(left_out, ", ")});
  }

  [[nodiscard]] bool lacks_something() const {
    return llvm::any_of(result_.entry_points, [&](const EntryPoint& entry) {
      const bool lacks_a_pass = find(entry, "_forward") == nullptr || find(entry, "_backward") == nullptr;
      return find(entry, "_vjp") == nullptr || (entry.has_grad && find(entry, "_grad") == nullptr) ||
             (!entry.saved_type.empty() && lacks_a_pass);
    });
  }

  // It has derivatives of its own, and does not rest on any `model.ad.h`.
  [[nodiscard]] bool stands_alone() const {
    return llvm::any_of(result_.entry_points, [&](const EntryPoint& entry) { return has_part_in(entry); }) &&
           llvm::none_of(result_.units,
                         [&](const Survey& unit) { return includes_file(unit, given_.derivatives_header); });
  }

  // Generated functions need the generated Saved structs. An edited header is trusted to hold them only where
  // there would otherwise be nothing to call.
  [[nodiscard]] bool can_fill_in() const {
    return !stands_alone() &&
           (substance(read_whole_file(given_.derivatives_header)) == substance(generated_.header) ||
            llvm::none_of(result_.entry_points, [&](const EntryPoint& entry) {
              return find(entry, "_vjp") != nullptr || find(entry, "_grad") != nullptr;
            }));
  }

  [[nodiscard]] fs::path generated_source() const { return plan_.folder / generated_.source_name; }

  // Optimised output has fusions, and the output for a source file repeats those of the model.
  void add_generated_source() {
    write_whole_file(generated_source(), generated_.source);
    if (!options_.implementation.empty() || generated_.source.find("AD_FUSION_OF") != std::string::npos)
      result_.units.push_back(survey_for(plan_, generated_source()));
  }

  void keep_what_is_defined() {
    for (EntryPoint& entry : result_.entry_points) {
      entry.has_vjp = find(entry, "_vjp") != nullptr;
      const bool lacks_grad = entry.has_grad && find(entry, "_grad") == nullptr;
      entry.has_grad = entry.has_grad && !lacks_grad;
      if (!entry.has_vjp && !entry.has_grad) {
        refuse("the implementation defines neither " + entry.name + "_vjp nor " + entry.name +
               "_grad, and generated code cannot stand in, since that needs the generated '" +
               generated_.header_name + "'. To check only some functions, name them with --function");
      }
      std::vector<std::string> absent;
      if (!entry.saved_type.empty() && find(entry, "_forward") == nullptr) {
        entry.saved_type.clear();
        absent.push_back(entry.name + "_forward");
      }
      entry.has_backward = entry.has_backward && find(entry, "_backward") != nullptr;
      if (!entry.has_vjp) absent.push_back(entry.name + "_vjp");
      if (lacks_grad) absent.push_back(entry.name + "_grad");
      if (!absent.empty())
        result_.notes.push_back({entry.name, "not defined, and so not checked: " + llvm::join(absent, ", ")});
    }
  }

  [[nodiscard]] bool defines_a_derivative(const Survey& unit) const {
    return llvm::any_of(own_, [&](const Definition& each) {
      return each.unit == unit.source && is_named_as_derivative(each.function);
    });
  }

  // A model that is a header need not be fit for two translation units, so the check includes what it can.
  // The output for a source file repeats what it needs of it, so those two cannot share one.
  void arrange_sources(bool fills_in) {
    const bool shares = !is_source(plan_.model);
    bool has_source = false;
    bool has_model = false;
    for (const Survey& unit : result_.units) {
      const fs::path& file = unit.source;
      if (!is_given(file)) continue;
      const bool is_included =
          !frontend::is_cuda(file) &&
          (!is_source(file) || (shares && !has_source &&
                                (defines_a_derivative(unit) || file.filename() == generated_.source_name)));
      if (!is_included) {
        plan_.other_sources.push_back(file);
        continue;
      }
      has_source = has_source || is_source(file);
      has_model = has_model || includes_file(unit, plan_.model);
      included_.push_back(file);
    }
    if (!shares || (stands_alone() && !has_model)) included_.insert(included_.begin(), plan_.model);
    if (fills_in) (shares ? included_ : plan_.other_sources).push_back(generated_source());
    if (stands_alone()) {
      declare_for_header();
    } else {
      included_.push_back(given_.derivatives_header);
      if (!shares) result_.declarations = generated_.fields;
    }
    for (const fs::path& file : included_) result_.includes.push_back(name_to_include(file));
    if (!fills_in) drop_undeclared_passes();
  }

  // They still run, inside the functions that call them.
  void drop_undeclared_passes() {
    const std::string header = stands_alone() ? "" : read_whole_file(given_.derivatives_header);
    const auto is_undeclared = [&](const Definition* pass) {
      return pass != nullptr && !llvm::is_contained(included_, pass->unit) &&
             header.find(pass->function.name) == std::string::npos;
    };
    for (EntryPoint& entry : result_.entry_points) {
      if (is_undeclared(find(entry, "_backward"))) entry.has_backward = false;
      if (entry.saved_type.empty() || !is_undeclared(find(entry, "_forward"))) continue;
      entry.saved_type.clear();
      result_.notes.push_back({entry.name, entry.name + "_forward is not called by itself, for lack of a '" +
                                               generated_.header_name + "' that declares it"});
    }
  }

  // By the first folder that the compiler searches in which a path leads to it.
  [[nodiscard]] std::string name_to_include(const fs::path& file) const {
    if (file.parent_path() == plan_.folder) return file.filename().string();
    std::vector<fs::path> folders = plan_.quote_folders;
    folders.insert(folders.begin(), plan_.folder);
    const fs::path first =
        *llvm::find_if(folders, [&](const fs::path& folder) { return fs::exists(folder / file.filename()); });
    return (first == file.parent_path() ? file.filename() : file.lexically_relative(plan_.quote_folders[0]))
        .string();
  }

  // Stands in for the generated header, whose Saved structs would clash with the implementation's.
  void declare_for_header() {
    result_.declarations = "#include <ad/objects.h>\n" + generated_.walks;
    for (EntryPoint& entry : result_.entry_points) {
      if (!entry.saved_type.empty()) entry.saved_type = find(entry, "_forward")->function.last_parameter;
      for (const char* suffix : {"_vjp", "_grad"}) {
        const Definition* own = find(entry, suffix);
        if (own == nullptr || llvm::is_contained(included_, own->unit)) continue;
        const Function& function = own->function;
        const std::string declaration = "auto " + function.name + function.type + ';';
        result_.declarations +=
            (function.scope.empty() ? declaration
                                    : "namespace " + function.scope + " { " + declaration + " }") +
            '\n';
      }
    }
  }

  [[nodiscard]] std::vector<Function> generated_functions() const {
    std::vector<Function> functions;
    for (const Function& function : result_.units.back().functions) {
      const bool is_generated =
          function.file == generated_source() || function.file == given_.derivatives_header;
      if (is_generated && is_named_as_derivative(function)) functions.push_back(function);
    }
    return functions;
  }

  // The names of the functions that the checked derivatives may call.
  [[nodiscard]] std::set<std::string> reachable_names() const {
    std::set<std::string> names;
    for (const EntryPoint& entry : result_.entry_points) {
      for (const char* suffix : kSuffixes)
        names.insert(entry.name.substr(entry.name.rfind(':') + 1) + suffix);
    }
    for (std::size_t known = 0; known != names.size();) {
      known = names.size();
      for (const Survey& unit : result_.units) {
        for (const Function& function : unit.functions) {
          if (names.contains(function.name)) names.insert(function.mentions.begin(), function.mentions.end());
        }
      }
    }
    return names;
  }

  void refuse_near_miss(const Function& function, const std::vector<Function>& generated) const {
    if (function.has_purpose || !is_named_as_derivative(function) ||
        llvm::any_of(result_.units, [&](const Survey& unit) {
          return unit.needed.contains(function.scope + "::" + function.name);
        }))
      return;
    std::string message = place_of(function) + ": nothing calls '" + function.qualified_name() +
                          function.type + "', and it replaces no generated function";
    for (const Function& near : generated) {
      if (near.name == function.name) message += "; there is '" + near.qualified_name() + near.type + "'";
    }
    refuse(message);
  }

  void replace_generated_functions() {
    const std::vector<Function> generated = generated_functions();
    const std::set<std::string> reachable = reachable_names();
    std::vector<Edit>& edits = result_.edits[generated_source()];
    std::set<std::string> names;
    for (const auto& [function, unit] : own_) {
      if (function.file == given_.derivatives_header) continue;
      const auto replaced =
          llvm::find_if(generated, [&own = function](const Function& each) { return is_same(each, own); });
      if (replaced == generated.end()) {
        refuse_near_miss(function, generated);
        continue;
      }
      if (replaced->file != generated_source() || function.body == 0)
        refuse(place_of(function) + ": '" + function.name +
               "' cannot be replaced by itself; edit the generated files instead");
      const bool is_together =
          llvm::is_contained(included_, unit) && llvm::is_contained(included_, generated_source());
      if (is_together) {
        edits.push_back({replaced->begin, replaced->end, ""});
      } else if (function.is_external && (replaced->is_external || !is_source(plan_.model))) {
        edits.push_back({replaced->body, replaced->end, ";"});
      }
      if (!reachable.contains(function.name)) continue;
      result_.replacements.push_back(function);
      replacing_units_.insert(unit);
      names.insert(function.name);
    }
    // So that either side can call the other's.
    if (!is_source(plan_.model) && !edits.empty()) {
      for (const std::size_t keyword : result_.units.back().files.at(generated_source()).unnamed_namespaces)
        edits.push_back({keyword, keyword + std::string_view("namespace").size(), "extern \"C++\""});
    }
    result_.notes.push_back(
        {"", names.empty() ? "--impl replaces no derivative, so the generated ones are checked"
                           : "--impl gives " + llvm::join(names, ", ") + "; the rest is generated code"});
  }

  [[nodiscard]] bool serves_another(const Survey& unit) const {
    return llvm::any_of(result_.units, [&](const Survey& other) {
      return &other != &unit && llvm::any_of(other.needed, [&](const std::string& name) {
        return unit.provided.contains(name);
      });
    });
  }

  void refuse_unused_files() {
    for (const EntryPoint& entry : result_.entry_points) {
      for (const Definition& each : own_) {
        if (llvm::any_of(kSuffixes, [&](const char* suffix) {
              return each.function.qualified_name() == entry.name + suffix;
            }))
          replacing_units_.insert(each.unit);
      }
    }
    for (const Survey& unit : result_.units) {
      const fs::path& file = unit.source;
      if (!is_given(file) || replacing_units_.contains(file) || serves_another(unit) ||
          compiles_kernels(unit))
        continue;
      refuse("'" + file.string() +
             "' replaces none of the derivatives that are checked, and no other file uses it. Define " +
             result_.entry_points.front().name +
             "_vjp or another generated function, in its namespace and with its parameters");
    }
  }

  const VerifyOptions& options_;
  const Generated& generated_;
  CheckPlan& plan_;
  const GivenFiles given_;
  Implementation result_;
  std::vector<Definition> own_;     // the functions outside the model and the generated files
  std::vector<fs::path> included_;  // by the check's own source
  std::set<fs::path> replacing_units_;
};

}  // namespace

bool is_called(const std::string& qualified, const std::string& name) {
  return name.starts_with("::") ? "::" + qualified == name : ("::" + qualified).ends_with("::" + name);
}

Implementation assemble_implementation(const VerifyOptions& options, const Generated& generated,
                                       CheckPlan& plan) {
  return Assembler(options, generated, plan).run();
}

}  // namespace adtool
