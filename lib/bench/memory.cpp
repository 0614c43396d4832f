#include "adtool/bench/memory.h"

#include <algorithm>
#include <map>
#include <tuple>

#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include "bench/programs.h"
#include "verify/files.h"
#include "verify/toolchain.h"

namespace adtool::bench {
namespace {

namespace fs = std::filesystem;
namespace json = llvm::json;

std::string text_of(const json::Object& object, const char* key) {
  return object.getString(key).value_or("").str();
}

std::int64_t number_of(const json::Object& object, const char* key) {
  return object.getInteger(key).value_or(0);
}

class Reader {
 public:
  explicit Reader(const std::vector<frontend::Input>& inputs) : inputs_(inputs) {}

  StepMemory read_step(const json::Object& object) {
    StepMemory step{
        text_of(object, "title"), {}, static_cast<std::size_t>(number_of(object, "forward_operators")), {}};
    for (const json::Value& each : *object.getArray("operators"))
      step.operators.push_back(read_operator(*each.getAsObject()));

    std::map<std::tuple<std::string, std::string, std::string>, StepMemory::Saved> groups;
    for (const json::Value& each : *object.getArray("saved")) {
      const json::Object& tensor = *each.getAsObject();
      const StepMemory::Saved saved{step.operators.at(number_of(tensor, "operator")), text_of(tensor, "type"),
                                    0, number_of(tensor, "bytes")};
      ++groups.try_emplace({saved.maker.place, saved.maker.name, saved.type}, saved).first->second.count;
    }
    for (const auto& [key, saved] : groups) step.saved.push_back(saved);
    std::ranges::stable_sort(step.saved, std::greater(),
                             [](const StepMemory::Saved& each) { return each.count * each.bytes_each; });
    return step;
  }

 private:
  StepMemory::Operator read_operator(const json::Object& object) {
    StepMemory::Operator result{text_of(object, "name"), "", "", number_of(object, "bytes")};
    const fs::path file = text_of(object, "file");
    const std::int64_t line = number_of(object, "line");
    if (line <= 0) return result;
    result.place = file.filename().string() + ':' + std::to_string(line);
    const std::vector<std::string>& lines = lines_of(file);
    if (line <= std::ssize(lines)) result.source = lines[line - 1];
    return result;
  }

  // None unless the compiler read the file.
  const std::vector<std::string>& lines_of(const fs::path& file) {
    const auto [known, is_new] = lines_.try_emplace(file);
    const auto is_file = [&](const frontend::Input& input) {
      std::error_code ignored;
      return !input.is_system && fs::equivalent(input.path, file, ignored);
    };
    if (!is_new || std::ranges::none_of(inputs_, is_file)) return known->second;
    const std::string text = read_whole_file(file);
    llvm::SmallVector<llvm::StringRef> lines;
    llvm::StringRef(text).split(lines, '\n');
    lines[0].consume_front("\xEF\xBB\xBF");
    for (const llvm::StringRef line : lines) known->second.push_back(line.trim().str());
    return known->second;
  }

  const std::vector<frontend::Input>& inputs_;
  std::map<fs::path, std::vector<std::string>> lines_;
};

}  // namespace

const StepMemory::Operator& StepMemory::peak() const {
  return *std::ranges::max_element(operators, {}, &Operator::bytes);
}

std::int64_t StepMemory::saved_bytes() const {
  std::int64_t bytes = 0;
  for (const Saved& each : saved) bytes += each.count * each.bytes_each;
  return bytes;
}

std::vector<StepMemory> measure_memory(Options options) {
  const TemporaryFolder folder;
  options.subject.model.line_directives = true;
  Assembly assembly = assemble(options.subject, folder.path(), "measure");
  if (!assembly.plan.uses_tensors) return {};
  const std::vector<frontend::Input> inputs = assembly.generated.inputs;
  const CheckPlan plan = plan_memory_trace(std::move(assembly), options.examples);
  llvm::Expected<json::Value> report =
      json::parse(run_for_report(build_check(plan), options, "the measurement"));
  if (!report) throw std::runtime_error("cannot read the measurement: " + llvm::toString(report.takeError()));
  Reader reader(inputs);
  std::vector<StepMemory> steps;
  for (const json::Value& each : *report->getAsArray()) {
    StepMemory step = reader.read_step(*each.getAsObject());
    if (!step.operators.empty()) steps.push_back(std::move(step));
  }
  return steps;
}

std::string bytes_text(std::int64_t bytes) {
  constexpr std::int64_t kUnit = 1024;
  if (bytes < kUnit) return std::to_string(bytes) + " B";
  auto amount = static_cast<double>(bytes) / kUnit;
  const char* prefix = "KMGT";
  for (; amount >= kUnit && prefix[1] != 0; ++prefix) amount /= kUnit;
  return llvm::formatv("{0:F1} {1}iB", amount, *prefix);
}

std::string memory_text(const std::vector<StepMemory>& steps) {
  std::string text;
  for (const StepMemory& step : steps) {
    text += llvm::formatv("\n{0}\n  at most {1}, in {2} at {3}\n  {4} between the passes:\n", step.title,
                          bytes_text(step.peak().bytes), step.peak().name,
                          step.peak().place.empty() ? "an unknown line" : step.peak().place,
                          bytes_text(step.saved_bytes()));
    for (const StepMemory::Saved& saved : step.saved) {
      text += llvm::formatv("  {0,11}  {1} x {2} of {3}, from {4} at {5}: {6}\n",
                            bytes_text(saved.count * saved.bytes_each), saved.count, saved.type,
                            bytes_text(saved.bytes_each), saved.maker.name, saved.maker.place,
                            saved.maker.source);
    }
  }
  return text;
}

}  // namespace adtool::bench
