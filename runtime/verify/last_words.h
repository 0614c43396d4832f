// Makes sure that a check program reports, and fails, even if the code under test ends the process.
#pragma once

#include <string>

namespace ad::detail::verify {

// While it lives, it alone writes to standard output: what the model prints goes to standard error.
class LastWords {
 public:
  LastWords();
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

  // What to print, and the status to exit with, on a fatal signal or a call to `exit`.
  void prepare(std::string report, int status);
  // Returns false if the report could not be written.
  [[nodiscard]] bool print(const std::string& report) const;

  // For a child process, whose end is not the check's.
  static void disown();

 private:
  static void speak();
  static void on_signal(int number);

  int output_;
  std::string report_;
  int status_ = 1;
};

}  // namespace ad::detail::verify
