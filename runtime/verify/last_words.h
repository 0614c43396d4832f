// Makes sure that a check program reports, and fails, even if the code under test ends the process or hangs.
#pragma once

#include <string>

namespace ad::detail::verify {

// While it lives, it alone writes to standard output: what the model prints goes to standard error.
class LastWords {
 public:
  // `time_limit` is in seconds, and 0 for none.
  explicit LastWords(int time_limit);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

  struct Words {
    std::string report;
    int status = 1;
  };

  // What to print and exit with on a fatal signal or a call to `exit`, and when the time is up. Restarts the
  // clock.
  void prepare(Words on_crash, Words on_timeout);
  // Returns false if the report could not be written.
  [[nodiscard]] bool print(const std::string& report) const;

  // Gives the code under test its whole time limit again.
  static void restart_clock();
  static void stop_clock();

  // For a child process, whose end is not the check's.
  static void disown();

 private:
  static void speak(Words LastWords::* which);
  static void on_signal(int number);

  int output_;
  int time_limit_;
  Words on_crash_, on_timeout_;
};

}  // namespace ad::detail::verify
