#include "kernels.h"

#include <algorithm>

#include "backend/random.h"

#include "formulas.h"

namespace ad::detail::verify::structure {
namespace {

std::vector<Mode> box(const MapCall& call, const std::int64_t* strides) {
  std::vector<Mode> modes(call.rank);
  for (int d = 0; d < call.rank; ++d) modes[d] = {call.sizes[d], strides[d]};
  return modes;
}

double random_element(const GenerateCall& call, Count i) {
  if (call.sequence == Sequence::kUniform) return random_uniform(call.key, i);
  if (call.sequence == Sequence::kInteger) {
    return static_cast<double>(call.start + static_cast<Count>(random_bits(call.key, i) % call.step));
  }
  std::array<double, 2> pair{};
  random_normal_pair(call.key, i / 2, pair[0], pair[1]);
  return pair[i % 2];
}

// An image with its padding, in which every window lies whole.
struct Padded {
  explicit Padded(const WindowCall& call)
      : call(call),
        height(std::max(call.padding_h + call.height,
                        (call.out_h - 1) * call.stride_h + (call.kernel_h - 1) * call.dilation_h + 1)),
        width(std::max(call.padding_w + call.width,
                       (call.out_w - 1) * call.stride_w + (call.kernel_w - 1) * call.dilation_w + 1)) {}

  [[nodiscard]] Count count() const { return call.planes * height * width; }
  [[nodiscard]] Mode planes() const { return {call.planes, height * width}; }
  [[nodiscard]] Mode rows() const { return {call.out_h, call.stride_h * width}; }
  [[nodiscard]] Mode columns() const { return {call.out_w, call.stride_w}; }
  [[nodiscard]] Indexing image() const {
    return {call.padding_h * width + call.padding_w, {planes(), {call.height, width}, {call.width, 1}}};
  }

  const WindowCall& call;
  Count height, width;
};

[[noreturn]] void refuse_update() {
  throw OutOfReach{"it takes a step of an optimizer"};
}

}  // namespace

Term SymbolicBackend::read(const void* data, DType dtype, const std::vector<Mode>& modes) {
  const Id values = memory_.read(data, dtype, modes);
  if (accesses_ != nullptr) accesses_->sources.push_back(memory_.whole(data));
  return {graph_, values};
}

void SymbolicBackend::write(Output out, DType dtype, const std::vector<Mode>& modes, const Term& values) {
  if (out.data == nullptr) return;
  const Id result = (out.addend != nullptr ? read(out.addend, dtype, modes) + values : values).id_in(graph_);
  memory_.write(out.data, dtype, modes, result);
  if (accesses_ == nullptr) return;
  accesses_->results.push_back(result);
  if (is_floating_point(dtype) && is_narrower(dtype, accesses_->narrowest)) accesses_->narrowest = dtype;
}

void SymbolicBackend::upload(void* device, const void* host, std::size_t bytes) {
  memory_.copy(device, host, bytes, [&](Id array) {
    if (!graph_.is_known(array)) {
      if (!has_values_) throw OutOfReach{"it brings a tensor's values to the host"};
      has_downloaded_ = true;
    }
    return reals_[array];
  });
}

void SymbolicBackend::map(const MapCall& call) {
  std::array<Term, 3> inputs{0, 0, 0};
  const auto [count, domain] = visit_formula(call.formula, [](auto formula) {
    return std::pair(decltype(formula)::kInputs, decltype(formula)::kDomain);
  });
  for (int i = 0; i < count; ++i) {
    const DType dtype = i == 0 && domain == Domain::kSelect ? kBool : call.input_dtype;
    inputs[i] = read(call.inputs[i], dtype, box(call, call.input_strides[i]));
  }
  write(call.out, call.output_dtype, box(call, call.out_strides),
        formula_of(call, inputs[0], inputs[1], inputs[2]));
}

void SymbolicBackend::generate(const GenerateCall& call) {
  if (call.sequence == Sequence::kRange) {
    const Term range =
        positions(call.count) * static_cast<double>(call.step) + static_cast<double>(call.start);
    return write({call.out}, call.dtype, call.count, call.dtype == kBool ? 1 - same(range, 0) : range);
  }
  const std::uint64_t stream =
      mix(mix(call.key, static_cast<int>(call.sequence)), mix(call.start, call.step));
  const Id noise = graph_.symbol("random " + std::to_string(stream), call.count,
                                 [call](Count i) { return random_element(call, i); });
  write({call.out}, call.dtype, call.count, {graph_, noise});
}

void SymbolicBackend::dropout(const DropoutCall& call) {
  const Id keeps =
      graph_.symbol("dropout " + std::to_string(mix(call.key, call.threshold)), call.count,
                    [call](Count i) { return dropout_keeps(call.key, i, call.threshold) ? 1 : 0; });
  write(call.out, call.dtype, call.count,
        read(call.in, call.dtype, call.count) * Term(graph_, keeps) * call.scale);
}

void SymbolicBackend::reduce(const ReduceCall& call) {
  const Term runs =
      read(call.in, call.dtype,
           {{call.outer, call.length * call.inner}, {call.inner, 1}, {call.length, call.inner}});
  const auto result = [&]() -> Term {
    switch (call.reducer) {
      case Reducer::kSum:
        return runs.summed(call.length) * (is_floating_point(call.dtype) ? call.scale : 1);
      case Reducer::kMax:
        return runs.reduced(Op::kMax, call.length);
      case Reducer::kMin:
        return -(-runs).reduced(Op::kMax, call.length);
      default:
        return (call.reducer == Reducer::kArgMax ? runs : -runs).reduced(Op::kArgMax, call.length);
    }
  };
  write(call.out, call.output_dtype, call.outer * call.inner, result());
}

// Picking is a product with a table of which index equals which position, and so holds for any indices.
void SymbolicBackend::gather(const IndexCall& call) {
  const Count outer = call.outer, count = call.count, inner = call.inner, size = call.size;
  if (size == 0) throw OutOfReach{"it picks from an empty tensor"};
  const Count indices = call.per_element ? outer * count * inner : count;
  Term hits = same(read(call.indices, kInt64, indices).repeated(size), positions(size).tiled(indices));
  if (!call.per_element) hits = hits.at({{outer, 0}, {count, size}, {inner, 0}, {size, 1}});
  const Term table =
      read(call.table, call.dtype, {{outer, size * inner}, {count, 0}, {inner, 1}, {size, inner}});
  write({call.picked}, call.dtype, outer * count * inner, (hits * table).summed(size));
}

void SymbolicBackend::scatter_add(const IndexCall& call) {
  const Count outer = call.outer, count = call.count, inner = call.inner, size = call.size;
  if (size == 0) throw OutOfReach{"it adds into an empty tensor"};
  const Count indices = call.per_element ? outer * count * inner : count;
  const Term hits = same(read(call.indices, kInt64, indices).repeated(size), positions(size).tiled(indices));
  const Term spread =
      call.per_element
          ? hits.at({{outer, count * inner * size}, {size, 1}, {inner, size}, {count, inner * size}})
          : hits.at({{outer, 0}, {size, 1}, {inner, 0}, {count, size}});
  const Term picked =
      read(call.picked, call.dtype, {{outer, count * inner}, {size, 0}, {inner, 1}, {count, inner}});
  write({call.table, call.table}, call.dtype, outer * size * inner, (spread * picked).summed(count));
}

void SymbolicBackend::product(const ProductCall& call) {
  const auto down = [](const MatrixBatch& x) { return x.column_major ? 1 : x.leading; };
  const auto across = [](const MatrixBatch& x) { return x.column_major ? x.leading : 1; };
  const Term a = read(
      call.a.data, call.dtype,
      {{call.batch, call.a.batch_stride}, {call.m, down(call.a)}, {call.n, 0}, {call.k, across(call.a)}});
  const Term b = read(
      call.b.data, call.dtype,
      {{call.batch, call.b.batch_stride}, {call.m, 0}, {call.n, across(call.b)}, {call.k, down(call.b)}});
  Term result = (a * b).summed(call.k);
  if (call.bias != nullptr) result = result + read(call.bias, call.dtype, call.n).tiled(call.batch * call.m);
  write(call.out, call.dtype, call.batch * call.m * call.n, result);
}

void SymbolicBackend::unfold(const WindowCall& call) {
  const Padded padded(call);
  const Term image = read(call.in, call.dtype, call.planes * call.height * call.width);
  const Term whole(
      graph_, graph_.write(graph_.constant(call.fill, padded.count()), padded.image(), image.id_in(graph_)));
  write(call.out, call.dtype, call.planes * call.kernel_h * call.kernel_w * call.out_h * call.out_w,
        whole.at({padded.planes(),
                  {call.kernel_h, call.dilation_h * padded.width},
                  {call.kernel_w, call.dilation_w},
                  padded.rows(),
                  padded.columns()}));
}

void SymbolicBackend::fold(const WindowCall& call) {
  const Padded padded(call);
  const Count pixels = call.kernel_h * call.kernel_w;
  const Count windows = call.out_h * call.out_w;
  const Term columns = read(call.in, call.dtype, call.planes * pixels * windows);
  const Id zeros = graph_.constant(0, padded.count());
  Term total(graph_, zeros);
  for (Count pixel = 0; pixel < pixels; ++pixel) {
    const Count corner =
        pixel / call.kernel_w * call.dilation_h * padded.width + pixel % call.kernel_w * call.dilation_w;
    const Id terms =
        columns.at({{call.planes, pixels * windows}, {windows, 1}}, pixel * windows).id_in(graph_);
    total = total +
            Term(graph_,
                 graph_.write(zeros, {corner, {padded.planes(), padded.rows(), padded.columns()}}, terms));
  }
  write(call.out, call.dtype, call.planes * call.height * call.width,
        total.at(padded.image().modes(), padded.image().offset()));
}

void SymbolicBackend::adamw(const UpdateCall& /*call*/, const AdamWStep<double>& /*step*/) {
  refuse_update();
}

void SymbolicBackend::sgd(const UpdateCall& /*call*/, const SgdStep<double>& /*step*/) {
  refuse_update();
}

}  // namespace ad::detail::verify::structure
