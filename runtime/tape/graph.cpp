#include "graph.h"

#include <mutex>
#include <ranges>
#include <stdexcept>

#include "ad/ops/accumulate.h"
#include "tensor/observer.h"

namespace ad::detail {
namespace {

thread_local Graph* current_graph = nullptr;

// The graphs that are recording, on all threads.
struct Recorders {
  std::mutex mutex;
  std::vector<Graph*> graphs;
  std::uint32_t last_id = 0;
};
std::atomic<int> recorder_count = 0;

Recorders& recorders() {
  static Recorders all;
  return all;
}

}  // namespace

Graph::Aside::Aside() : outer_(std::exchange(current_graph, nullptr)) {}

Graph::Aside::~Aside() {
  current_graph = outer_;
}

Graph::Graph() {
  if (current_graph != nullptr) {
    throw std::logic_error("Tape: another tape is still recording on this thread");
  }
  Recorders& all = recorders();
  const std::scoped_lock lock(all.mutex);
  if (++all.last_id == 0) ++all.last_id;
  id_ = all.last_id;
  all.graphs.push_back(this);
  ++recorder_count;
  current_graph = this;
}

Graph::~Graph() {
  if (!recording_) return;
  if (current_graph == this) current_graph = nullptr;
  Recorders& all = recorders();
  const std::scoped_lock lock(all.mutex);
  std::erase(all.graphs, this);
  --recorder_count;
}

Graph* Graph::active() {
  Graph* graph = current_graph;
  return graph != nullptr && graph->pauses_.load(std::memory_order_relaxed) == 0 ? graph : nullptr;
}

void Graph::note_foreign_use(const Mark& mark, bool even_if_paused) {
  const int own = current_graph != nullptr ? 1 : 0;
  if (recorder_count.load(std::memory_order_relaxed) == own) return;
  Recorders& all = recorders();
  const std::scoped_lock lock(all.mutex);
  for (Graph* graph : all.graphs) {
    if (graph == current_graph || graph->id_ != mark.tape_) continue;
    // An operator's own workers read its operands while the graph is paused.
    if (even_if_paused || graph->pauses_.load(std::memory_order_relaxed) == 0) {
      graph->note_escape("another thread");
    }
  }
}

void Graph::note_escape(const char* how) {
  const char* none = nullptr;
  escape_.compare_exchange_strong(none, how);
}

void Graph::assign_slot(Mark& mark) {
  if (slot_count_ == kNoSlot || operands_.size() >= kNoSlot) {
    throw std::length_error("Tape: more than 2^32 values were recorded");
  }
  mark.tape_ = id_;
  mark.slot_ = slot_count_++;
}

void Graph::watch(Tensor& value, Tensor& adjoint) {
  watched_.push_back({slot_count_, &adjoint});
  assign_slot(MarkAccess::of(value));
}

void Graph::stop() {
  if (current_graph != this) throw std::logic_error("Tape: backward must run on the thread that recorded");
  own_adjoints_.resize(slot_count_);
  adjoints_.reserve(slot_count_);
  for (Tensor& adjoint : own_adjoints_) adjoints_.push_back(&adjoint);
  for (const Watched& watched : watched_) adjoints_[watched.slot] = watched.adjoint;

  current_graph = nullptr;
  recording_ = false;
  Recorders& all = recorders();
  const std::scoped_lock lock(all.mutex);
  std::erase(all.graphs, this);
  --recorder_count;
}

void Graph::seed(const Tensor& result, const Tensor& d_result) {
  const Slot slot = slot_of(result);
  if (slot != kNoSlot) accumulate(*adjoints_[slot], d_result);
}

void Graph::run_backward() {
  for (Node& node : std::views::reverse(nodes_)) run_node(node);
}

void Graph::run_backward(std::span<const std::uint32_t> order) {
  for (const std::uint32_t index : order) run_node(nodes_[index]);
}

void Graph::drop_rules() {
  for (Node& node : nodes_) node.rule.reset();
}

void Graph::run_node(Node& node) {
  const std::unique_ptr<BoundRule> rule = std::move(node.rule);
  const std::span<Tensor* const> results = std::span(adjoints_).subspan(node.first_result, node.result_count);
  bool seeded = false;
  for (const Tensor* adjoint : results) seeded = seeded || adjoint->defined();
  if (!seeded) return;
  if (observer != nullptr) observer->reversing(node.tag);

  if (node.is_copy()) {
    accumulate(*adjoints_[operands_[node.first_operand]], std::move(*results[0]));
    return;
  }
  operand_adjoints_.clear();
  for (const Slot slot : operands(node)) {
    operand_adjoints_.push_back(slot == kNoSlot ? nullptr : adjoints_[slot]);
  }
  Tensor discarded;
  rule->run({operand_adjoints_.data(), operand_adjoints_.size(), results.data(), results.size(), &discarded});
}

PauseRecording::PauseRecording() noexcept : graph_(current_graph) {
  if (graph_ != nullptr) graph_->change_pauses(1);
}

PauseRecording::~PauseRecording() {
  if (graph_ != nullptr) graph_->change_pauses(-1);
}

}  // namespace ad::detail
