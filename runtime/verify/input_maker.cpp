#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <stdexcept>

#include "ad/detail/verify/made_inputs.h"

namespace ad::detail::verify {
namespace {

// Wide enough that a stride does not step over it.
constexpr std::size_t kGuardBytes = std::size_t{16} << 20;

// With room for NaN in front of the elements.
std::size_t usable_bytes(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (bytes / page + 2) * page;
}

}  // namespace

// SplitMix64, which gives the same numbers on every platform.
std::uint64_t InputMaker::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

double InputMaker::real() {
  const double share = static_cast<double>(next() >> 11) * 0x1p-53;
  const double magnitude = recipe_.least + share * (recipe_.greatest - recipe_.least);
  return truth() && recipe_.has_negatives ? -magnitude : magnitude;
}

bool InputMaker::truth() {
  return (next() & 1) != 0;
}

// One that stands alone is likely a size, and two equal sizes would hide a mix-up. One in a sequence is
// likely an index.
int InputMaker::integer() {
  constexpr std::array kSizes{4, 3, 5, 2, 6};
  if (depth_ > 0) return static_cast<int>(next() % (recipe_.integer != 0 ? recipe_.integer : 3));
  integers_.push_back(recipe_.integer != 0 ? recipe_.integer : kSizes[integers_.size() % kSizes.size()]);
  return integers_.back();
}

// Inner vectors get shorter, so that a type which holds itself ends.
std::size_t InputMaker::vector_length() const {
  constexpr std::array<std::size_t, 5> kLongest{SIZE_MAX, 8, 4, 2, 0};
  return std::min(recipe_.vector_length, kLongest[std::min<std::size_t>(depth_, kLongest.size() - 1)]);
}

std::size_t InputMaker::pointer_length() {
  if (pointer_count_ == Recipe::kMostPointers) throw std::length_error("it has too many pointer parameters");
  return recipe_.pointer_lengths[pointer_count_++];
}

InputMaker InputMaker::inside() {
  InputMaker inner(recipe_, pads_ && depth_ == 0);
  inner.state_ = next();
  inner.depth_ = depth_ + 1;
  return inner;
}

void* allocate_guarded(std::size_t bytes) {
  const std::size_t usable = usable_bytes(bytes);
  void* start = mmap(nullptr, usable + kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  std::memset(start, 0xff, usable - bytes);
  return static_cast<char*>(start) + (usable - bytes);
}

void free_guarded(void* memory, std::size_t bytes) {
  const std::size_t usable = usable_bytes(bytes);
  munmap(static_cast<char*>(memory) - (usable - bytes), usable + kGuardBytes);
}

}  // namespace ad::detail::verify
