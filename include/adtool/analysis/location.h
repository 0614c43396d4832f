// Abstract memory. A location is a path from a root through fields, elements and pointers; all elements of
// an array are one location.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "adtool/ir/expr.h"

namespace adtool::analysis {

enum class Step : std::uint8_t {
  // Roots.
  kVariable,
  kHeap,     // all that one call allocates
  kValue,    // the value of an expression that is no place
  kResult,   // the value that the function returns
  kUnknown,  // what code without a body may reach
  // Steps from a parent.
  kField,
  kElements,
  kSize,     // the length and the buffer of a vector
  kPointee,  // what a pointer of the caller's pointed to on entry
  kDeep,     // everything beyond the parent, which keeps recursive types finite
};

struct Location {
  Step step = Step::kUnknown;
  const Location* parent = nullptr;
  const Location* object = nullptr;  // the nearest root or pointee: the unit of activity
  const Location* root = nullptr;
  const ir::Variable* variable = nullptr;  // of the root
  const ir::Field* field = nullptr;
  const ir::Type* type = nullptr;  // null if it may be any
  std::size_t id = 0;
  int pointers = 0;          // on the path
  bool is_external = false;  // it exists outside the function
  bool is_constant = false;  // inside a field marked AD_CONST
};

struct ByCreation {
  bool operator()(const Location* a, const Location* b) const { return a->id < b->id; }
};

using Locations = std::set<const Location*, ByCreation>;

class LocationTable {
 public:
  const Location* variable(const ir::Variable* variable);
  const Location* root(Step step, const void* site, std::uint64_t index, const ir::Type* type);
  const Location* unknown() { return root(Step::kUnknown, nullptr, 0, nullptr); }
  const Location* child(const Location* parent, Step step, const ir::Type* type,
                        const ir::Field* field = nullptr);

  // The lengths of the vectors with floating-point data inside a location, and of the vectors that it lies
  // in.
  Locations lengths_in(const Location* location, const ir::Type* type);
  Locations lengths_around(const Location* location);

 private:
  const Location* intern(const void* key, std::uint64_t index, Location location);

  std::deque<Location> locations_;
  std::map<std::tuple<const void*, std::uint64_t, Step>, const Location*> interned_;
};

// Whether two locations of one object share memory.
bool overlap(const Location* a, const Location* b);
// Whether a derivative could be stored there.
bool may_hold_reals(const Location* location);

}  // namespace adtool::analysis
