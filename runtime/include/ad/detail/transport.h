// What the collectives need of MPI. <ad/mpi.h> is compiled with the user's own, since no two share a binary
// interface.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ad/dtype.h"

namespace ad::detail::distributed {

enum class Collective : std::uint8_t { kAllReduce, kAllGather, kReduceScatter };

class Transport {
 public:
  virtual ~Transport() = default;

  // On the host's memory. `count` is the shorter of the two lengths. One thread at a time calls these.
  virtual void start(Collective collective, const void* from, void* to, int count, DType dtype) = 0;
  virtual bool is_done() = 0;
  // Ends all ranks.
  virtual void abort() = 0;

  int rank = 0, size = 1;
  int local_rank = 0;  // among those on this machine
};

void join(Transport& transport);
// Waits for the others to leave too. Any collective that they call instead throws.
void leave() noexcept;

}  // namespace ad::detail::distributed
