// The Jacobian of a function from its `f_jvp` and `f_vjp`, for the `f_jacobian` that adtool writes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ad/detail/leaves.h"

namespace ad::detail::jacobian {

using Numbers = std::vector<double>;
using Matrix = std::vector<Numbers>;

template <class T>
void append_numbers(Numbers& numbers, const T& value, const T& like) {
  const auto add = [&]<class Leaf>([[maybe_unused]] const Leaf& model, const Leaf& leaf) {
    if constexpr (std::is_floating_point_v<Leaf>) {
      numbers.push_back(static_cast<double>(leaf));
    } else if (model.defined() && model.is_floating_point()) {
      const Numbers more =
          leaf.defined() ? to_vector(leaf) : Numbers(static_cast<std::size_t>(model.numel()));
      numbers.insert(numbers.end(), more.begin(), more.end());
    }
  };
  detail::for_each_leaf(add, like, value);
}

// Sets the number at `index` to one and all others to zero. `index` goes on counting down for the next value.
template <class T>
void set_unit(T& unit, const T& like, std::ptrdiff_t& index) {
  const auto set = [&]<class Leaf>([[maybe_unused]] const Leaf& model, Leaf& leaf) {
    if constexpr (std::is_floating_point_v<Leaf>) {
      leaf = index-- == 0 ? 1 : 0;
    } else {
      leaf = Leaf();
      if (!model.defined() || !model.is_floating_point()) return;
      if (index >= 0 && index < model.numel()) {
        Numbers numbers(static_cast<std::size_t>(model.numel()));
        numbers[static_cast<std::size_t>(index)] = 1;
        leaf = tensor(numbers, model.shape(), model.options());
      }
      index -= model.numel();
    }
  };
  detail::for_each_leaf(set, like, unit);
}

template <class Tensor>
Tensor as_tensor(const Matrix& block, const Tensor& result, const Tensor& input) {
  if (!input.defined() || !input.is_floating_point() || !result.is_floating_point()) return {};
  auto shape = result.shape();
  for (const auto size : input.shape()) shape.push_back(size);
  Numbers flat;
  for (const Numbers& row : block) flat.insert(flat.end(), row.begin(), row.end());
  return tensor(flat, shape, input.options());
}

// A copy that has its own elements, also of an array or a view.
template <class T>
struct Copy {
  explicit Copy(const T& original) : value(original) {}
  T value;
};

template <class T, std::size_t N>
struct Copy<T[N]> {
  explicit Copy(const T (&original)[N]) { ad::assign(value, original); }
  T value[N];
};

template <class T, std::size_t N>
struct Copy<std::span<T, N>> {
  explicit Copy(std::span<T, N> original) : items(original.begin(), original.end()), value(items) {}
  Copy(const Copy&) = delete;
  Copy& operator=(const Copy&) = delete;
  std::vector<std::remove_const_t<T>> items;
  std::span<std::remove_const_t<T>, N> value;
};

template <class T>
void restore(T& to, const T& from) {
  to = from;
}
template <class T, std::size_t N>
void restore(T (&to)[N], const T (&from)[N]) {
  ad::assign(to, from);
}
template <class T, std::size_t N>
void restore(std::span<T, N>& to, const std::span<T, N>& from) {
  std::copy(from.begin(), from.end(), to.begin());
}

// The arguments of `f`. Each lists what it passes to the derivatives as `shadows`.
template <class T>
struct Constant {
  T& value;

  std::tuple<> shadows() { return {}; }
};

template <class T, class Block>
struct Input {
  Input(const T& value, Block& block) : value(value), block(block), like(value), shadow(value) {}

  auto shadows() { return std::tie(shadow.value); }

  const T& value;
  Block& block;
  Copy<T> like, shadow;
};

// Memory that `f` writes. Each pass starts from the caller's contents, which count as constants.
template <class T>
struct Output {
  explicit Output(T& value) : value(value), before(value), shadow(value) {}

  auto shadows() { return std::tie(shadow.value); }

  T& value;
  Copy<T> before, shadow;
};

template <class T>
Constant(T&) -> Constant<T>;

template <class T>
concept IsInput = requires(T argument) { argument.block; };
template <class T>
concept IsOutput = requires(T argument) { argument.before; };

// Stands for the result of a function that returns no differentiable value.
struct NoResult {};

template <class Result, class Jvp, class Vjp, class... Arguments>
class Passes {
 public:
  Passes(Jvp jvp, Vjp vjp, Arguments&... arguments) : jvp_(jvp), vjp_(vjp), arguments_(arguments...) {}

  // Fills the blocks. The first pass runs forwards, since only running `f` shows how many outputs it has.
  auto run() {
    require_apart();
    Numbers inputs;
    each([&]<IsInput A>(A& input) { append_numbers(inputs, input.like.value, input.like.value); });
    Numbers first;
    const auto finish = [&] {
      Matrix rows(first.size(), Numbers(inputs.size()));
      const bool goes_forwards = inputs.size() <= first.size() + 1;
      for (std::size_t k = 0; goes_forwards && k < inputs.size(); ++k) {
        if (k > 0) forwards(k, first);
        for (std::size_t i = 0; i < rows.size(); ++i) rows[i][k] = first[i];
      }
      for (std::size_t i = 0; !goes_forwards && i < rows.size(); ++i) rows[i] = backwards(i);
      distribute(rows);
    };
    if constexpr (std::is_void_v<decltype(forwards(0, first))>) {
      forwards(0, first);
      finish();
    } else {
      auto value = forwards(0, first);
      finish();
      return value;
    }
  }

 private:
  static constexpr bool kHasResult = !std::is_same_v<Result, NoResult>;

  // Visits the arguments that `visit` accepts.
  template <class Visit>
  void each(const Visit& visit) {
    const auto one = [&]<class A>([[maybe_unused]] A& argument) {
      if constexpr (std::is_invocable_v<const Visit&, A&>) visit(argument);
    };
    std::apply([&](auto&... all) { (one(all), ...); }, arguments_);
  }

  template <class Pass, class... Seed, class... Tangent>
  auto call(const Pass& pass, std::tuple<Seed&...> seed, std::tuple<Tangent&...> tangent) {
    const auto with = [&](auto&... all) {
      return std::apply(pass, std::tuple_cat(std::tie(all.value...), seed, all.shadows()..., tangent));
    };
    return std::apply(with, arguments_);
  }

  // The passes are given tangents and adjoints that do not overlap.
  void require_apart() {
    std::set<const void*> written;
    const auto fail = [] {
      throw std::invalid_argument("an output of a Jacobian overlaps another argument");
    };
    each([&]<IsOutput A>(A& output) {
      detail::for_each_leaf(
          [&](const auto& leaf) {
            if (!written.insert(&leaf).second) fail();
          },
          output.value);
    });
    each([&]<IsInput A>(A& input) {
      detail::for_each_leaf(
          [&](const auto& leaf) {
            if (written.contains(&leaf)) fail();
          },
          input.value);
    });
  }

  // Columns and rows only make a Jacobian if every pass computes the same function.
  void require_repeatable(std::optional<Numbers>& first, const Result& result) {
    Numbers now;
    append_numbers(now, result, result);
    each([&]<IsOutput A>(A& output) { append_numbers(now, output.value, output.value); });
    if (!first) first = now;
    const auto same = [](double a, double b) { return a == b || (a != a && b != b); };
    if (std::equal(now.begin(), now.end(), first->begin(), first->end(), same)) return;
    throw std::logic_error("a Jacobian runs the function several times, but its outputs differ between runs");
  }

  auto forwards(std::size_t index, Numbers& column) {
    auto left = static_cast<std::ptrdiff_t>(index);
    each([&]<IsInput A>(A& input) { set_unit(input.shadow.value, input.like.value, left); });
    each([&]<IsOutput A>(A& output) {
      std::ptrdiff_t none = -1;
      restore(output.value, output.before.value);
      restore(output.shadow.value, output.before.value);
      set_unit(output.shadow.value, output.before.value, none);
    });
    Result tangent = ad::zero<Result>();
    const auto read = [&](const Result& result) {
      require_repeatable(forward_outputs_, result);
      column.clear();
      append_numbers(column, tangent, result);
      each([&]<IsOutput A>(A& output) { append_numbers(column, output.shadow.value, output.value); });
      result_.emplace(result);
    };
    if constexpr (kHasResult) {
      Result result = call(jvp_, {}, std::tie(tangent));
      read(result);
      return result;
    } else if constexpr (std::is_void_v<decltype(call(jvp_, {}, {}))>) {
      call(jvp_, {}, {});
      read({});
    } else {
      auto status = call(jvp_, {}, {});
      read({});
      return status;
    }
  }

  Numbers backwards(std::size_t index) {
    auto left = static_cast<std::ptrdiff_t>(index);
    Result seed = *result_;
    set_unit(seed, *result_, left);
    each([&]<IsOutput A>(A& output) {
      restore(output.shadow.value, output.value);
      set_unit(output.shadow.value, output.value, left);
      restore(output.value, output.before.value);
    });
    std::ptrdiff_t none = -1;
    each([&]<IsInput A>(A& input) { set_unit(input.shadow.value, input.like.value, none); });
    if constexpr (kHasResult) {
      require_repeatable(reverse_outputs_, call(vjp_, std::tie(seed), {}));
    } else {
      call(vjp_, {}, {});
      require_repeatable(reverse_outputs_, {});
    }
    Numbers row;
    each([&]<IsInput A>(A& input) { append_numbers(row, input.shadow.value, input.like.value); });
    return row;
  }

  // Cuts the columns into one block for each input.
  void distribute(const Matrix& rows) {
    std::ptrdiff_t start = 0;
    each([&]<IsInput A>(A& input) {
      Numbers own;
      append_numbers(own, input.like.value, input.like.value);
      Matrix block;
      for (const Numbers& row : rows)
        block.emplace_back(row.begin() + start, row.begin() + start + std::ssize(own));
      start += std::ssize(own);
      if constexpr (std::is_same_v<decltype(input.block), Matrix&>) {
        input.block = std::move(block);
      } else {
        input.block = as_tensor(block, *result_, input.value);
      }
    });
  }

  Jvp jvp_;
  Vjp vjp_;
  std::tuple<Arguments&...> arguments_;
  std::optional<Result> result_;
  std::optional<Numbers> forward_outputs_, reverse_outputs_;
};

template <class Result = NoResult, class Jvp, class Vjp, class... Arguments>
auto compute(Jvp jvp, Vjp vjp, Arguments... arguments) {
  return Passes<Result, Jvp, Vjp, Arguments...>(jvp, vjp, arguments...).run();
}

}  // namespace ad::detail::jacobian
