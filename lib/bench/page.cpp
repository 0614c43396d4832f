// Writes the page of `adtool explain --html`.
#include <algorithm>
#include <span>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include "adtool/bench/memory.h"

namespace adtool::bench {
namespace {

constexpr const char* kStyle = R"(<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<style>
  :root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
  body { max-width: 70em; margin: 2em auto; padding: 0 1em; }
  table { border-collapse: collapse; width: 100%; }
  th, td { padding: 0.2em 0.6em; text-align: left; vertical-align: top; border-top: 1px solid #8884; }
  td:first-child { white-space: nowrap; width: 1%; }
  svg { width: 100%; }
  text { fill: currentColor; font-size: 13px; }
  line { stroke: #8886; }
  .forward { fill: #3b7dd8; }
  .backward { fill: #e08a2e; }
  rect { shape-rendering: crispEdges; }
  rect:hover { fill: currentColor; }
</style>
)";

std::string escaped(llvm::StringRef text) {
  std::string html;
  llvm::raw_string_ostream stream(html);
  llvm::printHTMLEscaped(llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text), stream);
  return html;
}

void write_row(llvm::raw_ostream& out, const char* tag, std::initializer_list<std::string> cells) {
  out << "<tr>";
  for (const std::string& cell : cells) out << '<' << tag << '>' << escaped(cell) << "</" << tag << '>';
  out << "</tr>\n";
}

// A bar for each operator, or for the highest of several neighbours.
void write_chart(llvm::raw_ostream& out, const StepMemory& step) {
  constexpr double kLeft = 80, kWidth = 920, kTop = 10, kHeight = 240;
  constexpr std::size_t kMostBars = 920;
  constexpr int kLines = 4;
  const std::span operators(step.operators);
  const std::size_t bars = std::min(operators.size(), kMostBars);
  const std::int64_t peak = std::max<std::int64_t>(step.peak().bytes, 1);
  const double width = kWidth / static_cast<double>(bars);
  out << R"(<svg viewBox="0 0 1000 280" role="img" aria-label="Memory over the step">)" << '\n';
  for (int line = 0; line <= kLines; ++line) {
    out << llvm::formatv(
               R"(<line x1="{0}" x2="1000" y1="{1}" y2="{1}"/><text x="0" y="{1}" dy="4">{2}</text>)", kLeft,
               kTop + kHeight * (kLines - line) / kLines, bytes_text(peak * line / kLines))
        << '\n';
  }
  for (std::size_t bar = 0; bar < bars; ++bar) {
    const std::size_t first = bar * operators.size() / bars;
    const StepMemory::Operator& highest =
        *std::ranges::max_element(operators.subspan(first, (bar + 1) * operators.size() / bars - first), {},
                                  &StepMemory::Operator::bytes);
    const double height = kHeight * static_cast<double>(highest.bytes) / static_cast<double>(peak);
    out << llvm::formatv(
               R"(<rect class="{0}" x="{1}" y="{2}" width="{3}" height="{4}"><title>{5}</title></rect>)",
               first < step.forward_operators ? "forward" : "backward",
               kLeft + width * static_cast<double>(bar), kTop + kHeight - height, width, height,
               escaped(bytes_text(highest.bytes) + " in " + highest.name + '\n' + highest.place + ' ' +
                       highest.source))
        << '\n';
  }
  out << R"(<text class="forward" x="80" y="272">forward pass</text>)"
      << R"(<text class="backward" x="1000" y="272" text-anchor="end">backward pass</text></svg>)" << '\n';
}

void write_step(llvm::raw_ostream& out, const StepMemory& step) {
  out << "<h2>Memory of " << escaped(step.title) << "</h2>\n<p>Beside its arguments, the step holds at most "
      << bytes_text(step.peak().bytes) << " of tensors, and " << bytes_text(step.saved_bytes())
      << " between the passes. Point at a bar to see its operator.</p>\n";
  write_chart(out, step);
  out << "<h3>Held between the passes</h3>\n<table>\n";
  write_row(out, "th", {"Total", "Count", "Each", "Type", "From", "Line", "Source"});
  for (const StepMemory::Saved& saved : step.saved) {
    write_row(
        out, "td",
        {bytes_text(saved.count * saved.bytes_each), std::to_string(saved.count),
         bytes_text(saved.bytes_each), saved.type, saved.maker.name, saved.maker.place, saved.maker.source});
  }
  out << "</table>\n";
}

// The text has a paragraph for each function: a heading, and lines of "place: choice".
void write_choices(llvm::raw_ostream& out, llvm::StringRef explanation) {
  out << "<h2>What is fused, saved and recomputed</h2>\n";
  for (const llvm::StringRef paragraph : llvm::split(explanation.trim(), "\n\n")) {
    const auto [heading, lines] = paragraph.split('\n');
    out << "<h3>" << escaped(heading) << "</h3>\n<table>\n";
    for (const llvm::StringRef line : llvm::split(lines, '\n')) {
      const auto [place, choice] = line.trim().split(": ");
      write_row(out, "td", {choice.empty() ? "" : place.str(), (choice.empty() ? place : choice).str()});
    }
    out << "</table>\n";
  }
}

}  // namespace

std::string explanation_page(const std::string& model, const std::string& explanation,
                             const std::vector<StepMemory>& steps) {
  std::string page;
  llvm::raw_string_ostream out(page);
  out << kPageOpening << "<html lang=\"en\">\n"
      << kStyle << "<title>" << escaped(model) << "</title>\n<h1>The backward pass of " << escaped(model)
      << "</h1>\n";
  for (const StepMemory& step : steps) write_step(out, step);
  write_choices(out, explanation);
  out << "</html>\n";
  return page;
}

}  // namespace adtool::bench
