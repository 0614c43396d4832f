// What the verifier needs of the structural tier, behind an interface so that plain C++ links none of it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report.h"
#include "subject.h"

namespace ad::detail::verify {

// What comparing the captured graphs of one example showed.
struct GraphReport {
  // `structural` where they are equal, `different` where their values in float64 differ, `numeric` where only
  // those agree, and otherwise `undecided`.
  std::vector<Finding> findings;
  std::vector<ExampleReport::Input> inputs;
  std::string obstacle;       // why there are no graphs
  std::string error;          // what the implementation threw
  std::string narrowing;      // how it computes in a narrower type than the reference
  bool reads_values = false;  // the host saw some of the example's numbers, which are then constants
  bool leaves_tape = false;   // so the reference's gradient may lack a term
  std::vector<std::string> fusions;
  Proof proof;
  std::optional<Divergence> divergence;
};

// Notices writes to tensors that go through a pointer, outside the fusions, for as long as it lives.
class WriteWatch {
 public:
  WriteWatch() = default;
  WriteWatch(const WriteWatch&) = delete;
  WriteWatch& operator=(const WriteWatch&) = delete;
  virtual ~WriteWatch() = default;

  virtual void enter(const Stage& stage) = 0;
  // The implementation's first. Those in a file where the reference has some too are the model's own affair.
  virtual std::optional<Divergence> unseen_write() = 0;
};

class GraphSupport {
 public:
  GraphSupport() = default;
  GraphSupport(const GraphSupport&) = delete;
  GraphSupport& operator=(const GraphSupport&) = delete;
  virtual ~GraphSupport() = default;

  // These two capture in a child process. The first has real arguments, which are already in their place, and
  // the second makes the example without its values.
  virtual GraphReport compare(const Context& context, Call& arguments, const Placement& defaults) = 0;
  virtual GraphReport compare(const Context& context, const Placement& placement) = 0;
  virtual std::unique_ptr<WriteWatch> watch_writes() = 0;
};

// Defined in ad::verify_tensors.
GraphSupport& graph_support();

}  // namespace ad::detail::verify
