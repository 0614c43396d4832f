#include "check_plan.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include <llvm/ADT/STLExtras.h>

#include "assembly.h"
#include "check_source.h"
#include "files.h"
#include "implementation.h"
#include "kernel_sources.h"
#include "libraries.h"
#include "mirror.h"
#include "scalar_tape.h"

namespace adtool {
namespace {

namespace fs = std::filesystem;

// The verifier's own headers are C++20.
std::vector<std::string> without_old_standards(std::vector<std::string> flags) {
  std::erase_if(flags, [](const std::string& flag) {
    return flag.starts_with("-std=") && flag.find("++2") == std::string::npos;
  });
  return flags;
}

// An example's vectors are in the host's memory.
void refuse_device_pointers(const std::vector<EntryPoint>& entry_points) {
  for (const EntryPoint& entry : entry_points) {
    const auto found = std::ranges::find_if(entry.parameters, &EntryPoint::Parameter::is_on_device);
    if (found == entry.parameters.end()) continue;
    throw std::runtime_error("cannot verify '" + entry.name + "': '" + found->name +
                             "' points to device memory. Name with --function one that calls it with "
                             "tensors, or with copies of host memory");
  }
}

// Sizes are made up by watching the host's loads in a child process, and kernels run in neither.
void require_examples(const std::vector<EntryPoint>& entry_points) {
  for (const EntryPoint& entry : entry_points) {
    if (entry.examples.empty())
      throw std::runtime_error("cannot verify '" + entry.name + "': with kernels it needs an AD_EXAMPLE");
  }
}

// Those of --function, if there are any.
void keep_chosen(const VerifyOptions& options, Generated& generated) {
  const std::vector<std::string>& chosen = options.model.functions;
  std::erase_if(generated.entry_points, [&](const EntryPoint& entry) {
    return !chosen.empty() &&
           llvm::none_of(chosen, [&](const std::string& name) { return is_called(entry.name, name); });
  });
}

}  // namespace

Assembly assemble(const VerifyOptions& options, const fs::path& folder, const std::string& verb) {
  CheckPlan plan;
  plan.folder = folder;
  plan.model = located(options.model.model);
  plan.launches_kernels = plan.uses_cuda = frontend::is_cuda(source_name_for(plan.model));
  plan.is_bound = verb == "bind" || !options.against.empty();
  if (plan.launches_kernels ? verb != "verify" && !plan.is_bound : plan.model.extension() == ".cu") {
    throw std::runtime_error("cannot " + verb + " '" + options.model.model.string() +
                             "': the reference must be C++. Declare its kernels' host functions in a header, "
                             "and give the .cu file to --impl");
  }
  // So the output names the model by its file name alone, wherever the two end up.
  GenerateOptions generate_options = options.model;
  generate_options.output_directory = plan.model.parent_path();
  std::optional<Generated> generated = generate(generate_options);
  if (!generated) throw std::runtime_error("cannot " + verb + " '" + options.model.model.string() + "'");
  if (generated->entry_points.empty())
    throw std::runtime_error("cannot " + verb + " '" + options.model.model.string() +
                             "': it marks only kernels. Mark a host function that launches them");
  plan.flags = without_old_standards(generated->compiler_flags);
  drop_kernels_macro(plan.flags);

  Implementation implementation = assemble_implementation(options, *generated, plan);
  if (!plan.is_bound) refuse_device_pointers(implementation.entry_points);
  if (plan.launches_kernels && !plan.is_bound) require_examples(implementation.entry_points);
  add_kernel_sources(options, implementation, plan.folder / generated->source_name, plan);
  plan.uses_tensors = plan.is_bound || uses_tensors(generated->entry_points);
  generated->entry_points = implementation.entry_points;
  return {std::move(plan), *std::move(generated), std::move(implementation)};
}

CheckPlan plan_binding(const VerifyOptions& options, const fs::path& folder) {
  const bool is_check = !options.against.empty();
  auto [plan, generated, implementation] = assemble(options, folder, is_check ? "verify" : "bind");
  keep_chosen(options, generated);
  if (is_check && generated.entry_points.size() != 1)
    throw std::runtime_error("a record is of one function; name it with --function");
  for (const EntryPoint& entry : generated.entry_points) {
    if (!entry.is_callable || !entry.has_vjp)
      throw std::runtime_error("'" + entry.name + "' must be a free function with a vjp; call it from one");
  }
  plan.is_library = !is_check;
  plan.main_source = folder / (plan.launches_kernels ? "adtool_check.cu" : "adtool_check.cpp");
  write_whole_file(plan.main_source, binding_source(generated, implementation, is_check));
  return plan;
}

CheckPlan plan_check(const VerifyOptions& options, const fs::path& folder) {
  auto [plan, generated, implementation] = assemble(options, folder, "verify");
  plan.has_ranks = options.ranks > 0;
  if (plan.has_ranks && !plan.uses_tensors) throw std::runtime_error("--ranks needs a model with tensors");
  if (plan.has_ranks) llvm::append_range(plan.flags, mpi_flags(folder));
  // Before the plan points at the mirror, whose hooks the tape has no use for.
  const std::string tape_obstacle = plan.uses_tensors || !has_scalar_tape(generated.entry_points) ? ""
                                    : plan.launches_kernels ? "it launches kernels"
                                                            : build_scalar_tape(plan, generated);
  const std::vector<WatchedBranch> branches = write_mirror(implementation, plan);
  plan.main_source = folder / (plan.launches_kernels ? "adtool_check.cu" : "adtool_check.cpp");
  write_whole_file(plan.main_source, check_source(generated, plan, implementation, branches, tape_obstacle));
  return plan;
}

}  // namespace adtool
