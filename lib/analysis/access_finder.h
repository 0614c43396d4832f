// Runs the code of one thread on symbols, to fill an Accesses.
#pragma once

#include "adtool/analysis/accesses.h"

namespace adtool::analysis {

class AccessFinder {
 public:
  explicit AccessFinder(Accesses& found) : found_(found), symbols_(found.symbols_) {}

  void kernel(const ir::Block& body);
  void shared_loop(const ir::Statement& loop);

 private:
  using ExprPtr = ir::ExprPtr;

  // An integer is its polynomial, and anything else a symbol that tells what it varies with.
  struct Value {
    Polynomial number = {};
    Address target = {};  // of a pointer
  };

  // access_values.cpp
  Value value(const ExprPtr& expr);
  Value variable(const ExprPtr& expr);
  Value load(const ExprPtr& place);
  Value arithmetic(const ExprPtr& expr);
  Value call(const ExprPtr& expr);
  Value opaque(const ExprPtr& expr, const std::vector<Polynomial>& operands);
  Address address(const ExprPtr& place);
  Polynomial unknown(unsigned varies);
  [[nodiscard]] unsigned varies(const Value& value) const;
  void assume(const ExprPtr& condition, bool holds);

  // access_finder.cpp
  void block(const ir::Block& statements);
  void statement(const ir::Statement& source);
  void write(const ExprPtr& place, Access::Kind kind, const Value& written);
  void assign(const ir::Statement& source);
  void branch(const ir::Statement& source);
  void loop(const ir::Statement& source);
  void start_iteration(const ir::Statement& source, const std::map<const ir::Variable*, unsigned>& carried);
  std::map<const ir::Variable*, unsigned> carried_by(const ir::Statement& source);
  void forget(const ir::Variable* variable, unsigned varies, bool keeps_target);
  void record(Access::Kind kind, const ExprPtr& place, Address where, unsigned value_varies = 0,
              const ExprPtr& call = {});
  void meet(std::size_t a, std::size_t b, std::size_t lockstep);

  // What differs between the arms of a branch.
  struct State {
    std::map<const ir::Variable*, Value> values;  // of the thread's own variables
    std::set<std::size_t> open;                   // the accesses since the last barrier
    std::size_t fresh_loops = 0;  // how many of the innermost loops have had no barrier in this iteration
  };

  Accesses& found_;
  Symbols& symbols_;
  State state_;
  std::map<const ir::Variable*, Address> aliases_;
  std::map<const ir::Variable*, Polynomial> outer_;
  std::array<Polynomial, 2 * std::size_t{kCoordinates}> coordinates_;
  std::set<const ir::Variable*> written_;  // shared memory that some thread writes
  Facts facts_;
  std::vector<Polynomial> guards_;
  std::vector<const ir::Statement*> loops_;
  std::vector<std::set<std::size_t>> openings_;  // for each loop, the accesses before its first barrier
  std::vector<const ir::Function*> calls_;
  const ir::Statement* statement_ = nullptr;
  const ir::Statement* innermost_ = nullptr;  // differs from `statement_` in a callee
  bool is_recording_ = true;
  int followed_calls_ = 0;
};

}  // namespace adtool::analysis
