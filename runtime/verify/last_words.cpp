#include "last_words.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

namespace ad::detail::verify {
namespace {

struct FatalSignal {
  int number;
  std::string_view message;
};

constexpr std::array<FatalSignal, 6> kFatalSignals{{
    {SIGSEGV, "the check received SIGSEGV: a bad memory access, or a stack overflow\n"},
    {SIGBUS, "the check received SIGBUS: a bad memory access\n"},
    {SIGABRT, "the check received SIGABRT: a failed assertion, or a call to abort\n"},
    {SIGFPE, "the check received SIGFPE: an integer division by zero\n"},
    {SIGILL, "the check received SIGILL: an illegal instruction\n"},
    {SIGTRAP, "the check received SIGTRAP: a trap\n"},
}};

std::atomic<const LastWords*> speaker = nullptr;

// Safe in a signal handler.
bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

}  // namespace

LastWords::LastWords() : output_(dup(STDOUT_FILENO)) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  speaker = this;
  std::atexit(speak);

  // A stack overflow leaves the handler no room on the thread's own stack.
  static std::array<char, 1 << 17> spare_stack;
  stack_t stack{};
  stack.ss_sp = spare_stack.data();
  stack.ss_size = spare_stack.size();
  sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_ONSTACK;
  for (const FatalSignal& fatal : kFatalSignals) sigaction(fatal.number, &action, nullptr);
}

// Standard output stays redirected, for what the model's destructors print.
LastWords::~LastWords() {
  disown();
  close(output_);
}

void LastWords::disown() {
  speaker = nullptr;
  for (const FatalSignal& fatal : kFatalSignals) std::signal(fatal.number, SIG_DFL);
}

void LastWords::prepare(std::string report, int status) {
  report_ = std::move(report);
  status_ = status;
}

bool LastWords::print(const std::string& report) const {
  std::fflush(stdout);
  return write_all(output_, report);
}

void LastWords::speak() {
  const LastWords* words = speaker.exchange(nullptr);
  if (words == nullptr) return;
  write_all(words->output_, words->report_);
  _exit(words->status_);
}

void LastWords::on_signal(int number) {
  for (const FatalSignal& fatal : kFatalSignals) {
    if (fatal.number == number) write_all(STDERR_FILENO, fatal.message);
  }
  speak();
  while (true) pause();  // another thread is speaking, and will end the process
}

}  // namespace ad::detail::verify
