#include <llvm/ADT/STLExtras.h>

#include <stdexcept>

#include "adtool/edit/edit.h"
#include "edit/generated_files.h"
#include "edit/options.h"
#include "edit/standing.h"
#include "edit/sync.h"
#include "edit/vouch.h"

namespace adtool::edit {
namespace {

using Kind = Outcome::Kind;

// A name that has no derivative yet is added as for `adtool generate`. If there would be nothing without
// those, they are the only way to name the model's functions, and so do not single any out.
std::optional<Generated> generate_with(const std::vector<std::string>& names, const Options& options,
                                       bool is_whole, Record& record) {
  GenerateOptions first = generate_options(record, options);
  first.may_be_empty = !names.empty();
  std::optional<Generated> generated = generate(first);
  if (!generated || names.empty()) {
    record.ejected.clear();
    return generated;
  }
  const std::size_t known = record.functions.size();
  for (const std::string& name : names) {
    if (!has_function(*generated, name)) record.functions.push_back(name);
    if (!is_whole && !generated->functions.empty() && !llvm::is_contained(record.ejected, name))
      record.ejected.push_back(name);
  }
  const bool is_final = record.functions.size() == known && record.const_parameters.empty();
  return is_final ? generated : generate(generate_options(record, options));
}

// Edits that were made before ejecting need a merge base, and today's generated code is one only if the model
// has not changed since, or if they are right for it.
Outcome adopt(const GeneratedFiles& files, const Generated& generated, const Record& record,
              const Options& options, const Verifying& verifying) {
  const Names names(options.model.model);
  const std::string where = "the files in '" + options.model.output_directory.string() + "' have edits";
  if (!record.ejected.empty())
    throw std::runtime_error(where + ", so eject them whole: leave out --function");
  if (files.knows(names.kernels) && !record.optimize)
    throw std::runtime_error(where + ", and were generated with --optimize, so eject them with it too");
  if (files.wrote(names.header, generated.header) && files.wrote(names.source, generated.source))
    return {Kind::kDone, ""};
  Outcome outcome = vouch_for(record, options, verifying);
  if (outcome.kind == Kind::kDone) return outcome;
  return {Kind::kRefused,
          outcome.report + "Nothing is ejected: " + where +
              ", and are not shown to fit the model. Eject with the model that they were generated "
              "from, and then sync.\n"};
}

Outcome eject_first(const Generated& generated, const Record& record, const Options& options,
                    const Verifying& verifying) {
  const Names names(options.model.model);
  Folder folder(options.model.output_directory, names.stem, Folder::Access::kWrite);
  const GeneratedFiles files(folder, names);
  const Handover handover = hand_over(generated, record.ejected, names);
  Ejected ejected{record, handover.header, handover.source, handover};
  ejected.record.uses = compare(ejected, generated, record.ejected, folder.path(), names).uses;

  std::string report;
  if (files.is_edited(names.header, generated.header) || files.is_edited(names.source, generated.source)) {
    ejected.header = folder.read(names.header).value_or(generated.header);
    ejected.source = folder.read(names.source).value_or(generated.source);
    Outcome outcome = adopt(files, generated, record, options, verifying);
    if (outcome.kind != Kind::kDone) return outcome;
    report = outcome.report + "Your edits are kept.\n";
  }
  Contents contents = contents_of(std::move(ejected), folder, names);
  contents[names.sums] = std::nullopt;
  if (!record.optimize && files.is_untouched(names.kernels)) contents[names.kernels] = std::nullopt;
  add_missing_kernels(contents, generated, folder, names);
  folder.write(std::move(contents));
  return {Kind::kDone, report + (folder.path() / names.source).string() + " and " + names.header +
                           " are yours to edit. Commit them with the files beside them.\n"};
}

}  // namespace

Outcome eject(Options options, const Verifying& verifying) {
  const std::vector<std::string> wanted = std::exchange(options.model.functions, {});
  const Names names(options.model.model);
  const std::optional<Record> old = [&] {
    Folder folder(options.model.output_directory, names.stem, Folder::Access::kWrite);
    return read_record(folder, names);
  }();
  Record record = with_options(old.value_or(Record{}), options, true);
  const std::optional<Generated> generated =
      generate_with(wanted, options, old && old->ejected.empty(), record);
  if (!generated) return {Kind::kRefused, ""};
  for (const std::string& name : wanted) {
    if (!record.ejected.empty() && !has_function_in_source(*generated, name)) {
      throw std::runtime_error("'" + name + "' cannot be ejected by itself, since it is defined in '" +
                               names.header + "'. Eject everything: leave out --function");
    }
  }
  return old ? sync_with(*generated, record, options, verifying)
             : eject_first(*generated, record, options, verifying);
}

}  // namespace adtool::edit
