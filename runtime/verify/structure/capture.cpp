#include "capture.h"

#include <csetjmp>
#include <csignal>

#include "tensor/body.h"

#include "tensor/layout.h"
#include "verify/fusion/fusions.h"

namespace ad::detail::verify::structure {
namespace {

std::vector<Mode> modes_of(const Tensor& x) {
  std::vector<Mode> modes(x.dim());
  for (int d = 0; d < x.dim(); ++d) modes[d] = {x.size(d), x.stride(d)};
  return modes;
}

sigjmp_buf before_work;
Stack crash_stack;

// The process is a child that ends soon, so what the jump leaves undone does no harm.
bool ends_without_crash(const std::function<void()>& work) {
  struct Handlers {
    explicit Handlers(void (*handler)(int)) { set(handler); }
    ~Handlers() { set(SIG_DFL); }
    static void set(void (*handler)(int)) {
      for (const int number : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE}) std::signal(number, handler);
    }
  };
  const Handlers handlers([](int) {
    crash_stack = current_stack();
    siglongjmp(before_work, 1);
  });
  if (sigsetjmp(before_work, 1) != 0) return false;
  work();
  return true;
}

}  // namespace

Capture::Capture(Graph& graph, bool sees_host)
    : graph_(graph),
      memory_(graph, sees_host),
      backend_(graph, memory_),
      cpu_(kCpu, backend_),
      cuda_(kCuda, backend_) {}

Tensor Capture::symbolic(const Tensor& like, const std::string& name, Graph::Source values) {
  if (like.numel() == 0) return allocate(spec_of(like));
  // Elements that share an address get one each. That covers more inputs, and the numeric tier has the rest.
  const bool is_apart = !is_expanded(like.shape(), like.strides());
  const Indexing places(0, modes_of(like));
  Tensor x = is_apart ? make_view(allocate({{places.last() + 1}, like.dtype(), like.device()}), like.shape(),
                                  like.strides())
                      : allocate(spec_of(like));
  memory_.write(data_of(x), x.dtype(), modes_of(x), graph_.symbol(name, x.numel(), std::move(values)));
  return x;
}

Id Capture::values_of(const Tensor& x) {
  return x.numel() == 0 ? graph_.constant(0) : memory_.read(data_of(x), x.dtype(), modes_of(x));
}

Trace Capture::trace(bool is_on_tape, const std::function<void()>& work) {
  Trace trace;
  trace_ = &trace;
  is_on_tape_ = is_on_tape;
  reversed_.reset();
  std::optional<OutOfReach> obstacle;
  try {
    if (!ends_without_crash(work)) {
      trace.operations.push_back({"a crash", crash_stack});
      trace.error = "it crashes";
    }
  } catch (const CannotExpand& error) {
    obstacle = {error.what()};
  } catch (const std::exception& error) {
    trace.error = error.what();
    if (trace.error->find("CUDA failed") != std::string::npos) obstacle = {"it calls CUDA outside a fusion"};
  } catch (const OutOfReach& limit) {
    obstacle = limit;
  }
  backend_.report_to(nullptr);
  trace_ = nullptr;
  if (!obstacle) return trace;
  const std::vector<SourceLine> lines =
      trace.operations.empty() ? std::vector<SourceLine>() : source_lines(trace.operations.back().stack);
  throw OutOfReach{obstacle->reason + (lines.empty() ? "" : " at " + lines[0].text())};
}

void Capture::exposed(const Tensor& /*x*/, bool for_writing) {
  entered("data");
  throw OutOfReach{std::string("it ") + (for_writing ? "writes" : "reads") + " a tensor through a pointer"};
}

void Capture::entered(const char* name) {
  if (trace_ == nullptr) return;
  trace_->operations.push_back({name, reversed_ ? tape_stacks_[*reversed_] : current_stack()});
  backend_.report_to(&trace_->operations.back().accesses);
}

void Capture::viewed(const Tensor& view) {
  if (trace_ == nullptr || trace_->operations.empty() || view.numel() == 0) return;
  const Id source = memory_.whole(data_of(view));
  if (source != kNoId) trace_->operations.back().views.push_back({source, values_of(view), view.shape()});
}

std::uint32_t Capture::recorded() {
  if (!is_on_tape_) return 0;
  tape_stacks_.push_back(current_stack());
  return static_cast<std::uint32_t>(tape_stacks_.size() - 1);
}

void Capture::reversing(std::uint32_t tag) {
  if (is_on_tape_) reversed_ = tag;
}

}  // namespace ad::detail::verify::structure
