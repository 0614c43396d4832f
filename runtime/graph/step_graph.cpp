#include <algorithm>
#include <map>
#include <thread>
#include <vector>

#include "ad/graph.h"
#include "ad/ops/convert.h"
#include "backend/fused_kernels.h"
#include "graph/replayed.h"
#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/observer.h"

namespace ad::detail {
namespace {

thread_local bool is_in_step = false;

class InStep {
 public:
  InStep() { is_in_step = true; }
  InStep(const InStep&) = delete;
  InStep& operator=(const InStep&) = delete;
  ~InStep() { is_in_step = false; }
};

// Keeps storage alive, and notices when another holder lets go of it.
class Held {
 public:
  explicit Held(TensorBody* storage)
      : storage_(storage),
        references_(__atomic_add_fetch(&storage->references, 1, __ATOMIC_RELAXED)),
        handle_(TensorAccess::adopt(storage)) {}

  [[nodiscard]] bool has_lost_holder() const {
    return __atomic_load_n(&storage_->references, __ATOMIC_RELAXED) < references_;
  }

 private:
  TensorBody* storage_;
  std::int64_t references_;
  Tensor handle_;
};

// Finds the storage on CUDA that a step uses and leaves behind.
class UseWatch final : public Observer {
 public:
  void used(const TensorBody& body) override { note(body, false); }
  void exposed(const Tensor& x, bool /*for_writing*/) override { note(TensorAccess::body(x), false); }
  void allocating(const TensorBody& storage) override { note(storage, true); }
  void freeing(const TensorBody& storage) noexcept override {
    if (std::this_thread::get_id() != thread_) return;
    const auto found = is_new_.find(const_cast<TensorBody*>(&storage));
    if (found == is_new_.end()) return;
    replaces_state_ = replaces_state_ || !found->second;
    is_new_.erase(found);
  }

  // As in `h = f(h)`: the next step would read another tensor than this one did.
  [[nodiscard]] bool replaces_state() const { return replaces_state_; }

  [[nodiscard]] std::vector<Held> hold_all() const {
    std::vector<Held> held;
    held.reserve(is_new_.size());
    for (const auto& [storage, is_new] : is_new_) held.emplace_back(storage);
    return held;
  }

 private:
  void note(const TensorBody& body, bool is_new) {
    if (body.spec.device != kCuda || std::this_thread::get_id() != thread_) return;
    is_new_.emplace(body.owner != nullptr ? body.owner : const_cast<TensorBody*>(&body), is_new);
  }

  std::thread::id thread_ = std::this_thread::get_id();
  std::map<TensorBody*, bool> is_new_;
  bool replaces_state_ = false;
};

}  // namespace

void refuse_if_replayed(Device device, const char* what) {
  if (is_in_step && device == kCuda)
    fail({"a StepGraph would use the same ", what, " in every replay; do this outside the step"});
}

class Replayer::State {
 public:
  Tensor run(std::span<const Tensor> arguments, const Step& step) {
    const Device device = arguments.empty() ? default_device() : arguments[0].device();
    if (is_in_step || device != kCuda || !can_capture()) return step(arguments);
    for (const Tensor& argument : arguments) {
      if (argument.device() == kCuda && !MarkAccess::of(argument)) continue;
      const Scope scope("StepGraph");
      fail({"every argument must be on CUDA and off the tape, but one is ", argument});
    }
    if (!has_run_ || !std::ranges::equal(arguments, arguments_, have_one_type))
      return warm_up(arguments, step);
    for (std::size_t i = 0; i < arguments.size(); ++i) copy_(arguments_[i], arguments[i]);
    if (is_captured_ && std::ranges::none_of(held_, &Held::has_lost_holder)) {
      capture_->launch();
      ++replays;
    } else {
      capture(step);
    }
    return result_.defined() ? clone(result_) : Tensor();
  }

  std::int64_t replays = 0;

 private:
  static bool have_one_type(const Tensor& a, const Tensor& b) {
    return a.shape() == b.shape() && a.dtype() == b.dtype();
  }

  bool can_capture() {
    FusedKernels* kernels = backend_of(kCuda).fused_kernels();
    if (capture_ == nullptr && kernels != nullptr) capture_ = kernels->new_capture();
    return kernels != nullptr && capture_ != nullptr;
  }

  void forget() {
    is_captured_ = false;
    held_.clear();
    result_ = {};
  }

  // Libraries make their plans, and products are timed, before anything is captured.
  Tensor warm_up(std::span<const Tensor> arguments, const Step& step) {
    forget();
    has_run_ = false;
    arguments_.clear();
    for (const Tensor& argument : arguments) arguments_.push_back(clone(argument));
    const InStep in_step;
    Tensor result = step(arguments);
    has_run_ = true;
    return result;
  }

  void capture(const Step& step) {
    forget();
    capture_->begin();
    try {
      const InStep in_step;
      const UseWatch watch;
      result_ = step(arguments_);
      capture_->end();
      held_ = watch.hold_all();
      is_captured_ = !watch.replaces_state();
    } catch (...) {
      capture_->abandon();
      throw;
    }
    capture_->launch();
    if (!is_captured_) held_.clear();
  }

  std::unique_ptr<Capture> capture_;
  std::vector<Tensor> arguments_;  // where the kernels read them
  Tensor result_;
  // The storage that the kernels use. Once the caller has let go of any, the step means something else.
  std::vector<Held> held_;
  bool has_run_ = false, is_captured_ = false;
};

Replayer::Replayer() : state_(std::make_unique<State>()) {}
Replayer::Replayer(Replayer&&) noexcept = default;
Replayer& Replayer::operator=(Replayer&&) noexcept = default;
Replayer::~Replayer() = default;

Tensor Replayer::run(std::span<const Tensor> arguments, const Step& step) {
  return state_->run(arguments, step);
}

std::int64_t Replayer::replays() const {
  return state_->replays;
}

}  // namespace ad::detail
