#include "tune/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <cstring>
#include <system_error>

#include <llvm/Support/raw_ostream.h>

namespace adtool::tune {
namespace {

using Clock = std::chrono::steady_clock;

// Between SIGTERM and SIGKILL.
constexpr double kGraceSeconds = 2;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

[[noreturn]] void fail(const std::string& action) {
  throw std::system_error(errno, std::generic_category(), action);
}

// Returns the signal, or -1 if none came.
int await_signal(const sigset_t& signals, double seconds) {
  const double bounded = std::clamp(seconds, 0.0, 1.0);
  const timespec span{0, std::lround(bounded * 999'999'999)};
  return sigtimedwait(&signals, nullptr, &span);
}

void redirect(int stream, const std::filesystem::path& file, int flags) {
  const int opened = open(file.c_str(), flags, 0666);
  if (opened < 0 || dup2(opened, stream) < 0) fail("cannot open '" + file.string() + "'");
  if (opened != stream) close(opened);
}

// A session has no terminal, so Ctrl-C reaches adtool alone, and a prompt fails where it would hang.
[[noreturn]] void be_child(const Job& job, const sigset_t& mask) {
  int status = 1;
  try {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGTERM, SIG_DFL);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    redirect(STDIN_FILENO, job.input, O_RDONLY);
    redirect(STDOUT_FILENO, job.output, O_WRONLY | O_CREAT | O_APPEND);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    status = job.work();
  } catch (const std::exception& error) {
    llvm::errs() << "error: " << error.what() << '\n';
  }
  llvm::outs().flush();
  _exit(status);
}

// It leaves the child unreaped, so that no other group can take its number.
bool has_ended(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

// Returns the child's wait status.
int end_group(pid_t child) {
  sigset_t ending;
  sigemptyset(&ending);
  sigaddset(&ending, SIGCHLD);
  kill(-child, SIGTERM);
  const Clock::time_point start = Clock::now();
  while (!has_ended(child) && seconds_since(start) < kGraceSeconds)
    await_signal(ending, kGraceSeconds - seconds_since(start));
  kill(child, SIGKILL);  // it may not have made its group yet
  kill(-child, SIGKILL);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) fail("cannot wait for a process");
  }
  return status;
}

}  // namespace

std::string JobEnd::text() const {
  if (kind == Kind::kTimedOut) return "was stopped after " + std::to_string(std::lround(seconds)) + " s";
  return kind == Kind::kExited ? "ended with status " + std::to_string(code)
                               : std::string("was ended by a signal: ") + strsignal(code);
}

Supervisor::Supervisor() {
  sigemptyset(&stops_);
  sigaddset(&stops_, SIGINT);
  sigaddset(&stops_, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&stops_, SIGHUP);
  awaited_ = stops_;
  sigaddset(&awaited_, SIGCHLD);
  sigprocmask(SIG_BLOCK, &awaited_, &outer_mask_);
  // Where SIGCHLD is ignored, a child's status is lost.
  struct sigaction by_default{};
  by_default.sa_handler = SIG_DFL;
  sigaction(SIGCHLD, &by_default, &outer_child_action_);
}

Supervisor::~Supervisor() {
  while (await_signal(stops_, 0) > 0) continue;
  sigaction(SIGCHLD, &outer_child_action_, nullptr);
  sigprocmask(SIG_SETMASK, &outer_mask_, nullptr);
}

JobEnd Supervisor::run(const Job& job) const {
  if (const int signal = await_signal(stops_, 0); signal > 0) throw Interrupted{signal};
  llvm::outs().flush();
  const Clock::time_point start = Clock::now();
  const pid_t child = fork();
  if (child < 0) fail("cannot start a process");
  if (child == 0) be_child(job, outer_mask_);

  const double limit = job.time_limit > 0 ? job.time_limit : HUGE_VAL;
  while (!has_ended(child)) {
    const double seconds = seconds_since(start);
    if (seconds >= limit) {
      end_group(child);
      return {JobEnd::Kind::kTimedOut, 0, seconds};
    }
    if (const int signal = await_signal(awaited_, limit - seconds); signal > 0 && signal != SIGCHLD) {
      end_group(child);
      throw Interrupted{signal};
    }
  }
  const int status = end_group(child);
  return WIFEXITED(status) ? JobEnd{JobEnd::Kind::kExited, WEXITSTATUS(status), seconds_since(start)}
                           : JobEnd{JobEnd::Kind::kSignalled, WTERMSIG(status), seconds_since(start)};
}

void execute(std::vector<std::string> command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  execv(words[0], words.data());
  fail("cannot run '" + command[0] + "'");
}

}  // namespace adtool::tune
