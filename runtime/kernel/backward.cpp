// ad::kernel::backward.
//
// Inside a kernel every adjoint has the shape of the whole box. That of a broadcast value is spread over its
// copies, and its true adjoint is their sum.
#include <algorithm>

#include "ad/ops/view.h"
#include "kernel/launch.h"
#include "ops/addition.h"
#include "tape/graph.h"
#include "tensor/body.h"
#include "tensor/errors.h"
#include "tensor/layout.h"
#include "tensor/observer.h"

namespace ad::detail::kernel {
namespace {

bool have_one_type(const Spec& a, const Spec& b) {
  return a.shape == b.shape && a.dtype == b.dtype && a.device == b.device;
}

class Backward {
 public:
  Backward(const Description& kernel, const Box& box, std::span<const Operand> operands,
           std::span<Tensor> seeds, std::span<const Adjoint> adjoints)
      : kernel_(kernel),
        box_(box),
        seeds_(seeds),
        adjoints_(adjoints),
        launch_(kernel.backward, operands, seeds, adjoints.size()),
        terms_(adjoints.size()) {}

  bool run() {
    if (launch_.inputs().size() < seeds_.size() + adjoints_.size())
      fail({"a kernel has more adjoints than tensor operands"});
    if (!launch_.trace(box_, /*infers=*/false)) return false;
    spread_seeds();
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      if (!plan(i)) return false;
    }
    const Scope scope("fused kernel's backward");
    bool stores = false;
    for (std::size_t i = 0; i < terms_.size(); ++i) stores = place(i) || stores;
    if (stores && !launch_.run(kernel_, box_, /*is_backward=*/true)) return false;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      if (terms_[i].source != nullptr) add_reduced(adjoints_[i], operand(i), *terms_[i].source);
    }
    return true;
  }

 private:
  // What the kernel adds to one adjoint.
  struct Term {
    Spec spec;                       // undefined unless the kernel stores it
    Tensor stored;                   // unless that is straight into the adjoint
    const Tensor* source = nullptr;  // to add afterwards: `stored`, another term's, or a seed
  };

  const Spec& operand(std::size_t i) { return launch_.port(launch_.inputs()[i]).spec; }
  [[nodiscard]] int seed_position(std::size_t i) const {
    return launch_.inputs()[launch_.inputs().size() - seeds_.size() + i];
  }
  [[nodiscard]] double share_of_box(int position, const Shape& shape) const {
    return static_cast<double>(shape.numel()) / launch_.parameter(position).pieces /
           static_cast<double>(box_.shape.numel());
  }
  [[nodiscard]] bool is_source(const Tensor& tensor) const {
    return std::ranges::count(terms_, &tensor, &Term::source) > 0;
  }

  void spread_seeds() {
    for (std::size_t i = 0; i < seeds_.size(); ++i) {
      Port& port = launch_.port(seed_position(i));
      if (port.tensor == nullptr) continue;
      port.scale = share_of_box(seed_position(i), port.spec.shape);
      widest_ = widest_ == kBool ? port.spec.dtype : promoted(widest_, port.spec.dtype);
      if (model_ == nullptr && fills_box(seed_position(i))) model_ = port.tensor;
    }
    for (const int position : launch_.inputs()) {
      if (model_ == nullptr && fills_box(position)) model_ = launch_.port(position).tensor;
    }
  }

  bool fills_box(int position) {
    const Tensor* tensor = launch_.port(position).tensor;
    return tensor != nullptr && share_of_box(position, tensor->shape()) == 1 &&
           !is_expanded(tensor->shape(), tensor->strides());
  }

  // A seed or an earlier term that already holds the value.
  const Tensor* find_source(std::size_t i, const Spec& spec) {
    const Value value = launch_.values(launch_.outputs()[i])[0];
    for (std::size_t s = 0; s < seeds_.size(); ++s) {
      if (launch_.values(seed_position(s))[0].id == value.id &&
          !launch_.parameter(seed_position(s)).is_chunked && seeds_[s].shape() == box_.shape)
        return &seeds_[s];
    }
    for (std::size_t j = 0; j < i; ++j) {
      const int position = launch_.outputs()[j];
      if (!launch_.parameter(position).is_chunked && launch_.values(position)[0].id == value.id &&
          terms_[j].spec.defined && have_one_type(terms_[j].spec, spec))
        return terms_[j].source = &terms_[j].stored;
    }
    return nullptr;
  }

  bool plan(std::size_t i) {
    const int position = launch_.outputs()[i];
    const Parameter& parameter = launch_.parameter(position);
    const auto is_zero = [](Value value) { return value.id == Value::kZero; };
    if (!wants(adjoints_[i], operand(i)) || std::ranges::all_of(launch_.values(position), is_zero))
      return true;
    Spec spec = operand(i);
    if (!piece_shape(parameter, spec.shape)) return false;
    if (share_of_box(position, spec.shape) != 1) {
      const std::optional<Shape> shape = joined_shape(parameter, box_.shape);
      const bool keeps_dim =
          !parameter.is_chunked || parameter.dim < 0 || spec.shape.size() == box_.shape.size();
      if (!shape || !keeps_dim || !broadcasts_to(spec.shape, *shape)) return false;
      spec = {*shape, promoted(spec.dtype, widest_), spec.device};
    }
    terms_[i].source = parameter.is_chunked ? nullptr : find_source(i, spec);
    if (terms_[i].source == nullptr) terms_[i].spec = spec;
    return true;
  }

  [[nodiscard]] bool can_add_in_place(std::size_t i) {
    const Tensor& adjoint = *adjoints_[i];
    const auto is_same = [&](Adjoint other) { return other && &*other == &adjoint; };
    return terms_[i].source == nullptr && adjoint.defined() && have_one_type(terms_[i].spec, operand(i)) &&
           have_one_type(spec_of(adjoint), operand(i)) && is_like_new(adjoint) && is_sole_owner(adjoint) &&
           std::ranges::count_if(adjoints_, is_same) == 1;
  }

  // A seed that nothing else will read, and in which each thread would store where it loaded.
  Tensor find_spent_seed(int position, const Spec& spec, const Shape& strides) {
    const Parameter& output = launch_.parameter(position);
    for (std::size_t s = 0; s < seeds_.size(); ++s) {
      const Tensor& seed = seeds_[s];
      const Parameter& input = launch_.parameter(seed_position(s));
      if (seed.defined() && have_one_type(spec_of(seed), spec) && seed.strides() == strides &&
          input.pieces == output.pieces && input.dim == output.dim && is_like_new(seed) &&
          is_sole_owner(seed) && !is_source(seed)) {
        note_writing(seed);
        return seed;
      }
    }
    return {};
  }

  // Returns whether the kernel has anything to store for it.
  bool place(std::size_t i) {
    Term& term = terms_[i];
    if (!term.spec.defined) return false;
    const int position = launch_.outputs()[i];
    if (can_add_in_place(i)) {
      note_writing(*adjoints_[i]);
      launch_.port(position) = {.tensor = &*adjoints_[i], .adds = true};
      return true;
    }
    const Shape strides = strides_after(term.spec.shape, model_);
    term.stored = find_spent_seed(position, term.spec, strides);
    if (!term.stored.defined()) term.stored = allocate(term.spec, strides);
    launch_.port(position).tensor = term.source = &term.stored;
    return true;
  }

  const Description& kernel_;
  const Box& box_;
  std::span<Tensor> seeds_;
  std::span<const Adjoint> adjoints_;
  Launch launch_;
  std::vector<Term> terms_;
  const Tensor* model_ = nullptr;  // of the terms' layout
  DType widest_ = kBool;           // of the seeds
};

bool try_kernel(const Description& kernel, std::span<const Operand> operands, std::span<Tensor> seeds,
                std::span<const Adjoint> adjoints) {
  Launch forward(kernel.forward, operands, {}, seeds.size());
  const std::optional<Box> box = forward.find_box();
  if (kernel.backward.trace == nullptr || !box || !forward.trace(*box, /*infers=*/true)) return false;
  const std::optional<std::vector<Inferred>> results = forward.results(*box);
  if (!results) return false;
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    const Spec expected((*results)[i].shape, (*results)[i].dtype, box->device);
    if (seeds[i].defined() && !have_one_type(spec_of(seeds[i]), expected)) return false;
  }
  return Backward(kernel, *box, operands, seeds, adjoints).run();
}

// Runs the plain form again, under a tape of its own. Zeros stand in for the values that no rule reads.
void differentiate_plain(const Description& kernel, std::span<const Operand> operands,
                         std::span<Tensor> seeds, std::span<const Adjoint> adjoints) {
  std::vector<Tensor> values(operands.size());
  std::vector<Operand> given(operands.begin(), operands.end());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!kernel.takes_tensor[i]) continue;
    const Spec* spec = given[i].spec;
    if (spec == nullptr) values[i] = *given[i].tensor;
    if (spec != nullptr && spec->defined)
      values[i] = expand(filled({{}, spec->dtype, spec->device}, 0), spec->shape);
    given[i] = values[i];
  }
  const Graph::Aside aside;
  Graph graph;
  for (std::size_t i = 0; i < given.size() && !adjoints.empty(); ++i) {
    if (!kernel.takes_tensor[i]) continue;
    if (wants(adjoints[0], values[i])) graph.watch(values[i], *adjoints[0]);
    adjoints = adjoints.subspan(1);
  }
  std::vector<Tensor> results(seeds.size());
  kernel.call_plain(kernel.plain, given.data(), results.data());
  graph.stop();
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    if (!seeds[i].defined()) continue;
    require_spec("d_result", seeds[i], results[i]);
    graph.seed(results[i], take(seeds[i]));
  }
  graph.run_backward();
}

}  // namespace

void run_backward(const Description& kernel, std::span<const Operand> operands, std::span<Tensor> seeds,
                  std::span<const Adjoint> adjoints) {
  check_operands(kernel, operands, /*takes_specs=*/true);
  if (std::ranges::none_of(seeds, &Tensor::defined)) return;
  const PauseRecording pause;
  if (!try_kernel(kernel, operands, seeds, adjoints)) differentiate_plain(kernel, operands, seeds, adjoints);
}

}  // namespace ad::detail::kernel
