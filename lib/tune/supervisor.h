// Runs work in a process group of its own, which a time limit or the user's signal ends as a whole.
#pragma once

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace adtool::tune {

// No std::exception, so that nothing takes it for a failure.
struct Interrupted {
  int signal;
};

struct Job {
  std::function<int()> work;     // in a copy of this process. An exception becomes an error and status 1
  std::filesystem::path output;  // standard output and error are appended to it
  double time_limit = 0;         // in seconds; 0 for none
  std::filesystem::path input = "/dev/null";
};

struct JobEnd {
  enum class Kind : std::uint8_t { kExited, kSignalled, kTimedOut };

  Kind kind;
  int code;  // the status or the signal
  double seconds;

  [[nodiscard]] bool exited_with(int status) const { return kind == Kind::kExited && code == status; }
  [[nodiscard]] std::string text() const;  // "ended with status 2"
};

// While it lives, SIGINT, SIGTERM and SIGHUP act only inside `run`, by throwing Interrupted. So
// they never cut a write short.
class Supervisor {
 public:
  Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  // However it ends, nothing is left running in the job's group.
  [[nodiscard]] JobEnd run(const Job& job) const;

 private:
  sigset_t stops_{}, awaited_{}, outer_mask_{};
  struct sigaction outer_child_action_{};
};

// For a job's work: becomes that program.
[[noreturn]] void execute(std::vector<std::string> command);

}  // namespace adtool::tune
