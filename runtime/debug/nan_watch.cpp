#include "debug/nan_watch.h"

#include <cfenv>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <string_view>
#include <vector>

#include "ad/debug.h"
#include "ad/host.h"
#include "ad/ops/compare.h"
#include "ad/ops/reduce.h"
#include "ops/map.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/observer.h"

namespace ad::detail {

// In an unnamed namespace its debug information would have a bare name, and the report would take it for the
// user's.
void stop_at_nan_in(const Tensor& x) {
  const auto count = static_cast<std::int64_t>(sum(isnan(x)).item());
  if (count == 0) return;
  report_nan(std::string("from ") + Scope::name() + ", in " + std::to_string(count) + " of " +
                 std::to_string(x.numel()) + " elements of " + describe(x),
             current_call_stack());
  std::abort();
}

namespace {

// The operator that is running on a thread.
struct Call {
  // The storage that it wrote and has not freed. A handle would keep it from reusing that storage.
  std::vector<TensorBody*> written;
  std::fenv_t environment = {};
  int exceptions = std::uncaught_exceptions();
};

// Not an object, since operators may run after a thread's objects are destroyed.
thread_local Call* call = nullptr;

Tensor handle_to(TensorBody* body) {
  __atomic_fetch_add(&body->references, 1, __ATOMIC_RELAXED);
  return TensorAccess::adopt(body);
}

// Only what outlives an operator counts: inside, it may compute a NaN and then mask it.
class NanWatch : public Observer {
 public:
  void entered(const char* /*name*/) override {
    call = new Call;
    // Kernels also compute the lanes that they discard, so they must not trap.
    std::feholdexcept(&call->environment);
  }

  // Recycled memory may hold any bits, and `empty` hands them on.
  void allocated(const Tensor& x) override {
    if (call != nullptr && x.is_floating_point()) fill(x, 0);
  }

  void writing(const Tensor& x) override {
    if (call == nullptr || !x.is_floating_point()) return;
    TensorBody* storage = &owner_of(x);
    if (std::ranges::find(call->written, storage) == call->written.end()) call->written.push_back(storage);
  }

  void freeing(const TensorBody& storage) noexcept override {
    if (call != nullptr) std::erase(call->written, &storage);
  }

  void left() noexcept override {
    const std::unique_ptr<Call> finished(std::exchange(call, nullptr));
    if (!finished) return;
    if (std::uncaught_exceptions() == finished->exceptions) {
      for (TensorBody* storage : finished->written) stop_at_nan_in(handle_to(storage));
    }
    std::fesetenv(&finished->environment);
  }
};

}  // namespace

// Threads may begin and end their watches in any order, so they share one.
std::shared_ptr<void> watch_tensors() {
  static std::mutex mutex;
  static std::weak_ptr<NanWatch> current;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<NanWatch> watch = current.lock();
  if (!watch) current = watch = std::make_shared<NanWatch>();
  return watch;
}

bool watch_tensors_if_asked() noexcept {
  const char* setting = std::getenv("AD_STOP_AT_NAN");
  if (setting == nullptr || *setting == 0 || std::string_view(setting) == "0") return false;
  static const std::shared_ptr<void> watch = watch_tensors();
  return true;
}

}  // namespace ad::detail
