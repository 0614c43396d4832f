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

constexpr std::array<FatalSignal, 7> kFatalSignals{{
    {SIGSEGV, "the check received SIGSEGV: a bad memory access, or a stack overflow\n"},
    {SIGBUS, "the check received SIGBUS: a bad memory access\n"},
    {SIGABRT, "the check received SIGABRT: a failed assertion, or a call to abort\n"},
    {SIGFPE, "the check received SIGFPE: an integer division by zero\n"},
    {SIGILL, "the check received SIGILL: an illegal instruction\n"},
    {SIGTRAP, "the check received SIGTRAP: a trap\n"},
    {SIGALRM, "the check ran out of time\n"},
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

LastWords::LastWords(int time_limit) : output_(dup(STDOUT_FILENO)), time_limit_(time_limit) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
  speaker = this;
  std::atexit([] { speak(&LastWords::on_crash_); });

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
  stop_clock();
  for (const FatalSignal& fatal : kFatalSignals) std::signal(fatal.number, SIG_DFL);
}

void LastWords::prepare(Words on_crash, Words on_timeout) {
  stop_clock();
  on_crash_ = std::move(on_crash);
  on_timeout_ = std::move(on_timeout);
  restart_clock();
}

void LastWords::stop_clock() {
  alarm(0);
}

void LastWords::restart_clock() {
  if (const LastWords* words = speaker) alarm(static_cast<unsigned>(words->time_limit_));
}

bool LastWords::print(const std::string& report) const {
  stop_clock();
  std::fflush(stdout);
  return write_all(output_, report);
}

void LastWords::speak(Words LastWords::* which) {
  const LastWords* words = speaker.exchange(nullptr);
  if (words == nullptr) return;
  write_all(words->output_, (words->*which).report);
  _exit((words->*which).status);
}

void LastWords::on_signal(int number) {
  for (const FatalSignal& fatal : kFatalSignals) {
    if (fatal.number == number) write_all(STDERR_FILENO, fatal.message);
  }
  speak(number == SIGALRM ? &LastWords::on_timeout_ : &LastWords::on_crash_);
  while (true) pause();  // another thread is speaking, and will end the process
}

}  // namespace ad::detail::verify
