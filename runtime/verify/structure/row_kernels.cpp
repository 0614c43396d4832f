// The symbolic kernels that work on whole rows. Each reads just what a real one does, so a wrong saved value
// shows. Exponentials of sums are kept as products, since the field does not know that they are equal.
#include "kernels.h"

namespace ad::detail::verify::structure {
namespace {

struct Softmax {
  Softmax(const Term& x, Count width)
      : largest(x.reduced(Op::kMax, width)),
        powers(exp(x - largest.repeated(width))),
        total(powers.summed(width)),
        weights(powers * (1 / total).repeated(width)) {}

  Term largest, powers, total, weights;
};

Term mean(const Term& x, Count width) {
  return x.summed(width) / static_cast<double>(width);
}

Term column_sums(const Term& x, Count rows, Count width) {
  return x.at({{width, 1}, {rows, width}}).summed(rows);
}

// Of the statistics of a norm or a loss, which are [rows, 2].
void* second_column(void* statistics, DType wide) {
  return static_cast<char*>(statistics) + element_size(wide);
}

}  // namespace

void SymbolicBackend::softmax(const SoftmaxCall& call) {
  const Count count = call.rows * call.width;
  const Term weights = Softmax(read(call.in, call.dtype, count), call.width).weights;
  write(call.out, call.dtype, count, call.logarithm ? log(weights) : weights);
}

void SymbolicBackend::softmax_backward(const SoftmaxCall& call) {
  const Count count = call.rows * call.width;
  const Term result = read(call.in, call.dtype, count);
  const Term seed = read(call.d_result, call.dtype, count);
  const Term total = (call.logarithm ? seed : seed * result).summed(call.width).repeated(call.width);
  write(call.out, call.dtype, count, call.logarithm ? seed - exp(result) * total : result * (seed - total));
}

void SymbolicBackend::norm(const NormCall& call) {
  const Count rows = call.rows, width = call.width;
  const DType wide = accumulation_dtype(call.dtype);
  Term x = read(call.x, call.dtype, rows * width);
  const Term centre = call.centered ? mean(x, width) : 0;
  if (call.centered) x = x - centre.repeated(width);
  const Term scale = 1 / sqrt(mean(x * x, width) + call.eps);
  Term result = x * scale.repeated(width);
  if (call.weight != nullptr) result = result * read(call.weight, call.dtype, width).tiled(rows);
  if (call.bias != nullptr) result = result + read(call.bias, call.dtype, width).tiled(rows);
  write({call.result}, call.dtype, rows * width, result);
  write({call.statistics}, wide, {{rows, 2}}, centre);
  write({second_column(call.statistics, wide)}, wide, {{rows, 2}}, scale);
}

void SymbolicBackend::norm_backward(const NormCall& call) {
  const Count rows = call.rows, width = call.width;
  const DType wide = accumulation_dtype(call.dtype);
  const Term scale = read(second_column(call.statistics, wide), wide, {{rows, 2}}).repeated(width);
  Term x = read(call.x, call.dtype, rows * width);
  if (call.centered) x = x - read(call.statistics, wide, {{rows, 2}}).repeated(width);
  const Term normed = x * scale;
  const Term seed = read(call.d_result, call.dtype, rows * width);
  const Term d_normed =
      call.weight != nullptr ? seed * read(call.weight, call.dtype, width).tiled(rows) : seed;
  Term d_x = d_normed - normed * mean(d_normed * normed, width).repeated(width);
  if (call.centered) d_x = d_x - mean(d_normed, width).repeated(width);
  write(call.d_x, call.dtype, rows * width, d_x * scale);
  write(call.d_weight, call.dtype, width, column_sums(seed * normed, rows, width));
  write(call.d_bias, call.dtype, width, column_sums(seed, rows, width));
}

void SymbolicBackend::cross_entropy(const CrossEntropyCall& call) {
  const Count rows = call.rows, classes = call.classes;
  const DType wide = accumulation_dtype(call.dtype);
  const Term logits = read(call.logits, call.dtype, rows * classes);
  const Term target = read(call.target, kInt64, rows);
  const Softmax softmax(logits, classes);
  const Term chosen =
      select(same(target.repeated(classes), positions(classes).tiled(rows)), logits, 0).summed(classes);
  write({call.losses}, wide, rows,
        select(same(target, static_cast<double>(call.ignore_index)), 0,
               softmax.largest + log(softmax.total) - chosen));
  write({call.statistics}, wide, {{rows, 2}}, softmax.largest);
  write({second_column(call.statistics, wide)}, wide, {{rows, 2}}, log(softmax.total));
}

void SymbolicBackend::cross_entropy_backward(const CrossEntropyCall& call) {
  const Count rows = call.rows, classes = call.classes;
  const DType wide = accumulation_dtype(call.dtype);
  const Term target = read(call.target, kInt64, rows);
  const Term largest = read(call.statistics, wide, {{rows, 2}});
  const Term total = exp(read(second_column(call.statistics, wide), wide, {{rows, 2}}));
  const Term weights = exp(read(call.logits, call.dtype, rows * classes) - largest.repeated(classes)) *
                       (1 / total).repeated(classes);
  const Term hits = same(target.repeated(classes), positions(classes).tiled(rows));
  const Term seed = select(same(target, static_cast<double>(call.ignore_index)), 0,
                           read(call.d_losses, wide, {{rows, call.d_losses_stride}}));
  write(call.d_logits, call.dtype, rows * classes, (weights - hits) * seed.repeated(classes));
}

// The arrays of an attention, each seen along some of its axes: the batch b, the key head h, the query head g
// within its group, the query q, the key k, and the features e of a key and f of a value.
class SymbolicBackend::Heads {
 public:
  struct Array {
    Term values;
    std::string axes;
  };

  Heads(SymbolicBackend& backend, const AttentionCall& call) : backend_(backend), call_(call) {}

  [[nodiscard]] Count size(char axis) const {
    const std::array sizes{call_.batch,     call_.kv_heads, call_.heads / call_.kv_heads,
                           call_.queries,   call_.keys,     call_.key_size,
                           call_.value_size};
    return sizes[std::string_view("bhgqkef").find(axis)];
  }

  [[nodiscard]] std::vector<Mode> modes(const HeadArray& array, const std::string& axes) const {
    const bool is_grouped = axes[2] == 'g';
    std::vector<Mode> modes{{size('b'), array.batch_stride},
                            {size('h'), array.head_stride * (is_grouped ? size('g') : 1)}};
    if (is_grouped) modes.push_back({size('g'), array.head_stride});
    modes.push_back({size(axes[axes.size() - 2]), array.row_stride});
    modes.push_back({size(axes.back()), 1});
    return modes;
  }

  [[nodiscard]] Array read(const HeadArray& array, const std::string& axes) const {
    return {backend_.read(array.data, call_.dtype, modes(array, axes)), axes};
  }

  void write(const HeadArray& array, const std::string& axes, const Term& values) const {
    backend_.write({array.data}, call_.dtype, modes(array, axes), values);
  }

  // The product of two arrays over the axes `kept`, summed over the axes `summed`.
  [[nodiscard]] Term contract(const Array& a, const Array& b, const std::string& kept,
                              const std::string& summed) const {
    Count length = 1;
    for (const char axis : summed) length *= size(axis);
    return (along(a, kept + summed) * along(b, kept + summed)).summed(length);
  }

  [[nodiscard]] Term scores() const {
    Term scores = contract(read(call_.query, "bhgqe"), read(call_.key, "bhke"), "bhgqk", "e") * call_.scale;
    if (call_.mask.data != nullptr) scores = scores + read(call_.mask, "bhgqk").values;
    if (!call_.causal) return scores;
    const Term is_later = less(along({backend_.positions(size('q')), "q"}, "qk"),
                               along({backend_.positions(size('k')), "k"}, "qk"));
    return select(along({is_later, "qk"}, "bhgqk"), -kInfinity, scores);
  }

  // Zero for a query that sees no key.
  [[nodiscard]] Array guarded(const Softmax& softmax, const Term& weights) const {
    if (call_.mask.data == nullptr) return {weights, "bhgqk"};
    return {select(same(softmax.largest, -kInfinity).repeated(size('k')), 0, weights), "bhgqk"};
  }

 private:
  [[nodiscard]] Term along(const Array& array, const std::string& axes) const {
    std::vector<Mode> modes;
    for (const char axis : axes) {
      const std::size_t place = array.axes.find(axis);
      Count stride = place == std::string::npos ? 0 : 1;
      for (std::size_t i = place + 1; stride != 0 && i < array.axes.size(); ++i)
        stride *= size(array.axes[i]);
      modes.push_back({size(axis), stride});
    }
    return array.values.at(modes);
  }

  SymbolicBackend& backend_;
  const AttentionCall& call_;
};

bool SymbolicBackend::attention(const AttentionCall& call) {
  const Heads heads(*this, call);
  const Softmax softmax(heads.scores(), call.keys);
  heads.write(
      call.result, "bhgqf",
      heads.contract(heads.guarded(softmax, softmax.weights), heads.read(call.value, "bhkf"), "bhgqf", "k"));
  write({call.logsumexp}, accumulation_dtype(call.dtype), call.batch * call.heads * call.queries,
        log(softmax.total * exp(softmax.largest)));
  return true;
}

bool SymbolicBackend::attention_backward(const AttentionCall& call) {
  const Heads heads(*this, call);
  const Softmax softmax(heads.scores(), call.keys);
  const Term logsumexp =
      read(call.logsumexp, accumulation_dtype(call.dtype), call.batch * call.heads * call.queries);
  const Heads::Array weights =
      heads.guarded(softmax, softmax.powers * (exp(softmax.largest) / exp(logsumexp)).repeated(call.keys));
  const Heads::Array seed = heads.read(call.d_result, "bhgqf");
  const Term d_weights = heads.contract(seed, heads.read(call.value, "bhkf"), "bhgqk", "f");
  const Term typical = heads.contract(seed, heads.read(call.result, "bhgqf"), "bhgq", "f");
  const Heads::Array d_products{weights.values * (d_weights - typical.repeated(call.keys)) * call.scale,
                                "bhgqk"};
  const Term d_query = heads.contract(d_products, heads.read(call.key, "bhke"), "bhgqe", "k");
  const Term d_key = heads.contract(d_products, heads.read(call.query, "bhgqe"), "bhke", "gq");
  heads.write(call.d_query, "bhgqe", d_query);
  heads.write(call.d_key, "bhke", d_key);
  heads.write(call.d_value, "bhkf", heads.contract(weights, seed, "bhkf", "gq"));
  return true;
}

}  // namespace ad::detail::verify::structure
