// Which elements some statements read and write, in their order, with the calls looked into.
#pragma once

#include <deque>
#include <span>

#include "adtool/analysis/availability.h"
#include "adtool/analysis/polynomial.h"

namespace adtool::analysis {

// An array or a struct is a row of cells: one for each number, pointer or vector in it.
struct Cells {
  ir::ExprPtr base;  // null if it could not be worked out
  Polynomial first = {}, end = {};
};

struct Touch {
  enum class Kind : std::uint8_t { kRead, kWrite, kAdd, kMayWrite, kLoop, kChoice };

  Kind kind = Kind::kRead;
  Locations where = {};
  Cells cells = {};
  std::optional<Polynomial> length = {};  // of the base, in cells
  const Location* whole = nullptr;        // the one object or field that the base is

  std::vector<Touch> body = {}, otherwise = {};
  int born = 0;  // of a loop: the values from this one on differ between its iterations
  // In a counted loop, the atom `counter` lies in [low, high).
  int counter = -1;
  Polynomial low = {}, high = {};
  int step = 0;  // 1 or -1 if it takes every value between
};

class Footprint {
 public:
  // Only what may overlap `tracked` is recorded.
  Footprint(const Instance& instance, std::span<const ir::Statement> statements, const Locations& tracked);

  [[nodiscard]] const std::vector<Touch>& touches() const { return touches_; }
  // Whether the index is the same in all iterations of the loop, apart from its counter.
  [[nodiscard]] bool is_invariant(const Polynomial& index, const Touch& loop) const;
  [[nodiscard]] bool is_invariant(const ir::ExprPtr& base, const Touch& loop) const;

 private:
  struct Frame {
    const Instance& instance;
    std::map<const ir::Variable*, ir::ExprPtr> values = {};
    bool is_lost = false;  // it follows a pointer that has no expression
  };

  ir::ExprPtr unknown(const ir::Type* type);
  ir::ExprPtr outer_value(const ir::Statement& declaration, const ir::ExprPtr& start);
  ir::ExprPtr value(const ir::ExprPtr& expr, Frame& frame);
  ir::ExprPtr load(const ir::ExprPtr& expr, Frame& frame);
  ir::ExprPtr place(const ir::ExprPtr& expr, Frame& frame);
  Cells cells_at(const ir::ExprPtr& place);
  Cells cells_behind(const ir::ExprPtr& pointer);

  void touch(Touch::Kind kind, const ir::ExprPtr& place, Frame& frame, std::vector<Touch>& out);
  void touch_unseen(const ir::ExprPtr& call, std::vector<Touch>& out);
  void read(const ir::ExprPtr& expr, Frame& frame, std::vector<Touch>& out, bool is_loaded = true);
  void call(const ir::ExprPtr& expr, Frame& frame, std::vector<Touch>& out);
  void loop(const ir::Statement& source, Frame& frame, std::vector<Touch>& out);
  void walk(std::span<const ir::Statement> statements, Frame& frame, std::vector<Touch>& out);

  const Instance& instance_;
  Availability availability_;
  const Locations& tracked_;
  const ir::Statement* first_;
  int begin_, end_;
  Frame root_;
  Atoms atoms_;
  std::deque<ir::Variable> unknowns_;
  std::map<const ir::Variable*, int> births_;
  int budget_;
  std::vector<Touch> touches_;
};

}  // namespace adtool::analysis
