// The nodes that a tape has recorded, and the backward pass over them.
#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "ad/detail/recording.h"
#include "ad/tensor.h"

namespace ad::detail {

// Each value that depends on a watched tensor has a slot, written by one node or by `watch`.
using Slot = std::uint32_t;
constexpr Slot kNoSlot = std::numeric_limits<Slot>::max();

// The name of the node of an ad::on_backward, whose result i is its operand i.
inline constexpr char kHookName[] = "on_backward";

struct Node {
  const char* name;  // null for the identity node of a copy
  std::unique_ptr<BoundRule> rule;
  std::uint32_t first_operand;
  std::uint32_t operand_count;
  Slot first_result;
  std::uint32_t result_count;
  std::uint32_t tag = 0;  // from the Observer

  [[nodiscard]] bool is_copy() const { return name == nullptr; }
};

class Graph {
 public:
  // While one lives, the thread's graph is out of the way, so that another can record.
  class Aside {
   public:
    Aside();
    Aside(const Aside&) = delete;
    Aside& operator=(const Aside&) = delete;
    ~Aside();

   private:
    Graph* outer_;
  };

  // Starts to record this thread.
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  void watch(Tensor& value, Tensor& adjoint);

  // Ends the recording. Seeds and the backward pass come after it.
  void stop();
  void seed(const Tensor& result, const Tensor& d_result);
  void run_backward();
  // `order` lists every node once, each after all that use its results.
  void run_backward(std::span<const std::uint32_t> order);
  // Frees what the rules hold, for a caller that wants only the graph's shape.
  void drop_rules();

  [[nodiscard]] bool is_recording() const { return recording_; }
  [[nodiscard]] const char* escape() const { return escape_.load(); }
  [[nodiscard]] Slot slot_of(const Mark& mark) const { return mark.tape_ == id_ ? mark.slot_ : kNoSlot; }
  [[nodiscard]] Slot slot_of(const Tensor& value) const { return slot_of(MarkAccess::of(value)); }
  [[nodiscard]] Slot slot_count() const { return slot_count_; }
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  [[nodiscard]] std::span<const Slot> operands(const Node& node) const {
    return std::span(operands_).subspan(node.first_operand, node.operand_count);
  }
  [[nodiscard]] bool has_result_of(DType type) const { return (result_types_ & bit(type)) != 0; }

 private:
  friend class Mark;
  friend class PauseRecording;
  friend class Recording;

  struct Watched {
    Slot slot;
    Tensor* adjoint;
  };

  static constexpr std::uint32_t bit(DType type) { return 1U << static_cast<unsigned>(type); }

  // This thread's graph, unless it has none or is inside an operator.
  static Graph* active();
  // For a mark that is not of this thread's graph: it is stale, or another thread's graph has lost track.
  static void note_foreign_use(const Mark& mark, bool even_if_paused);

  // Only the recording thread changes the count, so it needs no read-modify-write.
  void change_pauses(int step) {
    pauses_.store(pauses_.load(std::memory_order_relaxed) + step, std::memory_order_relaxed);
  }
  void note_escape(const char* how);
  void assign_slot(Mark& mark);
  void run_node(Node& node);

  std::uint32_t id_ = 0;
  bool recording_ = true;
  std::atomic<int> pauses_ = 0;
  std::atomic<const char*> escape_ = nullptr;

  std::vector<Node> nodes_;
  std::vector<Slot> operands_;
  std::vector<Watched> watched_;
  Slot slot_count_ = 0;
  std::uint32_t result_types_ = 0;

  // The operator whose Recording is open. They do not nest.
  struct OpenOperator {
    const char* name;
    std::uint32_t first_operand;
    int exceptions;
    bool tracked;
    bool recorded;
  } open_{};

  std::vector<Tensor> own_adjoints_;
  std::vector<Tensor*> adjoints_;  // by slot; those of watched tensors are the caller's
  std::vector<Tensor*> operand_adjoints_;
};

}  // namespace ad::detail
