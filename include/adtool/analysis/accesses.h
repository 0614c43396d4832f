// Which memory the threads of a kernel, or the iterations of an OpenMP loop, touch, and whether two of them
// can meet there. Addresses are polynomials in the threads' coordinates.
#pragma once

#include <optional>

#include "adtool/analysis/indices.h"
#include "adtool/ir/function.h"

namespace adtool::analysis {

struct Address {
  const ir::Variable* root = nullptr;
  // Bytes into the root, and then into each buffer that a pointer or a vector leads on to.
  std::vector<Polynomial> offsets = {};
  bool is_vague = false;  // it may be anywhere that pointers lead
};

struct Access {
  enum class Kind : std::uint8_t { kLoad, kStore, kAdd };

  Kind kind = Kind::kLoad;
  const ir::Statement* statement = nullptr;  // the call, for an access inside a callee
  ir::ExprPtr place;
  Address address;
  bool is_in_callee = false;
  Facts facts;
  std::vector<Polynomial> guards;  // it happens where none is negative
  std::vector<const ir::Statement*> loops;
  unsigned value_varies = 0;  // what is written
  ir::ExprPtr call = {};      // which makes the access out of sight, so that a store may be a sum
  const ir::Statement* editable = nullptr;  // the innermost statement, unless that is the user's own code
};

// What is known of a launch.
struct Team {
  std::array<std::int64_t, 3> block = {};  // 0 where it is not known
  // The same variable for all that may share memory.
  std::function<const ir::Variable*(const ir::Variable*)> memory_of = std::identity();
};

// 0 to 2 for `threadIdx`, then `blockIdx`, `blockDim` and `gridDim`; -1 for any other variable.
int coordinate_number(const ir::Variable* variable);

// The size of a type, also of one that the output defines.
std::int64_t width_of(const ir::Type* type);

class Accesses {
 public:
  Accesses(const ir::Block& kernel, Team team);
  // The iterations are the threads. What the loop does not declare, they share.
  explicit Accesses(const ir::Statement& loop);

  [[nodiscard]] const std::vector<Access>& all() const { return all_; }
  [[nodiscard]] const Symbols& symbols() const { return symbols_; }
  [[nodiscard]] const ir::Variable* memory(const Access& access) const;
  [[nodiscard]] unsigned varies(const Address& address) const;
  // Of the condition of a branch or a loop, or of the lane operand of a shuffle.
  [[nodiscard]] unsigned varies(const ir::Statement& statement) const { return conditions_.at(&statement); }
  // The symbol that counts the iterations of a loop.
  [[nodiscard]] int trip(const ir::Statement& loop) const { return trips_.at(&loop); }
  [[nodiscard]] int thread() const { return coordinates_[0]; }
  // How many dimensions of the block, and of the grid, the kernel tells apart.
  [[nodiscard]] std::array<int, 2> dimensions() const { return dimensions_; }

  // ownership.cpp
  // Whether two threads may make these accesses to one byte with no barrier in between.
  bool may_meet(const Access& a, const Access& b);
  // The same, with or without a barrier.
  bool may_share(const Access& a, const Access& b) {
    return memory(a) == memory(b) && !are_one_thread(a, b, 0);
  }
  // Whether they may touch one byte at all.
  bool may_overlap(const Access& a, const Access& b);
  // Whether only threads whose numbers differ by at most `distance` can meet.
  bool meet_only_within(const Access& a, const Access& b, int distance);
  // Whether they may touch one byte in different iterations of a loop around both.
  bool may_recur(const Access& a, const Access& b, const ir::Statement& loop, bool across_threads);
  // Whether the threads are sure to race, given that there are enough of them.
  bool must_race(const Access& write, const Access& other);
  // The least or the greatest offset of the access in its buffer, over all iterations of one thread or of
  // all.
  [[nodiscard]] std::optional<Polynomial> extreme(const Access& access, bool is_greatest,
                                                  bool of_one_thread = false) const;

 private:
  friend class AccessFinder;

  // The symbols that are the same for two threads if they touch one byte; nothing if they never do.
  std::optional<std::set<int>> implied(const Access& a, const Access& b,
                                       const std::function<bool(int)>& known);
  bool are_one_thread(const Access& a, const Access& b, std::size_t lockstep);
  // Whether all that a thread touches by `a` lies below what those more than `distance` later touch by `b`.
  [[nodiscard]] bool stays_below(const Access& a, const Access& b, int distance) const;

  Team team_;
  Symbols symbols_;
  std::vector<Access> all_;
  std::array<int, kCoordinates> coordinates_ = {};
  std::array<int, 2> dimensions_ = {};
  // For accesses with no barrier between them: in how many outer loops they are then in the same iteration.
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> concurrent_;
  std::map<const ir::Statement*, unsigned> conditions_;
  std::map<const ir::Statement*, int> trips_;
};

}  // namespace adtool::analysis
