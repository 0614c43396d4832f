#include "unseen_writes.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "ad/host.h"
#include "source_lines.h"
#include "tensor/body.h"
#include "tensor/observer.h"
#include "verify/fusion/fusions.h"

namespace ad::detail::verify::structure {
namespace {

constexpr std::size_t kMostPlaces = 64;

std::vector<std::byte> bytes_of(const Tensor& x) {
  const PauseRecording pause;
  std::vector<std::byte> bytes(x.numel() * element_size(x.dtype()));
  to_host(x, bytes.data());
  return bytes;
}

class Watch final : public WriteWatch, private Observer {
 public:
  void enter(const Stage& stage) override {
    settle_reads();
    is_implementation_ = stage.blame == Verdict::kDifferent;
  }

  std::optional<Divergence> unseen_write() override {
    settle_reads();
    const auto file_of = [](const std::vector<SourceLine>& lines) {
      return lines.empty() ? "" : lines[0].file;
    };
    std::set<std::string> files_of_reference;
    if (!by_implementation_.empty()) {
      for (const Stack& stack : by_reference_) files_of_reference.insert(file_of(source_lines(stack)));
    }
    for (const Stack& stack : by_implementation_) {
      std::vector<SourceLine> lines = source_lines(stack);
      if (files_of_reference.contains(file_of(lines))) continue;
      return Divergence{.operation = "a write through a pointer",
                        .reason = "the verifier cannot see what it computes",
                        .implementation = std::move(lines)};
    }
    return std::nullopt;
  }

 private:
  // A pointer to const may be cast, so what is behind it is compared afterwards.
  struct Read {
    Tensor tensor;
    std::vector<std::byte> bytes;
    Stack stack;
  };

  void exposed(const Tensor& x, bool for_writing) override {
    if (is_in_fusion()) return;
    const std::scoped_lock lock(mutex_);
    const void* data = data_of(x);
    if (for_writing) {
      if (written_.insert(data).second) note(current_stack());
    } else if (is_implementation_ && !reads_.contains(data)) {
      const PauseRecording pause;
      reads_.emplace(data, Read{x, bytes_of(x), current_stack()});
    }
  }

  void note(Stack stack) {
    std::vector<Stack>& places = is_implementation_ ? by_implementation_ : by_reference_;
    // Only the innermost calls tell places apart: the outer ones differ from trial to trial.
    const auto is_same = [&](const Stack& other) {
      constexpr std::size_t kInnermost = 7;
      return std::equal(stack.begin(), stack.begin() + std::min({kInnermost, stack.size(), other.size()}),
                        other.begin());
    };
    if (places.size() < kMostPlaces && std::ranges::none_of(places, is_same))
      places.push_back(std::move(stack));
  }

  void settle_reads() {
    for (auto& [data, read] : std::exchange(reads_, {})) {
      if (bytes_of(read.tensor) != read.bytes) note(std::move(read.stack));
    }
    written_.clear();
  }

  std::mutex mutex_;
  bool is_implementation_ = false;
  std::map<const void*, Read> reads_;
  std::set<const void*> written_;
  std::vector<Stack> by_implementation_, by_reference_;
};

}  // namespace

std::unique_ptr<WriteWatch> make_write_watch() {
  return std::make_unique<Watch>();
}

}  // namespace ad::detail::verify::structure
