#include "distributed/world.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <thread>

#include "ad/ad.h"
#include "tensor/body.h"
#include "tensor/errors.h"

namespace ad::detail::distributed {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kDefaultTimeout = 600;

// What a rank is about to do. The ranks compare these first, since MPI would hang or mix up the data.
struct Intent {
  std::array<char, 96> text{};
  std::uint64_t label = 0;

  explicit Intent(const std::string& what = "", std::uint64_t label = 0) : label(label) {
    what.copy(text.data(), text.size() - 1);
  }
  bool operator==(const Intent&) const = default;
};

double timeout_in_seconds() {
  const char* given = std::getenv("AD_TIMEOUT");
  if (given == nullptr) return kDefaultTimeout;
  char* end = nullptr;
  const double seconds = std::strtod(given, &end);
  if (*end != 0 || !(seconds > 0))
    throw Error(std::string("AD_TIMEOUT is a number of seconds, not '") + given + "'");
  return seconds;
}

class World {
 public:
  explicit World(Transport& transport)
      : transport(transport), timeout_(timeout_in_seconds()), worker_([this] { work(); }) {}
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() {
    submit([this] { is_over_ = true; });
    worker_.join();
  }

  std::future<void> submit(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    wake_.notify_one();
    return tasks_.emplace_back(std::move(task)).get_future();
  }

  // These run on the worker.
  void exchange(const Intent& intent, Collective collective, const void* from, void* to, int count,
                DType dtype) {
    constexpr auto kSpinning = std::chrono::microseconds(200);
    transport.start(collective, from, to, count, dtype);
    const Clock::time_point start = Clock::now();
    while (!transport.is_done()) {
      const Clock::duration waited = Clock::now() - start;
      if (std::chrono::duration<double>(waited).count() > timeout_) {
        std::fprintf(stderr,
                     "error: rank %d has waited %g s for the others in %s, and ends the job. AD_TIMEOUT sets "
                     "that time\n",
                     transport.rank, timeout_, intent.text.data());
        transport.abort();
      }
      if (waited > kSpinning) std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }

  // Empty if all agree.
  std::string disagreement(const Intent& ours) {
    std::vector<Intent> all(transport.size);
    exchange(ours, Collective::kAllGather, &ours, all.data(), sizeof(Intent) / sizeof(std::int64_t), kInt64);
    const auto other = std::ranges::find_if(all, [&](const Intent& each) { return each != ours; });
    if (other == all.end()) return "";
    return "rank " + std::to_string(transport.rank) + " is in " + ours.text.data() + " while rank " +
           std::to_string(other - all.begin()) + " is in " +
           (other->text == ours.text ? "another such call" : other->text.data());
  }

  void require_agreement(const Intent& ours) {
    if (const std::string text = disagreement(ours); !text.empty()) throw Error(text);
  }

  Transport& transport;

 private:
  void work() {
    while (!is_over_) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return !tasks_.empty(); });
      std::packaged_task<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  double timeout_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::packaged_task<void()>> tasks_;
  bool is_over_ = false;
  std::thread worker_;
};

// Never destroyed by `exit`, which must not wait for the others.
World* world = nullptr;
int alone = 0;

const char* name_of(Collective collective) {
  return std::array{"all_reduce", "all_gather", "reduce_scatter"}.at(static_cast<std::size_t>(collective));
}

}  // namespace

const Transport* transport() {
  return world != nullptr && alone == 0 ? &world->transport : nullptr;
}

Alone::Alone() {
  ++alone;
}

Alone::~Alone() {
  --alone;
}

void join(Transport& transport) {
  if (world != nullptr) throw Error("Job: there is one already");
  if (GpuLink* link = gpu_link()) link->choose_gpu(transport.local_rank);
  world = new World(transport);
}

void leave() noexcept {
  world
      ->submit([] {
        while (!world->disagreement(Intent("the end of its job")).empty()) {
        }
      })
      .wait();
  if (GpuLink* link = gpu_link()) link->close();
  delete std::exchange(world, nullptr);
}

void agree(const char* what, std::uint64_t label) {
  if (transport() != nullptr) world->submit([&] { world->require_agreement(Intent(what, label)); }).get();
}

Pending::Pending(Collective collective, const Tensor& x, std::uint64_t label) : dtype_(x.dtype()) {
  const int size = transport()->size;
  // MPI has no 16-bit numbers.
  from_ = contiguous(x.device() == kCpu && element_size(dtype_) == 2 ? to(x, kFloat32) : x);
  Shape shape = x.shape();
  if (collective != Collective::kAllReduce)
    shape[0] = collective == Collective::kAllGather ? shape[0] * size : shape[0] / size;
  to_ = empty(shape, from_.options());
  const std::int64_t count = std::min(from_.numel(), to_.numel());
  if (dtype_ == kBool || (x.device() == kCpu && count > INT_MAX))
    fail({"cannot send ", x, ": it is bool, or has 2^31 elements or more"});
  traffic.bytes += std::max(from_.numel(), to_.numel()) * element_size(from_.dtype());
  const Intent intent(name_of(collective) + (" of " + describe(x)), label);
  if (x.device() == kCpu) {
    done_ = world->submit([=, from = data_of(from_), to = data_of(to_), dtype = from_.dtype()] {
      world->require_agreement(intent);
      if (count > 0) world->exchange(intent, collective, from, to, static_cast<int>(count), dtype);
    });
    return;
  }
  world->submit([&] { world->require_agreement(intent); }).get();
  event_ = gpu_link()->start(collective, from_, to_, *transport(), [&](std::vector<std::int64_t>& numbers) {
    const std::vector<std::int64_t> own =
        transport()->rank == 0 ? numbers : std::vector<std::int64_t>(numbers.size());
    world
        ->submit([&] {
          world->exchange(intent, Collective::kAllReduce, own.data(), numbers.data(),
                          static_cast<int>(own.size()), kInt64);
        })
        .get();
  });
}

Pending::~Pending() {
  if (done_.valid()) done_.wait();
  if (event_) gpu_link()->wait(event_.get());
}

Tensor Pending::get() {
  if (done_.valid()) done_.get();
  if (event_) gpu_link()->wait(std::exchange(event_, nullptr).get());
  return to(to_, dtype_);
}

}  // namespace ad::detail::distributed
