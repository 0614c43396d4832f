#include "edit/sync.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <stdexcept>

#include "adtool/merge/merge.h"
#include "edit/disk.h"
#include "edit/options.h"
#include "edit/standing.h"
#include "edit/vouch.h"

namespace adtool::edit {
namespace {

namespace fs = std::filesystem;
using Kind = Outcome::Kind;

Record record_in(Folder& folder, const Options& options) {
  std::optional<Record> record = read_record(folder, Names(options.model.model));
  if (!record) {
    throw std::runtime_error("nothing of '" + options.model.model.string() + "' is ejected in '" +
                             folder.path().string() + "'. Run\n  " + command_for("eject", options));
  }
  return std::move(*record);
}

// The ejected folder, held for as long as this lives.
struct Workplace {
  Workplace(const Options& options, Folder::Access access)
      : names(options.model.model),
        folder(options.model.output_directory, names.stem, access),
        ejected(read_ejected(folder, names, record_in(folder, options))) {}

  [[nodiscard]] std::vector<Standing> standings(const Ejected& files, const Generated& generated) const {
    return compare(files, generated, files.record.ejected, folder.path(), names).standings;
  }

  const Names names;
  Folder folder;
  const Ejected ejected;
};

std::string conflicts_in(const std::vector<Standing>& standings) {
  std::string lines;
  for (Standing standing : standings) {
    standing.edit = Standing::Edit::kNone;
    standing.stale.clear();
    if (standing.in_conflict) lines += describe(standing);
  }
  return lines;
}

std::string merge_file(const fs::path& path, const std::string& base, const std::string& yours,
                       const std::string& fresh) {
  const merge::Source your_source(yours, path.string());
  const std::string merged =
      merge::merge({base, path.string() + ".base"}, your_source, {fresh, path.string()});
  return merged == your_source.text() ? yours : merge::saved_like(yours, merged);
}

// Throws if the last merge's conflicts are still there.
Ejected merged(const Workplace& place, const Generated& generated, const Record& wanted) {
  const Ejected& old = place.ejected;
  const fs::path& folder = place.folder.path();
  Comparison comparison = compare(old, generated, wanted.ejected, folder, place.names);
  if (const std::string conflicts = conflicts_in(comparison.standings); !conflicts.empty())
    throw std::runtime_error("resolve the conflicts of the last merge first:\n" +
                             llvm::StringRef(conflicts).rtrim().str());
  Ejected result{
      wanted, merge_file(folder / place.names.header, old.base.header, old.header, comparison.fresh.header),
      merge_file(folder / place.names.source, old.base.source, old.source, comparison.fresh.source),
      std::move(comparison.fresh)};
  result.record.files = old.record.files;
  result.record.uses = std::move(comparison.uses);
  result.record.rejected = old.record.rejected;
  return result;
}

std::optional<Generated> regenerate(const Options& options, Folder::Access access, Record& wanted) {
  {
    Folder folder(options.model.output_directory, Names(options.model.model).stem, access);
    wanted = with_options(record_in(folder, options), options, false);
  }
  return generate(generate_options(wanted, options));
}

// The verifier calls none of forward mode's functions.
std::string edits_beyond_verifier(const Record& record, const std::vector<Standing>& standings) {
  if (llvm::all_of(record.modes, [](const std::string& mode) { return mode == "reverse"; })) return "";
  std::vector<std::string> names;
  for (const Standing& each : standings) {
    const bool is_forward =
        llvm::any_of(std::array{"_jvp", "_hvp", "_jacobian", "_tangent"},
                     [&](const char* part) { return each.name.find(part) != std::string::npos; });
    if (is_forward && each.edit >= Standing::Edit::kEdited) names.push_back(each.name);
  }
  return llvm::join(names, ", ");
}

// So that the build refuses wrong code for as long as nobody has touched it.
void remember_verdict(const Options& options, const std::string& rejected) {
  Workplace place(options, Folder::Access::kWrite);
  Ejected ejected = place.ejected;
  ejected.record.rejected = rejected;
  place.folder.write(contents_of(std::move(ejected), place.folder, place.names));
}

}  // namespace

Outcome sync_with(const Generated& generated, const Record& wanted, const Options& options,
                  const Verifying& verifying) {
  Ejected result;
  std::vector<Standing> standings;
  std::string report;
  {
    Workplace place(options, Folder::Access::kWrite);
    result = merged(place, generated, wanted);
    standings = place.standings(result, generated);
    Contents files = contents_of(result, place.folder, place.names);
    add_missing_kernels(files, generated, place.folder, place.names);
    for (const std::string& name :
         {place.names.header, place.names.source, place.names.kernels, place.names.rest}) {
      const auto file = files.find(name);
      if (file != files.end() && file->second && file->second != read_file(place.folder.path() / name))
        report += "Updated " + (place.folder.path() / name).string() + '\n';
    }
    place.folder.write(files);
  }
  if (report.empty()) report = "Nothing to merge.\n";
  if (const std::string conflicts = conflicts_in(standings); !conflicts.empty()) {
    return {Kind::kRefused, report + conflicts +
                                "Resolve the conflicts, and then verify the result with\n  " +
                                command_for("sync", options) + '\n'};
  }

  const bool is_edited = checksum(result.header) != checksum(result.base.header) ||
                         checksum(result.source) != checksum(result.base.source);
  Outcome outcome{Kind::kDone, is_edited ? "Not verified.\n" : "There are no edits to verify.\n"};
  if (is_edited && verifying.is_wanted) {
    outcome = vouch_for(result.record, options, verifying);
    const std::string beyond = edits_beyond_verifier(result.record, standings);
    if (!beyond.empty() && outcome.kind == Kind::kDone)
      outcome = {Kind::kUndecided,
                 outcome.report + "Not verified, since it checks only reverse mode: " + beyond + '\n'};
  }
  const std::string rejected = outcome.kind == Kind::kRefused ? signature(result) : "";
  if (rejected != result.record.rejected) remember_verdict(options, rejected);
  if (!rejected.empty())
    outcome.report +=
        "Your edits are kept, but the build refuses this code until you correct it, or sync with "
        "--no-verify.\n";
  return {outcome.kind, report + outcome.report};
}

Outcome sync(const Options& options, const Verifying& verifying) {
  Record wanted;
  const std::optional<Generated> generated = regenerate(options, Folder::Access::kWrite, wanted);
  return generated ? sync_with(*generated, wanted, options, verifying) : Outcome{Kind::kRefused, ""};
}

Outcome preview(const Options& options) {
  Record wanted;
  const std::optional<Generated> generated = regenerate(options, Folder::Access::kRead, wanted);
  if (!generated) return {Kind::kRefused, ""};
  const Workplace place(options, Folder::Access::kRead);
  const Ejected result = merged(place, *generated, wanted);
  const auto diff = [&](const std::string& name, const std::string& before, const std::string& after) {
    return merge::unified_diff(place.folder.path() / name, before, after);
  };
  const std::string conflicts = conflicts_in(place.standings(result, *generated));
  return {conflicts.empty() ? Kind::kDone : Kind::kRefused,
          diff(place.names.header, place.ejected.header, result.header) +
              diff(place.names.source, place.ejected.source, result.source) +
              diff(place.names.rest, place.ejected.base.rest.value_or(""), result.base.rest.value_or("")) +
              conflicts};
}

std::optional<Outcome> status(const Options& options) {
  Record wanted;
  const std::optional<Generated> generated = regenerate(options, Folder::Access::kRead, wanted);
  if (!generated) return std::nullopt;
  const Workplace place(options, Folder::Access::kRead);
  const Ejected& ejected = place.ejected;
  const Comparison comparison =
      compare(ejected, *generated, wanted.ejected, place.folder.path(), place.names);

  std::string report;
  for (const Standing& standing : comparison.standings) report += describe(standing);
  bool needs_sync = llvm::any_of(comparison.standings, std::mem_fn(&Standing::stops_a_build));
  const auto note_if = [&](bool holds, const std::string& name, const char* fact) {
    if (holds) report += (place.folder.path() / name).string() + ": " + fact + '\n';
    needs_sync = needs_sync || holds;
  };
  if (const std::optional<std::string>& rest = comparison.fresh.rest) {
    const char* const is_behind = "its generated part is behind the model";
    note_if(differs_in_code(ejected.base.header, comparison.fresh.header), place.names.header, is_behind);
    note_if(differs_in_code(ejected.base.rest.value_or(""), *rest), place.names.rest, is_behind);
  }
  note_if(ejected.record.rejected == signature(ejected), place.names.source,
          "it failed verification after the last merge");
  if (!needs_sync) return Outcome{Kind::kDone, report + "Up to date.\n"};
  return Outcome{Kind::kRefused, report + "Not up to date. Run\n  " + command_for("sync", options) + '\n'};
}

}  // namespace adtool::edit
