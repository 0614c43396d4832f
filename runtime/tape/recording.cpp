// What a marked handle and an operator do when a tape may be recording.
#include "ad/detail/recording.h"

#include <exception>
#include <stdexcept>
#include <string>

#include "graph.h"
#include "tensor/observer.h"

namespace ad::detail {
namespace {

std::uint32_t new_tag() {
  return observer != nullptr ? observer->recorded() : 0;
}

}  // namespace

void Mark::copy_from(const Mark& other) {
  Graph* graph = Graph::active();
  if (graph == nullptr || graph->id_ != other.tape_) {
    Graph::note_foreign_use(other, /*even_if_paused=*/false);
    return;
  }
  const auto first_operand = static_cast<std::uint32_t>(graph->operands_.size());
  graph->operands_.push_back(other.slot_);
  graph->assign_slot(*this);
  graph->nodes_.push_back({nullptr, nullptr, first_operand, 1, slot_, 1, new_tag()});
}

void Mark::report_escape(const char* how) const {
  Graph* graph = Graph::active();
  if (graph != nullptr && graph->id_ == tape_) {
    graph->note_escape(how);
  } else {
    Graph::note_foreign_use(*this, /*even_if_paused=*/false);
  }
}

void Recording::open(const char* name) {
  graph_ = Graph::active();
  if (graph_ == nullptr) return;
  graph_->change_pauses(1);
  graph_->open_ = {name, static_cast<std::uint32_t>(graph_->operands_.size()), std::uncaught_exceptions(),
                   false, false};
}

void Recording::add_operand(const Mark& mark) {
  const Slot slot = graph_ != nullptr ? graph_->slot_of(mark) : kNoSlot;
  if (slot == kNoSlot && mark) Graph::note_foreign_use(mark, /*even_if_paused=*/true);
  if (graph_ == nullptr) return;
  graph_->operands_.push_back(slot);
  if (slot != kNoSlot) graph_->open_.tracked = true;
}

void Recording::add_node(std::unique_ptr<BoundRule> rule, std::size_t adjoint_count) {
  Graph::OpenOperator& open = graph_->open_;
  const auto operand_count = static_cast<std::uint32_t>(graph_->operands_.size()) - open.first_operand;
  if (adjoint_count != (takes_list_ ? 1 : operand_count)) {
    throw std::logic_error(std::string(open.name) + ": its rule has " + std::to_string(adjoint_count) +
                           " adjoints for " + std::to_string(operand_count) + " operands");
  }
  if (!open.tracked) return;
  graph_->nodes_.push_back(
      {open.name, std::move(rule), open.first_operand, operand_count, graph_->slot_count_, 0, new_tag()});
  open.recorded = true;
}

void Recording::add_result(Tensor& result) {
  if (!graph_->open_.recorded) return;
  Mark& mark = MarkAccess::of(result);
  graph_->assign_slot(mark);
  ++graph_->nodes_.back().result_count;
  if (result.defined() && result.is_floating_point()) {
    graph_->result_types_ |= Graph::bit(result.dtype());
  } else {
    mark = Mark();  // its slot stays, so that the other results keep their positions
  }
}

void Recording::close() noexcept {
  const Graph::OpenOperator& open = graph_->open_;
  if (!open.recorded) {
    graph_->operands_.resize(open.first_operand);
    if (open.tracked && std::uncaught_exceptions() == open.exceptions) graph_->note_escape(open.name);
  }
  graph_->change_pauses(-1);
}

}  // namespace ad::detail
