#include "process.h"

#include <array>
#include <csignal>
#include <optional>
#include <stdexcept>

#include <llvm/Support/Program.h>

namespace adtool {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// The terminal sends Ctrl-C to the child too, which has the default handler.
class InterruptGuard {
 public:
  InterruptGuard() {
    interrupted = 0;
    struct sigaction action{};
    action.sa_handler = [](int /*number*/) { interrupted = 1; };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, &previous_);
  }
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard() { sigaction(SIGINT, &previous_, nullptr); }

 private:
  struct sigaction previous_{};
};

}  // namespace

Ending run_program(const std::vector<std::string>& command, const std::filesystem::path& output, bool quiet) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName(command[0]);
  if (!program) throw std::runtime_error("cannot find the program '" + command[0] + "'");
  const std::vector<llvm::StringRef> words(command.begin(), command.end());
  std::filesystem::remove(output);  // a redirection does not truncate
  std::array<std::optional<llvm::StringRef>, 3> redirects{std::nullopt, output.native(), std::nullopt};
  if (quiet) redirects[2] = redirects[1];

  const InterruptGuard guard;
  Ending ending;
  bool failed_to_start = false;
  ending.status = llvm::sys::ExecuteAndWait(*program, words, std::nullopt, redirects, 0, 0, &ending.signal,
                                            &failed_to_start);
  if (interrupted != 0) throw std::runtime_error("interrupted");
  if (failed_to_start) throw std::runtime_error("cannot run '" + command[0] + "': " + ending.signal);
  return ending;
}

}  // namespace adtool
