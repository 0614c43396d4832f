#include "timing_report.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include <nlohmann/json.hpp>

namespace ad::detail::bench {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

// Below this a step mostly measures the cost of calling it.
constexpr std::size_t kFewElements = 1000;

std::string formatted(const char* format, double number) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), format, number);
  return text.data();
}

std::string time_text(double seconds) {
  if (seconds < 0.9995e-6) return formatted("%.3g ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return formatted("%.3g us", seconds * 1e6);
  return seconds < 0.9995 ? formatted("%.3g ms", seconds * 1e3) : formatted("%.2f s", seconds);
}

std::string percent(double share) {
  return formatted("%.1f%%", 100 * share);
}

// The first column is a name, the last a remark, and the others are figures.
std::string table(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    text.append("  ").append(row[0]).append(widths[0] - row[0].size(), ' ');
    for (std::size_t i = 1; i + 1 < row.size(); ++i)
      text.append(widths[i] + 2 - row[i].size(), ' ') += row[i];
    text.append(row.back().empty() ? "" : "  ").append(row.back()) += '\n';
  }
  return text;
}

std::string calls_text(const Breakdown::Line& line) {
  return formatted(line.calls < 1e5 ? "%g" : "%.0f", line.calls);
}

std::string breakdown_text(const Breakdown& breakdown) {
  std::vector<Row> functions{{"function", "calls", "time", "share", "self", ""}};
  for (const Breakdown::Line& line : breakdown.functions) {
    const std::string place = line.file.empty() ? "" : line.file + ':' + std::to_string(line.line);
    functions.push_back(line.is_timed ? Row{line.name, calls_text(line), time_text(line.seconds),
                                            percent(line.seconds / breakdown.seconds),
                                            percent(line.self_seconds / breakdown.seconds), place}
                                      : Row{line.name, calls_text(line), "too short", "", "", place});
  }
  std::vector<Row> operators{{"operator", "calls", "time", "share", ""}};
  for (const Breakdown::Line& line : breakdown.operators) {
    operators.push_back({line.name, calls_text(line), time_text(line.seconds),
                         percent(line.seconds / breakdown.seconds), ""});
  }
  return "  under the profiler: " + time_text(breakdown.seconds) + ", shared out below\n" + table(functions) +
         (breakdown.operators.empty() ? "" : table(operators));
}

std::string timing_text(const Timing& timing) {
  std::string text = timing.step + " on " + timing.example + "(), " + std::to_string(timing.elements) +
                     " input elements on " + timing.device + "\n  step: " + time_text(timing.seconds) +
                     ", noise " + percent(timing.noise) + ", median of " + std::to_string(timing.samples) +
                     " samples\n";
  if (timing.breakdown) text += breakdown_text(*timing.breakdown);
  if (timing.elements < kFewElements)
    text += "\n  note: this example is tiny; --example names a larger one\n";
  return text;
}

Json line_json(const Breakdown::Line& line, double step_seconds) {
  Json json{{"name", line.name}, {"calls", line.calls}};
  if (line.is_timed) {
    json["seconds"] = line.seconds;
    json["self_seconds"] = line.self_seconds;
    json["share"] = line.seconds / step_seconds;
  }
  if (!line.file.empty()) {
    json["file"] = line.file;
    json["line"] = line.line;
  }
  return json;
}

Json breakdown_json(const Breakdown& breakdown) {
  Json json{{"seconds", breakdown.seconds}, {"functions", Json::array()}, {"operators", Json::array()}};
  for (const Breakdown::Line& line : breakdown.functions)
    json["functions"].push_back(line_json(line, breakdown.seconds));
  for (const Breakdown::Line& line : breakdown.operators)
    json["operators"].push_back(line_json(line, breakdown.seconds));
  return json;
}

std::vector<Breakdown::Line> parse_lines(const Json& list) {
  std::vector<Breakdown::Line> lines;
  for (const Json& json : list) {
    lines.push_back({json.value("name", ""), json.value("calls", 0.0), json.value("seconds", 0.0),
                     json.value("self_seconds", 0.0), json.contains("seconds"), json.value("file", ""),
                     json.value("line", 0)});
  }
  return lines;
}

std::string printed(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace

std::string TimingReport::text() const {
  std::string text;
  for (const Timing& timing : timings) text += (text.empty() ? "" : "\n") + timing_text(timing);
  if (!notes.empty()) text += '\n';
  for (const std::string& note : notes) text += "note: " + note + '\n';
  return text;
}

std::string TimingReport::json() const {
  Json json{{"seed", seed}, {"timings", Json::array()}, {"notes", notes}};
  for (const Timing& timing : timings) {
    Json entry{{"function", timing.function}, {"example", timing.example},   {"step", timing.step},
               {"device", timing.device},     {"elements", timing.elements}, {"seconds", timing.seconds},
               {"noise", timing.noise},       {"samples", timing.samples}};
    if (timing.breakdown) entry["profile"] = breakdown_json(*timing.breakdown);
    json["timings"].push_back(std::move(entry));
  }
  return printed(json);
}

std::string breakdowns_json(const std::vector<Breakdown>& breakdowns) {
  Json json = Json::array();
  for (const Breakdown& breakdown : breakdowns) json.push_back(breakdown_json(breakdown));
  return printed(json);
}

std::vector<Breakdown> parse_breakdowns(const std::string& json) {
  std::vector<Breakdown> breakdowns;
  for (const Json& each : Json::parse(json)) {
    breakdowns.push_back(
        {each.value("seconds", 0.0), parse_lines(each.at("functions")), parse_lines(each.at("operators"))});
  }
  return breakdowns;
}

}  // namespace ad::detail::bench
