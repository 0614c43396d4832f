// adtool explain: lists what the backward pass of a model fuses, saves and recomputes, and why.
#include <stdexcept>

#include <llvm/Support/raw_ostream.h>

#include "adtool/bench/memory.h"
#include "adtool/edit/folder.h"
#include "subcommands.h"

namespace adtool::tool {
namespace {

namespace cl = llvm::cl;

int run(const Invocation& invocation);

Subcommand command("explain", "List what the backward pass fuses, saves and recomputes, and why", run);
const ModelOptions model_options(command);

cl::opt<bool> memory("memory", cl::desc("Run the examples, and list the bytes of each saved tensor"),
                     cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> page("html", cl::value_desc("file"),
                          cl::desc("As --memory, and write a page with the memory over the step"),
                          cl::sub(command), cl::cat(option_category()));
cl::list<std::string> examples(
    "example", cl::value_desc("name"),
    cl::desc("Run the arguments that this function returns; it needs no AD_EXAMPLE"), cl::sub(command),
    cl::cat(option_category()));
cl::opt<std::string> device("device", cl::value_desc("cpu|cuda"), cl::desc("Move the examples' tensors here"),
                            cl::sub(command), cl::cat(option_category()));
cl::opt<std::string> dtype("dtype", cl::value_desc("type"),
                           cl::desc("Convert the examples' tensors to float64, float32, bfloat16 or float16"),
                           cl::sub(command), cl::cat(option_category()));

void write_page(const std::filesystem::path& file, const std::string& text) {
  const std::string name = file.filename().string();
  edit::Folder folder(std::filesystem::absolute(file).parent_path(), name, edit::Folder::Access::kWrite);
  const std::optional<std::string> old = folder.read(name);
  if (old && !old->empty() && !old->starts_with(bench::kPageOpening))
    throw std::runtime_error("'" + file.string() +
                             "' is not a page that adtool wrote; remove it, or name another file");
  folder.write({{name, text}});
}

int run(const Invocation& invocation) {
  const bool has_page = page.getNumOccurrences() > 0;
  if (const std::string error = placement_error(device, dtype); !error.empty()) return wrong_usage(error);
  if (has_page && !std::filesystem::path(page.getValue()).has_filename())
    return wrong_usage("--html needs a file");
  if (!memory && !has_page && (!examples.empty() || !device.empty() || !dtype.empty()))
    return wrong_usage("--example, --device and --dtype need --memory or --html");

  bench::Options options{.subject = {}, .examples = {examples.begin(), examples.end()}};
  options.subject.model = model_options.read(invocation.compiler_flags);
  options.subject.device = device;
  options.subject.dtype = dtype;
  GenerateOptions explained = options.subject.model;
  explained.output_directory = ".";
  explained.explains = true;
  const std::optional<Generated> generated = generate(explained);
  if (!generated) return kRefused;
  std::vector<bench::StepMemory> steps;
  if (memory || has_page) steps = bench::measure_memory(options);
  if (has_page)
    write_page(page.getValue(),
               bench::explanation_page(explained.model.filename().string(), generated->explanation, steps));
  llvm::outs() << generated->explanation << bench::memory_text(steps);
  return kSuccess;
}

}  // namespace
}  // namespace adtool::tool
