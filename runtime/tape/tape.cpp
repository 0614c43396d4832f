#include "ad/tape.h"

#include <stdexcept>

#include "ad/host.h"
#include "ad/ops/accumulate.h"
#include "graph.h"

namespace ad {
namespace {

std::string quoted(const std::string& name, const char* otherwise) {
  return name.empty() ? otherwise : "'" + name + "'";
}

void require_fit(const char* action, const std::string& what, const Tensor& value, const Tensor& adjoint) {
  if (!adjoint.defined()) return;
  if (adjoint.shape() == value.shape() && adjoint.dtype() == value.dtype() &&
      adjoint.device() == value.device()) {
    return;
  }
  throw std::invalid_argument(std::string(action) + ": " + what + " is " + describe(value) +
                              ", but its adjoint is " + describe(adjoint));
}

}  // namespace

Tape::Tape() : graph_(std::make_unique<detail::Graph>()) {}

Tape::~Tape() = default;

void Tape::watch_tensor(const std::string& name, Tensor& value, Tensor& adjoint) {
  if (!graph_->is_recording()) throw std::logic_error("Tape::watch: backward has already run");
  if (!value.defined() || !value.is_floating_point()) return;
  if (graph_->slot_of(value) != detail::kNoSlot) {
    throw std::invalid_argument("Tape::watch: " + quoted(name, "the tensor") + " is already on this tape");
  }
  require_fit("Tape::watch", quoted(name, "the tensor"), value, adjoint);
  graph_->watch(value, adjoint);
}

void Tape::backward(const Tensor& result) {
  backward(result, unit_seed(result));
}

const char* Tape::escape() const {
  return graph_->escape();
}

void Tape::stop() {
  if (!graph_->is_recording()) throw std::logic_error("Tape::backward: it has already run");
  graph_->stop();
}

void Tape::seed(const std::string& name, const Tensor& result, const Tensor& d_result) {
  if (!result.defined()) return;
  require_fit("Tape::backward", quoted(name, "the result"), result, d_result);
  graph_->seed(result, d_result);
}

void Tape::run() {
  graph_->run_backward();
}

}  // namespace ad
