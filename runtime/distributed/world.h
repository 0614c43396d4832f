// This process's place among the others. One thread of its own talks to them, so that a sum can run beside
// the backward pass.
#pragma once

#include <functional>
#include <future>
#include <vector>

#include "ad/detail/transport.h"
#include "ad/distributed.h"

namespace ad::detail::distributed {

// Null outside a job, and while an Alone lives.
const Transport* transport();

// For the verifier: the model runs as the only process meanwhile.
class Alone {
 public:
  Alone();
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;
  ~Alone();
};

// For the verifier: where `shard` lists its results, with their dimensions.
inline std::vector<std::pair<Tensor, int>>* listed_shards = nullptr;

inline ad::distributed::Traffic traffic;

// It waits for its collective when it goes, since that uses its tensors.
class Pending {
 public:
  // Of a contiguous tensor, along its first dimension. `label` must be the same on all ranks, as must the
  // rest.
  Pending(Collective collective, const Tensor& x, std::uint64_t label = 0);
  Pending(Pending&&) = default;
  Pending& operator=(Pending&&) = delete;
  ~Pending();

  // On CUDA only the stream waits.
  Tensor get();

 private:
  Tensor from_, to_;
  DType dtype_;
  std::future<void> done_;
  std::shared_ptr<void> event_;
};

// Throws on all ranks unless all get here, with the same label.
void agree(const char* what, std::uint64_t label);

// NCCL, behind an interface so that a build without CUDA needs none of it.
class GpuLink {
 public:
  virtual ~GpuLink() = default;

  virtual void choose_gpu(int local_rank) = 0;
  // `share` gives all ranks the first one's numbers. Returns an event.
  virtual std::shared_ptr<void> start(Collective collective, const Tensor& from, const Tensor& to,
                                      const Transport& place,
                                      const std::function<void(std::vector<std::int64_t>&)>& share) = 0;
  virtual void wait(void* event) = 0;
  virtual void close() = 0;
  [[nodiscard]] virtual void* stream() const = 0;
};

// Null without a GPU. It is defined beside `is_available`.
GpuLink* gpu_link();
GpuLink& nccl_link();

}  // namespace ad::detail::distributed
