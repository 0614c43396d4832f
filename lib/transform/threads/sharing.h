// Chooses how the iterations of a reversed loop add to each adjoint without a race.
#pragma once

#include "transform/threads/shared_loop.h"

namespace adtool::transform::threads {

enum class Way : std::uint8_t {
  kUsed,       // read or overwritten, where the forward pass wrote: the directive's word covers that
  kReduction,  // a number of the function's own
  kOwned,      // one iteration adds to each element
  kTurns,      // only neighbours meet
  kSum,        // each thread has a copy
  kAtomic,
};

struct Adjoint {
  const Object* object = nullptr;
  Way way = Way::kUsed;
  std::vector<const Access*> adds = {};  // and the writes of code that no analysis looks into
  ir::ExprPtr first = {}, bound = {};    // of the elements behind a pointer, if they are known
  bool is_checked = false;               // it may overlap another, which is tested before the loop
};

struct Sharing {
  std::vector<Adjoint> adjoints;
  int reach = 0;                 // of the neighbours
  bool needs_two_trips = false;  // only then does the word tell that what all of them read, none writes
  std::string obstacle;
};

Sharing plan_sharing(SharedLoop& shared);

}  // namespace adtool::transform::threads
