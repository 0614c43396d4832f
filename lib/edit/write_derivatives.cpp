#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/raw_ostream.h>

#include <stdexcept>

#include "adtool/edit/edit.h"
#include "adtool/merge/merge.h"
#include "edit/generated_files.h"
#include "edit/options.h"
#include "edit/standing.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;

Written written(const Generated& generated, const fs::path& folder, const std::string& first,
                const std::string& second) {
  Written result{{folder / first, folder / second}, {}};
  for (const frontend::Input& input : generated.inputs) result.inputs.push_back(input.path);
  return result;
}

// Throws unless the ejected code fits the model. Returns its header as a sync would leave it.
std::string check_current(const Ejected& ejected, const Comparison& comparison, const Options& options,
                          const std::string& remedy) {
  const auto refuse = [&](const std::string& cause) {
    return std::runtime_error("the code in '" + options.model.output_directory.string() + "' " + cause +
                              "\n  " + command_for(remedy, options));
  };
  for (const Standing& standing : comparison.standings) {
    if (standing.stops_a_build()) llvm::errs() << describe(standing, "error: ");
  }
  if (llvm::any_of(comparison.standings, std::mem_fn(&Standing::in_conflict)))
    throw refuse("has conflicts. Resolve them, and run");
  const std::string is_stale =
      "no longer fits '" + options.model.model.string() + "'. To bring it up to date, run";
  if (llvm::any_of(comparison.standings, std::mem_fn(&Standing::stops_a_build))) throw refuse(is_stale);
  if (ejected.record.rejected == signature(ejected))
    throw refuse("failed verification after the last merge. Correct it, and run");

  const Names names(options.model.model);
  std::string header = merge::merge({ejected.base.header, names.header_base}, {ejected.header, names.header},
                                    {comparison.fresh.header, names.header});
  if (!merge::find_conflicts(header).lines.empty()) throw refuse(is_stale);
  return header;
}

// Output that was committed as it is counts as ejected, with no edits.
Ejected read_committed(Folder& folder, const Names& names, const Options& options) {
  const GeneratedFiles files(folder, names);
  const std::string header = folder.read(names.header).value_or("");
  const std::string source = folder.read(names.source).value_or("");
  if (!files.wrote(names.header, header) || !files.wrote(names.source, source)) {
    throw std::runtime_error("nothing of '" + options.model.model.string() + "' is ejected in '" +
                             folder.path().string() + "'. Run\n  " + command_for("eject", options));
  }
  return {{}, header, source, {header, source, std::nullopt}};
}

std::optional<Written> write_for_build(Options options, const fs::path& ejected_folder) {
  const fs::path output = std::exchange(options.model.output_directory, ejected_folder);
  const Names names(options.model.model);
  std::optional<Record> record;
  Ejected ejected;
  {
    Folder folder(ejected_folder, names.stem, Folder::Access::kRead);
    record = read_record(folder, names);
    ejected = record ? read_ejected(folder, names, *record) : read_committed(folder, names, options);
  }
  const std::optional<Generated> generated =
      generate(generate_options(with_options(ejected.record, options, false), options));
  if (!generated) return std::nullopt;
  const Comparison comparison = compare(ejected, *generated, ejected.record.ejected, ejected_folder, names);
  const std::string header = check_current(ejected, comparison, options, record ? "sync" : "generate");

  const std::optional<std::string>& rest = comparison.fresh.rest;
  const std::string unused = "// Empty, since all the derivatives are ejected.\n";
  Folder folder(output, names.stem, Folder::Access::kWrite);
  GeneratedFiles(folder, names)
      .write({{names.built_header, rest ? built_copy(header, ejected_folder) : unused},
              {names.built_rest, rest ? built_copy(*rest, ejected_folder) : unused}},
             "Edits belong in '" + ejected_folder.string() + "'");

  Written result = written(*generated, output, names.built_header, names.built_rest);
  for (const std::string& name :
       {names.header, names.source, names.header_base, names.source_base, names.record, names.rest}) {
    if (fs::exists(ejected_folder / name)) result.inputs.push_back(fs::absolute(ejected_folder / name));
  }
  return result;
}

// Only what is still generated is written: the rest, and the header unless it was edited.
void write_beside_ejected(Folder& folder, const Options& options, const Generated& generated,
                          Ejected ejected) {
  const Names names(options.model.model);
  const Comparison comparison = compare(ejected, generated, ejected.record.ejected, folder.path(), names);
  const std::string header = check_current(ejected, comparison, options, "sync");
  if (!comparison.fresh.rest) {
    llvm::errs() << "adtool: note: all of '" << (folder.path() / names.source).string()
                 << "' is ejected and up to date, so nothing is written\n";
    return;
  }
  if (differs_in_code(ejected.base.header, comparison.fresh.header)) {
    if (checksum(ejected.header) != checksum(ejected.base.header)) {
      throw std::runtime_error(
          "'" + (folder.path() / names.header).string() +
          "' was edited, so it is not overwritten. To merge the change into it, run\n  " +
          command_for("sync", options));
    }
    ejected.header = merge::saved_like(ejected.header, header);
    ejected.base.header = comparison.fresh.header;
  }
  ejected.base.rest = comparison.fresh.rest;
  ejected.record.uses = comparison.uses;
  folder.write(contents_of(std::move(ejected), folder, names));
}

}  // namespace

std::optional<Written> write_derivatives(const Options& options, const fs::path& ejected) {
  const auto refuse_line_directives = [&] {
    if (options.model.line_directives)
      throw std::runtime_error(
          "--line-directives cannot be used with ejected code, which keeps its own lines");
  };
  if (!ejected.empty()) {
    refuse_line_directives();
    return write_for_build(options, ejected);
  }
  const fs::path& output = options.model.output_directory;
  const Names names(options.model.model);
  // Other models may be waiting for the same folder, so it is not held while generating.
  const std::optional<Record> record = [&] {
    Folder folder(output, names.stem, Folder::Access::kWrite);
    return read_record(folder, names);
  }();
  if (record) refuse_line_directives();
  const std::optional<Generated> generated =
      generate(generate_options(with_options(record.value_or(Record{}), options, false), options));
  if (!generated) return std::nullopt;

  Folder folder(output, names.stem, Folder::Access::kWrite);
  if (std::optional<Record> current = read_record(folder, names)) {
    write_beside_ejected(folder, options, *generated, read_ejected(folder, names, std::move(*current)));
  } else {
    Contents files{
        {names.header, generated->header}, {names.source, generated->source}, {names.kernels, std::nullopt}};
    if (!generated->kernels.empty()) files[names.kernels] = generated->kernels;
    GeneratedFiles(folder, names)
        .write(std::move(files), "To keep it and go on editing, run\n  " + command_for("eject", options));
  }
  Written result = written(*generated, output, names.header, names.source);
  if (!generated->kernels.empty()) result.outputs.push_back(output / names.kernels);
  return result;
}

}  // namespace adtool::edit
