// adtool tune: lets a command edit an implementation, and keeps the edits that are right and faster.
#include "adtool/tune/tune.h"

#include <stdexcept>

#include "adtool/edit/edit.h"
#include "timing_options.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;
namespace fs = std::filesystem;

int run(const Invocation& invocation);

Subcommand command("tune", "Let a command edit the derivatives, and keep what is right and faster", run);
TimingOptions timing(command, "A source or header of the implementation, which the command may edit");

cl::opt<std::string> ejected("o", cl::value_desc("folder"),
                             cl::desc("The command may edit MODEL.ad.cpp and MODEL.ad.h in this folder"),
                             cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> editor("with", cl::value_desc("command"),
                            cl::desc("The shell command that edits the files, in a scratch folder"),
                            cl::sub(command), cl::cat(option_category()));
cl::opt<int> rounds("rounds", cl::init(5), cl::value_desc("number"),
                    cl::desc("How often to run the command (default 5)"), cl::sub(command),
                    cl::cat(option_category()));
cl::opt<int> time_limit("time-limit", cl::init(1800), cl::value_desc("seconds"),
                        cl::desc("For one run of the command (default 1800; 0 for none)"), cl::sub(command),
                        cl::cat(option_category()));
cl::opt<std::string> log_folder("log", cl::value_desc("folder"),
                                cl::desc("Record the rounds here (default: the first free MODEL.tune.N)"),
                                cl::sub(command), cl::cat(option_category()));

// Empty if there is none.
std::string usage_error() {
  if (std::string error = placement_error(timing.device, timing.dtype); !error.empty()) return error;
  if (editor.empty()) return "--with needs the command that edits the files";
  if (ejected.empty() && (timing.implementation.empty() || ejected.getNumOccurrences() > 0))
    return "name the files to edit: an ejected folder with -o, or each file with --impl";
  if (rounds < 1) return "--rounds is a number from 1 up";
  if (time_limit < 0) return "--time-limit is a number of seconds, or 0 for none";
  if (log_folder.empty() && log_folder.getNumOccurrences() > 0) return "--log needs a folder";
  return "";
}

fs::path ejected_file(const std::string& name) {
  fs::path file = fs::path(ejected.getValue()) / name;
  if (!fs::exists(file))
    throw std::runtime_error("there is no '" + file.string() + "'; run `adtool eject` first");
  return file;
}

int run(const Invocation& invocation) {
  if (const std::string error = usage_error(); !error.empty()) return wrong_usage(error);
  tune::Options options{timing.read(invocation), editor, rounds, time_limit, log_folder.getValue()};
  GenerateOptions& model = options.timed.subject.model;
  std::vector<fs::path>& files = options.timed.subject.implementation;
  if (!ejected.empty()) files.insert(files.begin(), ejected_file(source_name_for(model.model)));
  edit::add_recorded_options(model, files);
  if (!ejected.empty()) files.push_back(ejected_file(model.model.stem().string() + ".ad.h"));
  return tune::tune(options);
}

}  // namespace
}  // namespace adtool::tool
