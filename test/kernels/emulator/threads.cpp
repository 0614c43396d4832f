// Schedules the threads of one block after another.
#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "cuda_on_host.h"

namespace emulator {
namespace {

constexpr std::size_t kStackBytes = 96 << 10;

enum class State : std::uint8_t { kReady, kAtBarrier, kAtExchange, kAtActiveMask, kEnded };

struct Thread {
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(kStackBytes);
  ucontext_t context{};
  uint3 index{};
  State state = State::kEnded;
  unsigned mask = 0;
  std::uint64_t given = 0;
  std::array<std::uint64_t, warpSize> received{};
};

std::vector<std::unique_ptr<Thread>> threads;
std::vector<char> shared_memory;
ucontext_t scheduler;
const std::function<void()>* body = nullptr;
int count = 0, current = 0;

Thread& wait_as(State state) {
  Thread& own = *threads[current];
  own.state = state;
  swapcontext(&own.context, &scheduler);
  return own;
}

// The lanes of the thread's warp that are in the state.
unsigned lanes_in(int thread, State state) {
  unsigned lanes = 0;
  for (int lane = 0, first = thread / warpSize * warpSize; lane < warpSize; ++lane) {
    if ((first + lane < count ? threads[first + lane]->state : State::kEnded) == state) lanes |= 1U << lane;
  }
  return lanes;
}

void release(int thread, unsigned lanes) {
  const int first = thread / warpSize * warpSize;
  std::array<std::uint64_t, warpSize> given{};
  for (int lane = 0; lane < warpSize; ++lane)
    given[lane] = (lanes >> lane & 1U) != 0 ? threads[first + lane]->given : ~std::uint64_t{0};
  for (int lane = 0; lane < warpSize; ++lane) {
    if ((lanes >> lane & 1U) == 0) continue;
    threads[first + lane]->received = given;
    threads[first + lane]->mask = lanes;
    threads[first + lane]->state = State::kReady;
  }
}

// Lets the warp's waiting lanes go on, and returns whether any can.
bool release_in_warp(int first) {
  const int end = std::min(count, first + warpSize);
  for (int i = first; i < end; ++i) {
    if (threads[i]->state != State::kAtExchange) continue;
    const unsigned wanted = threads[i]->mask & ~lanes_in(i, State::kEnded);
    if ((wanted & ~lanes_in(i, State::kAtExchange)) != 0) continue;
    release(i, wanted);
    return true;
  }
  const unsigned asking = lanes_in(first, State::kAtActiveMask);
  for (int i = first; i < end; ++i) {
    if (threads[i]->state != State::kAtActiveMask) continue;
    unsigned together = 0;
    for (int k = i; k < end; ++k) together |= threads[k]->given == threads[i]->given ? 1U << (k - first) : 0;
    release(i, asking & together);
    return true;
  }
  return false;
}

// Each warp runs up to the next barrier before another starts. They take turns in going first.
void run_block() {
  const int warps = (count + warpSize - 1) / warpSize;
  for (unsigned round = blockIdx.x;; ++round) {
    for (int turn = 0; turn < warps; ++turn) {
      const int first = (round % 2 == 0 ? turn : warps - 1 - turn) * warpSize;
      do {
        for (current = first; current < std::min(count, first + warpSize); ++current) {
          threadIdx = threads[current]->index;
          if (threads[current]->state == State::kReady) swapcontext(&scheduler, &threads[current]->context);
        }
      } while (release_in_warp(first));
    }
    bool is_waiting = false;
    for (int i = 0; i < count; ++i) {
      if (threads[i]->state == State::kAtExchange) __trap();
      if (threads[i]->state != State::kAtBarrier) continue;
      threads[i]->state = State::kReady;
      is_waiting = true;
    }
    if (!is_waiting) return;
  }
}

void start() {
  (*body)();
  wait_as(State::kEnded);
}

}  // namespace

void run(dim3 grid, dim3 block, std::size_t shared_bytes, const std::function<void()>& thread) {
  gridDim = grid;
  blockDim = block;
  body = &thread;
  count = static_cast<int>(block.x * block.y * block.z);
  while (std::cmp_less(threads.size(), count)) threads.push_back(std::make_unique<Thread>());
  for (unsigned number = 0; number < grid.x * grid.y * grid.z; ++number) {
    blockIdx = {number % grid.x, number / grid.x % grid.y, number / grid.x / grid.y};
    shared_memory.assign(shared_bytes, -1);
    for (unsigned i = 0; std::cmp_less(i, count); ++i) {
      Thread& each = *threads[i];
      each.index = {i % block.x, i / block.x % block.y, i / block.x / block.y};
      each.state = State::kReady;
      getcontext(&each.context);
      each.context.uc_stack = {each.stack.get(), 0, kStackBytes};
      makecontext(&each.context, start, 0);
    }
    run_block();
  }
}

void* dynamic_shared() {
  return shared_memory.data();
}

int lane() {
  return current % warpSize;
}

const std::uint64_t* exchange(unsigned mask, std::uint64_t bits) {
  threads[current]->mask = mask;
  threads[current]->given = bits;
  return wait_as(State::kAtExchange).received.data();
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are CUDA's
void __syncthreads() {
  emulator::wait_as(emulator::State::kAtBarrier);
}

unsigned __activemask() {
  // Lanes are together if they came here by the same calls, which the depth of the stack stands for.
  emulator::Thread& own = *emulator::threads[emulator::current];
  own.given = reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)) +
              (static_cast<char*>(__builtin_frame_address(0)) - own.stack.get());
  return emulator::wait_as(emulator::State::kAtActiveMask).mask;
}

unsigned __ballot_sync(unsigned mask, int predicate) {
  const std::uint64_t* votes = emulator::exchange(mask, predicate != 0 ? 1 : 0);
  unsigned lanes = 0;
  for (int lane = 0; lane < warpSize; ++lane) lanes |= votes[lane] == 1 ? 1U << lane : 0;
  return lanes;
}

void __trap() {
  std::fputs("a kernel trapped, or some lanes of a warp wait for others that never come\n", stderr);
  std::abort();
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
