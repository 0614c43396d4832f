// The state behind the hook: whether a fusion is expanded, and whether a kernel is running.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <string_view>

#include "ad/detail/verify/fusion.h"
#include "fusions.h"
#include "parts.h"

namespace ad::detail::verify {
namespace {

std::atomic<int> expansions = 0;
std::atomic<int> kernels = 0;
thread_local int kernels_here = 0;

struct Expanded {
  std::mutex mutex;
  std::vector<std::string> names;
};

Expanded& expanded() {
  static Expanded all;
  return all;
}

}  // namespace

ExpandFusions::ExpandFusions() {
  ++expansions;
}

ExpandFusions::~ExpandFusions() {
  --expansions;
}

KernelRun::KernelRun() {
  ++kernels;
  ++kernels_here;
}

KernelRun::~KernelRun() {
  --kernels_here;
  --kernels;
}

bool KernelRun::is_open() {
  return kernels_here > 0;
}

bool is_in_fusion() {
  return kernels > 0;
}

bool expands(const FusionSite& site) {
  if (expansions == 0) return false;
  const std::string name = printed_name(site.function);
  Expanded& all = expanded();
  const std::scoped_lock lock(all.mutex);
  if (std::ranges::find(all.names, name) == all.names.end()) all.names.push_back(name);
  return true;
}

std::vector<std::string> expanded_fusions() {
  const std::scoped_lock lock(expanded().mutex);
  return std::exchange(expanded().names, {});
}

FusionCall::FusionCall(const FusionSite& site, std::vector<Passing> passing)
    : site_(site), passing_(std::move(passing)), addresses_(passing_.size()) {}

std::string FusionCall::parameter_name(std::size_t parameter) const {
  std::string_view rest = site_.parameters;
  for (std::size_t i = 0; i < parameter; ++i) rest.remove_prefix(rest.find(',') + 1);
  rest.remove_prefix(rest.find_first_not_of(' '));
  return std::string(rest.substr(0, rest.find_first_of(", ")));
}

}  // namespace ad::detail::verify
