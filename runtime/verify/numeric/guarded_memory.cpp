#include "guarded_memory.h"

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "forwarding_backend.h"
#include "tensor/observer.h"

namespace ad::detail::verify {
namespace {

constexpr std::size_t kGuard = 512;  // a multiple of every device's alignment
constexpr std::size_t kWord = sizeof(std::uint64_t);
// Freed storage waits until its guards are read, since on CUDA that blocks, and `release` must not.
constexpr std::size_t kMostWaitingBytes = std::size_t{64} << 20;

struct Block {
  char* data;
  std::size_t bytes;

  [[nodiscard]] char* start() const { return data - kGuard; }
  [[nodiscard]] std::size_t extent() const { return ((bytes + kWord - 1) / kWord * kWord) + (2 * kGuard); }
  // NaN in every type that the block can hold. The first element past the end is a signalling NaN in all but
  // float16, so that adding to it changes its bits.
  [[nodiscard]] std::uint64_t poison() const {
    return bytes % kWord == 0 ? 0xfff5'ffa5'ffa5'ffa5 : 0xffa5'ffa5'ffa5'ffa5;
  }
};

}  // namespace

class GuardingBackend final : public ForwardingBackend {
 public:
  explicit GuardingBackend(Device device)
      : ForwardingBackend(backend_of(device)), substitution_(device, *this) {}

  void change_users(int change) {
    const std::scoped_lock lock(mutex_);
    users_ += change;
    if (users_ > 0) return;
    free_waiting();
    breach_.reset();
  }

  void* allocate(std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (users_ == 0) return ForwardingBackend::allocate(bytes);
    if (waiting_bytes_ > kMostWaitingBytes) inspect_waiting();
    Block block{nullptr, bytes};
    auto* start = static_cast<char*>(ForwardingBackend::allocate(block.extent()));
    if (start == nullptr) return nullptr;
    block.data = start + kGuard;
    fill(block, start, block.extent());
    live_.emplace(block.data, block);
    return block.data;
  }

  void release(void* data, std::size_t bytes) noexcept override {
    const std::scoped_lock lock(mutex_);
    const auto entry = live_.extract(data);
    if (entry.empty()) {
      ForwardingBackend::release(data, bytes);
      return;
    }
    const Block block = entry.mapped();
    if (users_ == 0 || !set_aside(block)) ForwardingBackend::release(block.start(), block.extent());
  }

  std::optional<std::string> breach() {
    const std::scoped_lock lock(mutex_);
    inspect_waiting();
    for (const auto& [data, block] : live_) inspect(block);
    return std::exchange(breach_, std::nullopt);
  }

 private:
  void fill(const Block& block, char* start, std::size_t bytes) {
    if (bytes < kWord) return;
    generate({Sequence::kRange, kInt64, static_cast<std::int64_t>(bytes / kWord), start, 0,
              static_cast<std::int64_t>(block.poison()), 0, 0});
  }

  // Fails on a device that has an error to report, which its next call does.
  bool set_aside(const Block& block) noexcept {
    try {
      fill(block, block.data, block.bytes);
      waiting_.push_back(block);
    } catch (...) {
      return false;
    }
    waiting_bytes_ += block.extent();
    return true;
  }

  // Mends the guard, so that one stray write is reported once.
  bool was_intact(const Block& block, char* guard) {
    std::array<std::uint64_t, kGuard / kWord> poison{};
    std::array<std::uint64_t, kGuard / kWord> found{};
    // The shorter pattern repeats every two bytes, and a block of bools may end between them.
    poison.fill((guard - block.start()) % 2 == 0 ? block.poison() : std::rotl(block.poison(), 8));
    download(found.data(), guard, kGuard);
    if (found == poison) return true;
    upload(guard, poison.data(), kGuard);
    return false;
  }

  void inspect(const Block& block) {
    const bool before = !was_intact(block, block.start());
    const bool after = !was_intact(block, block.data + block.bytes);
    if (breach_ || !(before || after)) return;
    breach_ = std::string(after ? "wrote past the end" : "wrote before the start") + " of a tensor of " +
              std::to_string(block.bytes) + " bytes";
  }

  void inspect_waiting() {
    for (const Block& block : waiting_) inspect(block);
    free_waiting();
  }

  void free_waiting() {
    for (const Block& block : waiting_) ForwardingBackend::release(block.start(), block.extent());
    waiting_.clear();
    waiting_bytes_ = 0;
  }

  Substitution substitution_;
  std::mutex mutex_;
  int users_ = 0;
  std::map<void*, Block> live_;
  std::vector<Block> waiting_;
  std::size_t waiting_bytes_ = 0;
  std::optional<std::string> breach_;
};

namespace {

// It stays in place for good, since only it can release the storage that it handed out.
GuardingBackend& guarding_backend(Device device) {
  static std::array<GuardingBackend*, 2> backends{};
  GuardingBackend*& backend = backends[static_cast<std::size_t>(device)];
  if (backend == nullptr) backend = new GuardingBackend(device);
  return *backend;
}

}  // namespace

GuardedMemory::GuardedMemory(Device device) : backend_(guarding_backend(device)) {
  backend_.change_users(1);
}

GuardedMemory::~GuardedMemory() {
  backend_.change_users(-1);
}

std::optional<std::string> GuardedMemory::breach() {
  return backend_.breach();
}

}  // namespace ad::detail::verify
