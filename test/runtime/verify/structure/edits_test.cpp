// Which of several edits is named for a divergence.
#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "verify/edits/suspect.h"

using namespace ad::detail::verify;

namespace {

const std::string kGenerated = R"(namespace {
Tensor f_forward(const Tensor& x, FSaved& saved) {
  Tensor a = exp(x);
  saved.a = a;
  Tensor b = tanh(a);
  saved.b = b;
  return b;
}
void f_backward(FSaved saved, const Tensor& d_result, Tensor& d_x) {
  // Tensor b = tanh(a); }
  Tensor d_a{};
  tanh_backward(ad::take(saved.b), d_result, d_a);
  exp_backward(ad::take(saved.a), ad::take(d_a), d_x);
}
})";

using Replacements = std::vector<std::pair<std::string, std::string>>;

// The line that is named when the operation on `line` diverges, or 0.
int suspect(const Replacements& replacements, int line, bool is_new_operation = false) {
  std::string text = kGenerated;
  for (const auto& [before, after] : replacements) {
    for (std::size_t place = 0; (place = text.find(before, place)) != std::string::npos;
         place += after.size()) {
      text.replace(place, before.size(), after);
    }
  }
  const std::string file = std::filesystem::temp_directory_path() / ("edited é " + std::to_string(getpid()));
  std::ofstream(file) << text;
  const std::optional<SourceLine> edit = edits::likely_edit(
      {"", "", {{file, line}}, {}, {}, is_new_operation, {}, {{file, 3}, {file, 5}, {file, 12}, {file, 13}}},
      kGenerated, {file});
  std::filesystem::remove(file);
  return edit ? edit->line : 0;
}

}  // namespace

TEST_CASE("layout, comments, names and copies are no edits") {
  CHECK(suspect({}, 13) == 0);
  CHECK(suspect({{"namespace {", "\xEF\xBB\xBFnamespace { /* ; */"}, {"\n", "\r\n"}, {", ", ",\t"}}, 13) ==
        0);
  CHECK(suspect({{"d_a", "slope"}, {"ad::take(saved.b)", "saved.b"}}, 13) == 0);
}

TEST_CASE("a wrong or missing save is named, past a harmless edit where the fault shows") {
  const std::pair<std::string, std::string> harmless{"ad::take(d_a)", "clone(d_a)"};
  CHECK(suspect({harmless, {"saved.a = a", "saved.a = x"}}, 13) == 4);
  CHECK(suspect({harmless, {"  saved.a = a;", ""}}, 13) == 4);
}

TEST_CASE("of two like edits, the one that feeds the diverging statement is named") {
  const Replacements both{{"saved.a = a", "saved.a = x"}, {"saved.b = b", "saved.b = x"}};
  CHECK(suspect(both, 12) == 6);
  CHECK(suspect(both, 13) == 4);
}

TEST_CASE("an operation that the reference lacks is its own edit's") {
  CHECK(suspect({{"ad::take(d_a)", "-d_a"}, {"saved.a = a", "saved.a = exp(x)"}}, 13, true) == 13);
}
