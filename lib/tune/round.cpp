#include "tune/round.h"

#include <array>
#include <iomanip>
#include <sstream>

namespace adtool::tune {

const char* name_of(Outcome outcome) {
  constexpr std::array kNames{"kept",      "not faster",     "different", "undecided", "broken",
                              "unchanged", "command failed", "timed out", "stopped"};
  return kNames[static_cast<std::size_t>(outcome)];
}

std::string ratio_text(double ratio) {
  return (std::ostringstream() << std::setprecision(3) << ratio).str();
}

std::string Round::text() const {
  std::string text = "round " + std::to_string(number) + ": " + name_of(outcome) + ": " + reason;
  for (const std::filesystem::path& file : ignored)
    text += (&file == ignored.data() ? "; ignored the changes to " : ", ") + file.string();
  return text;
}

}  // namespace adtool::tune
